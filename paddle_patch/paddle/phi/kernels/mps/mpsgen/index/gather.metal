// Each thread reads a few elements, so that their loads overlap.
// The loop has at least two axes, and the last two are the rows and the columns.

typedef IndexParams Attributes;
#define HAS_ERROR_FLAG

static int out_rows(constant IndexParams& p) { return p.loop.axes[p.loop.rank - 2].size; }
static int out_columns(constant IndexParams& p) { return p.loop.axes[p.loop.rank - 1].size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* indices,
                          device int* error_flag, thread RESULT0* results, constant IndexParams& p,
                          int plane, int row, int column) {
  const int first = (plane * out_rows(p) + row) * out_columns(p) + column;
  const LoopOffsets at = offsets_in(p.loop, uint(first));
  const int x_stride = p.loop.axes[p.loop.rank - 2].x_stride;
  const int index_stride = p.loop.axes[p.loop.rank - 2].index_stride;
  const int rows = out_rows(p) - row;
  int offsets[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) offsets[k] = k < rows ? p.offset + at.x + k * x_stride : 0;
  for (int d = 0; d < p.depth; ++d) {
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      const INPUT1 index = k < rows ? indices[at.index + k * index_stride + d] : 0;
      offsets[k] = moved(offsets[k], index, p, d);
    }
  }
  bool is_bad = false;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    is_bad |= offsets[k] < 0;
    results[k] = RESULT0(x[offsets[k] < 0 ? 0 : offsets[k]]);
  }
  if (is_bad) error_flag[0] = 1;
}
