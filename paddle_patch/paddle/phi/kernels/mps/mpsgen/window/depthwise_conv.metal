// A convolution where each channel has one filter of its own, with register blocking.

typedef ConvParams Attributes;

static int out_rows(constant ConvParams& p) { return p.y.out_size; }
static int out_columns(constant ConvParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          thread RESULT0* results, constant ConvParams& p, int plane, int row,
                          int column) {
  const auto patch = patch_at(image, plane, row * kRowStride - p.y.pad_before,
                              column * kColumnStride - p.x.pad_before, p.height, p.width);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int j = 0; j < kWindowWidth; ++j) {
    const auto pixels = load_column<rows_under(kBlockRows)>(patch, j * kColumnDilation, 0.0f);
    // A sum for each column of the filter keeps every chain of roundings short.
    float sums[kBlockRows] = {};
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float weight = filter[i * kWindowWidth + j];
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) {
        sums[k] = fma(pixels.at[k * kRowStride + i * kRowDilation], weight, sums[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) totals[k] = j == 0 ? sums[k] : totals[k] + sums[k];
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
