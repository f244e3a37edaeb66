// What the convolution and pooling shaders share.

constant float kLowestFloat = -3.40282347e38f;

// As Span and SpanAt, on the host.
struct Span { int start, end, padded; };
static Span sliding_span(WindowDim dim, int index, int length) {
  const int start = index * dim.stride - dim.pad_before;
  const int reach = start + dim.size;
  const int end = reach < length + dim.pad_before ? reach : length + dim.pad_before;
  return Span{start > 0 ? start : 0, end < length ? end : length, end - start};
}

static Span span_at(WindowDim dim, int index, int length) {
  if (dim.stride != 0) return sliding_span(dim, index, length);
  const int start = int(long(index) * length / dim.out_size);
  const int end = int((long(index + 1) * length + dim.out_size - 1) / dim.out_size);
  return Span{start, end, end - start};
}

// What a mean divides by, along one axis.
static int divisor(Span span, Pooling pooling) {
  return pooling == Pooling::kMeanWithPadding ? span.padded : span.end - span.start;
}
