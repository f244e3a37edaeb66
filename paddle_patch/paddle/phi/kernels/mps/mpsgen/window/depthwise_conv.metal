// A convolution where each channel has one filter of its own, with register blocking.

struct Attributes {
  int rows, columns;
  WindowDim y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

static void strip(device const INPUT0* image, device const INPUT1* filter,
                  device RESULT0* out, constant Attributes& a, int plane, int row, int column) {
  const Cells cells =
      cells_from(image + plane * a.height * a.width, row * kDown - a.y.pad_before,
                 column * a.x.stride - a.x.pad_before, a.height, a.width, 0.0f);
  filter += uint(plane) % uint(a.channels) * kHigh * kWide;
  float totals[kStrip] = {};
#pragma unroll
  for (int i = 0; i < kHigh; ++i) {
    float weights[kWide];
#pragma unroll
    for (int j = 0; j < kWide; ++j) weights[j] = filter[i * kWide + j];
#pragma unroll
    for (int k = 0; k < kStrip; ++k) {
      // A sum for each line of the filter keeps every chain of roundings short.
      float line = 0;
#pragma unroll
      for (int j = 0; j < kWide; ++j) line = fma(cells.at[k * kDown + i][j], weights[j], line);
      totals[k] += line;
    }
  }
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (row + k < a.rows) out[k * a.columns] = RESULT0(totals[k]);
  }
}
