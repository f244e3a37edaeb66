// The transpose of depthwise_conv.metal, which is also its gradient by the image.

typedef ConvParams Attributes;

static int out_rows(constant ConvParams& p) { return p.y.out_size; }
static int out_columns(constant ConvParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          thread RESULT0* results, constant ConvParams& p, int plane, int row,
                          int column) {
  const auto patch = covering_windows(image, p, plane, row, column, p.height, p.width);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int nth = 0; nth < kWindowsAcross; ++nth) {
    const int j = tap_on_column(p.x, column, nth);
    if (j >= kWindowWidth) break;
    const auto pixels = load_column<windows_over(kBlockRows)>(patch, -nth * kColumnDilation, 0.0f);
    float sums[kBlockRows] = {};
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float weight = filter[i * kWindowWidth + j];
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) {
        // There is no padding here, so an infinite weight must not meet a zero.
        const int window = window_with_tap(k, i);
        if (window >= 0 && pixels.is_inside[window]) {
          sums[k] = fma(pixels.at[window], weight, sums[k]);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) totals[k] = nth == 0 ? sums[k] : totals[k] + sums[k];
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
