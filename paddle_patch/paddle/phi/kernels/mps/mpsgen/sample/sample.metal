// Each thread samples a few channels at one point.

static int out_rows(constant SampleParams& p) { return p.channels; }
static int out_columns(constant SampleParams& p) { return p.points; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* points,
                          thread RESULT0* results, constant SampleParams& p, int image,
                          int channel, int point) {
  const Corners corners = corners_of(cell_of(points + (image * p.points + point) * kRank, p), p);
  x += (image * p.channels + channel) * p.plane;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (channel + k < p.channels) results[k] = RESULT0(weighted_sum(x + k * p.plane, corners));
  }
}
