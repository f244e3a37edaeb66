// The gradient of pooling. One thread for each pixel adds the contributions of the windows that
// cover it, in a fixed order and without atomics.

typedef PoolParams Attributes;

// The output indices whose windows cover one pixel of an axis.
struct Range { int first, end; };
static Range covering(WindowDim dim, int pixel, int length) {
  if (dim.stride == 0) {
    return Range{int(long(pixel) * dim.out_size / length),
                  int((long(pixel + 1) * dim.out_size + length - 1) / length)};
  }
  const int padded = pixel + dim.pad_before;
  const int end = padded / dim.stride + 1;
  return Range{padded < dim.size ? 0 : (padded - dim.size) / dim.stride + 1,
                end < dim.out_size ? end : dim.out_size};
}

static void compute_element(device const INPUT0* dout, device const INPUT1* argmax,
                            device RESULT0* out, constant PoolParams& p, int index) {
  const int pixel = index % (p.height * p.width);
  const int plane = index / (p.height * p.width);
  const Range down = covering(p.y, pixel / p.width, p.height);
  const Range across = covering(p.x, pixel % p.width, p.width);
  float total = 0;
  float lost = 0;
  for (int y = down.first; y < down.end; ++y) {
    for (int x = across.first; x < across.end; ++x) {
      const int window = (plane * p.y.out_size + y) * p.x.out_size + x;
      if (p.pooling == Pooling::kMax) {
        if (argmax[window] == pixel) total = extend_sum(total, float(dout[window]), lost);
        continue;
      }
      const Span rows = span_at(p.y, y, p.height);
      const Span columns = span_at(p.x, x, p.width);
      const int count = p.pooling == Pooling::kMeanWithPadding
                            ? rows.padded * columns.padded
                            : (rows.end - rows.start) * (columns.end - columns.start);
      total = extend_sum(total, float(dout[window]) / float(count), lost);
    }
  }
  out[index] = RESULT0(total);
}
