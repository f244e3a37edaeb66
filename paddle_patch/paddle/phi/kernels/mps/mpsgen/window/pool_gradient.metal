// The gradient of pooling. One thread for each pixel adds the contributions of the windows that
// cover it, in a fixed order and without atomics.

enum { kMax, kMeanOfImage, kMeanWithPadding };

struct Attributes {
  WindowDim y, x;
  int pooling, height, width;
};

// The output indices whose windows cover one pixel of an axis.
struct Range { int first, end; };
static Range covering(WindowDim dim, int cell, int length) {
  if (dim.stride == 0) {
    return Range{int(long(cell) * dim.out_size / length),
                  int((long(cell + 1) * dim.out_size + length - 1) / length)};
  }
  const int padded = cell + dim.pad_before;
  const int end = padded / dim.stride + 1;
  return Range{padded < dim.size ? 0 : (padded - dim.size) / dim.stride + 1,
                end < dim.out_size ? end : dim.out_size};
}

static float element(device const INPUT0* dout, device const INPUT1* winners,
                     constant Attributes& a, int at) {
  const int cell = at % (a.height * a.width);
  const int plane = at / (a.height * a.width);
  const Range down = covering(a.y, cell / a.width, a.height);
  const Range across = covering(a.x, cell % a.width, a.width);
  float total = 0;
  float lost = 0;
  for (int y = down.first; y < down.end; ++y) {
    for (int x = across.first; x < across.end; ++x) {
      const int window = (plane * a.y.out_size + y) * a.x.out_size + x;
      if (a.pooling == kMax) {
        if (winners[window] == cell) total = extend_sum(total, float(dout[window]), lost);
        continue;
      }
      const Span rows = span_at(a.y, y, a.height);
      const Span columns = span_at(a.x, x, a.width);
      const int count = a.pooling == kMeanWithPadding
                            ? rows.padded * columns.padded
                            : (rows.end - rows.start) * (columns.end - columns.start);
      total = extend_sum(total, float(dout[window]) / float(count), lost);
    }
  }
  return total;
}
