// An image's pixels at some of its rows and some of its columns, with register blocking.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

static void compute_block(device const INPUT0* image, device const int* rows,
                          device const int* columns, device RESULT0* out,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width + columns[column];
  INPUT0 pixels[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) pixels[k] = image[rows[row + k] * p.width];
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) out[k * p.columns] = RESULT0(pixels[k]);
  }
}
