// An image's pixels at some of its rows and some of its columns, with register blocking.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const int* rows,
                          device const int* columns, thread RESULT0* results,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width + columns[column];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) results[k] = RESULT0(image[rows[row + k] * p.width]);
  }
}
