// The gradient of depthwise_conv.metal by its filter, as the first dispatch of a split reduction.
//
// A task is kUnrolledColumns columns of one channel's filter. Its threads share that channel's part
// of dout, in blocks of kBlockRows rows of one column.

typedef ConvParams Attributes;

static void reduce(device const INPUT0* image, device const INPUT1* dout, device RESULT0* partials,
                   constant ConvParams& p, int task, Share share) {
  const uint parts = kWindowWidth / kUnrolledColumns;
  const int first_tap = uint(task) % parts * kUnrolledColumns;
  const int channel = uint(task) / parts;
  const uint blocks_down = (uint(p.y.out_size) + kBlockRows - 1) / kBlockRows;
  const uint blocks = p.batch * blocks_down * p.x.out_size;
  float totals[kUnrolledColumns][kWindowHeight] = {};
  for (uint block = share.member; block < blocks; block += share.members) {
    const uint line = block / uint(p.x.out_size);
    const int column = block % uint(p.x.out_size);
    const int row = line % blocks_down * kBlockRows;
    const int plane = line / blocks_down * p.channels + channel;
    const auto factors = load_column<kBlockRows>(
        patch_at(dout, plane, row, column, p.y.out_size, p.x.out_size), 0, 0.0f);
    const int left = column * kColumnStride + first_tap * kColumnDilation - p.x.pad_before;
    const auto patch =
        patch_at(image, plane, row * kRowStride - p.y.pad_before, left, p.height, p.width);
#pragma unroll
    for (int j = 0; j < kUnrolledColumns; ++j) {
      const auto pixels = load_column<rows_under(kBlockRows)>(patch, j * kColumnDilation, 0.0f);
#pragma unroll
      for (int i = 0; i < kWindowHeight; ++i) {
        float sum = 0;
#pragma unroll
        for (int k = 0; k < kBlockRows; ++k) {
          if (!factors.is_inside[k]) continue;
          sum = fma(pixels.at[k * kRowStride + i * kRowDilation], factors.at[k], sum);
        }
        totals[j][i] += sum;
      }
    }
  }
  // The host gives it this width. As a constant, it lets the shuffles unroll.
  ReduceGroup simd_group = share.group;
  simd_group.size = kSimd;
#pragma unroll
  for (int j = 0; j < kUnrolledColumns; ++j) {
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float total = across<Adding>(simd_group, totals[j][i]);
      const int weight = (channel * kWindowHeight + i) * kWindowWidth + first_tap + j;
      if (share.writes) partials[weight * share.splits + share.split] = total;
    }
  }
}
