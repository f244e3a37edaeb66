// A convolution where each channel has one filter of its own, with register blocking.

typedef ConvParams Attributes;

static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          device RESULT0* out, constant ConvParams& p, int plane, int row,
                          int column) {
  const Patch pixels =
      load_patch(image + plane * p.height * p.width, row * kRowStride - p.y.pad_before,
                 column * p.x.stride - p.x.pad_before, p.height, p.width, 0.0f);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll
  for (int i = 0; i < kWindowHeight; ++i) {
    float weights[kWindowWidth];
#pragma unroll
    for (int j = 0; j < kWindowWidth; ++j) weights[j] = filter[i * kWindowWidth + j];
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      // A sum for each line of the filter keeps every chain of roundings short.
      float line = 0;
#pragma unroll
      for (int j = 0; j < kWindowWidth; ++j) {
        line = fma(pixels.at[k * kRowStride + i][j], weights[j], line);
      }
      totals[k] += line;
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.y.out_size) out[k * p.x.out_size] = RESULT0(totals[k]);
  }
}
