// The gradient of a convolution by its filter, with one thread for each weight.

typedef ConvParams Attributes;

static void compute_element(device const INPUT0* image, device const INPUT1* dout,
                            device RESULT0* out, constant ConvParams& p, int index) {
  const int left = index % p.x.size * p.x.dilation - p.x.pad_before;
  const int top = index / p.x.size % p.y.size * p.y.dilation - p.y.pad_before;
  const int pair = index / p.x.size / p.y.size;
  const int inputs = p.channels / p.groups;
  const int result = pair / inputs;
  const int channel = result / (p.out_channels / p.groups) * inputs + pair % inputs;
  float total = 0;
  float lost = 0;
  for (int n = 0; n < p.batch; ++n) {
    device const INPUT0* plane = image + (n * p.channels + channel) * p.height * p.width;
    device const INPUT1* next =
        dout + (n * p.out_channels + result) * p.y.out_size * p.x.out_size;
    for (int y = 0; y < p.y.out_size; ++y) {
      const int row = top + y * p.y.stride;
      for (int x = 0; x < p.x.out_size; ++x) {
        const int column = left + x * p.x.stride;
        const bool is_inside = row >= 0 && row < p.height && column >= 0 && column < p.width;
        const float value = is_inside ? float(plane[row * p.width + column]) : 0.0f;
        total = extend_sum(total, value * float(*next++), lost);
      }
    }
  }
  out[index] = RESULT0(total);
}
