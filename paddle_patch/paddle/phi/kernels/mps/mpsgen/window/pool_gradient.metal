// The gradient of any pooling. A thread visits the windows that cover its block of pixels, and adds
// their contributions in a fixed order, without atomics.

typedef PoolParams Attributes;

static int out_rows(constant PoolParams& p) { return p.height; }
static int out_columns(constant PoolParams& p) { return p.width; }

// The output indices whose windows cover any pixel of an axis from `start` up to `end`.
struct Range { int first, end; };
static Range covering(WindowDim dim, int start, int end, int length) {
  if (dim.stride == 0) {
    return Range{int(long(start) * dim.out_size / length),
                 int((long(end) * dim.out_size + length - 1) / length)};
  }
  const int before = start + dim.pad_before - dim.size;
  const int reach = (end - 1 + dim.pad_before) / dim.stride + 1;
  return Range{before < 0 ? 0 : before / dim.stride + 1,
               reach < dim.out_size ? reach : dim.out_size};
}

template <int kBlockRows>
static void compute_block(device const INPUT0* dout, device const INPUT1* argmax,
                          thread RESULT0* results, constant PoolParams& p, int plane, int row,
                          int column) {
  const int end_row = row + kBlockRows < p.height ? row + kBlockRows : p.height;
  const Range down = covering(p.y, row, end_row, p.height);
  const Range across = covering(p.x, column, column + 1, p.width);
  float totals[kBlockRows] = {};
  float lost[kBlockRows] = {};
  for (int y = down.first; y < down.end; ++y) {
    const int line = (plane * p.y.out_size + y) * p.x.out_size;
    if (p.pooling == Pooling::kMax) {
      float sums[kBlockRows] = {};
      for (int x = across.first; x < across.end; ++x) {
        const float term = dout[line + x];
        const int offset = int(argmax[line + x]) - (row * p.width + column);
#pragma unroll
        for (int k = 0; k < kBlockRows; ++k) {
          if (offset == k * p.width) sums[k] += term;
        }
      }
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) totals[k] = extend_sum(totals[k], sums[k], lost[k]);
      continue;
    }
    // All pixels of the block that a line of windows covers get the same from it.
    const Span rows = span_at(p.y, y, p.height);
    float share = 0;
    float share_lost = 0;
    for (int x = across.first; x < across.end; ++x) {
      const int count = divisor(rows, p.pooling) * divisor(span_at(p.x, x, p.width), p.pooling);
      share = extend_sum(share, float(dout[line + x]) / float(count), share_lost);
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      if (row + k >= rows.start && row + k < rows.end) {
        totals[k] = extend_sum(totals[k], share, lost[k]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
