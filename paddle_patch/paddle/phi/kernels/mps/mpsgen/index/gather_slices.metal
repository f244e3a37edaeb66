// Copies contiguous slices, such as an embedding's rows. Each starts at its own offset in x.

typedef GatherSlicesParams Attributes;

static int out_rows(constant GatherSlicesParams& p) { return p.rows; }
static int out_columns(constant GatherSlicesParams&) { return kSliceColumns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const int* offsets,
                          thread RESULT0* results, constant GatherSlicesParams& p, int slice,
                          int row, int column) {
  x += offsets[slice] + row * kSliceColumns + column;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) results[k] = RESULT0(x[k * kSliceColumns]);
  }
}
