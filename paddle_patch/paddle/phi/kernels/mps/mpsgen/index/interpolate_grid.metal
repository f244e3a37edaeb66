// Each row and each column of the output has kTaps indices into the image, with their weights.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const int* rows,
                          device const float* row_weights, device const int* columns,
                          device const float* column_weights, thread RESULT0* results,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k >= p.rows) break;
    float total = 0;
#pragma unroll
    for (int down = 0; down < kTaps; ++down) {
      const int i = (row + k) * kTaps + down;
      device const INPUT0* line = image + rows[i] * p.width;
      float across = 0;
#pragma unroll
      for (int right = 0; right < kTaps; ++right) {
        const int j = column * kTaps + right;
        across = fma(float(line[columns[j]]), column_weights[j], across);
      }
      total = fma(across, row_weights[i], total);
    }
    results[k] = RESULT0(total);
  }
}
