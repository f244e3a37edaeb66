// An image's pixels at some of its rows and some of its columns, with register blocking.

struct Attributes { int rows, columns, height, width; };

static void strip(device const INPUT0* image, device const int* rows,
                  device const int* columns, device RESULT0* out, constant Attributes& a,
                  int plane, int row, int column) {
  image += plane * a.height * a.width + columns[column];
  INPUT0 cells[CONFIG0];
#pragma unroll
  for (int k = 0; k < CONFIG0; ++k) {
    if (row + k < a.rows) cells[k] = image[rows[row + k] * a.width];
  }
#pragma unroll
  for (int k = 0; k < CONFIG0; ++k) {
    if (row + k < a.rows) out[k * a.columns] = RESULT0(cells[k]);
  }
}
