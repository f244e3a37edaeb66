// The gradient of a convolution by its filter, with one thread for each weight.

struct Attributes {
  WindowDim y, x;
  int groups, batch, channels, height, width, result_channels;
};

static float element(device const INPUT0* image, device const INPUT1* dout,
                     constant Attributes& a, int at) {
  const int left = at % a.x.size * a.x.dilation - a.x.pad_before;
  const int top = at / a.x.size % a.y.size * a.y.dilation - a.y.pad_before;
  const int pair = at / a.x.size / a.y.size;
  const int inputs = a.channels / a.groups;
  const int result = pair / inputs;
  const int channel = result / (a.result_channels / a.groups) * inputs + pair % inputs;
  float total = 0;
  float lost = 0;
  for (int n = 0; n < a.batch; ++n) {
    device const INPUT0* plane = image + (n * a.channels + channel) * a.height * a.width;
    device const INPUT1* next =
        dout + (n * a.result_channels + result) * a.y.out_size * a.x.out_size;
    for (int y = 0; y < a.y.out_size; ++y) {
      const int row = top + y * a.y.stride;
      for (int x = 0; x < a.x.out_size; ++x) {
        const int column = left + x * a.x.stride;
        const bool is_inside = row >= 0 && row < a.height && column >= 0 && column < a.width;
        const float value = is_inside ? float(plane[row * a.width + column]) : 0.0f;
        total = extend_sum(total, value * float(*next++), lost);
      }
    }
  }
  return total;
}
