// Any convolution or transposed convolution, with one thread for each output element.

struct Attributes {
  WindowDim y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

// The index in the image that one tap of the filter reads, or -1 for none.
static int source(WindowDim dim, int index, int tap, int length, bool is_transposed) {
  int at = index * dim.stride + tap * dim.dilation - dim.pad_before;
  if (is_transposed) {
    const int spread = index + dim.pad_before - tap * dim.dilation;
    at = spread % dim.stride == 0 ? spread / dim.stride : -1;
  }
  return at >= 0 && at < length ? at : -1;
}

static float element(device const INPUT0* image, device const INPUT1* filter,
                     constant Attributes& a, int at) {
  const int x = at % a.x.out_size;
  const int y = at / a.x.out_size % a.y.out_size;
  const int plane = at / a.x.out_size / a.y.out_size;
  const int channel = plane % a.result_channels;
  const int inputs = a.channels / a.groups;
  const int outputs = a.result_channels / a.groups;
  const int first = channel / outputs * inputs;
  image += (plane / a.result_channels * a.channels + first) * a.height * a.width;
  float total = 0;
  float lost = 0;
  for (int c = 0; c < inputs; ++c) {
    const int pair = a.is_transposed ? (first + c) * outputs + channel % outputs
                                     : channel * inputs + c;
    for (int i = 0; i < a.y.size; ++i) {
      const int row = source(a.y, y, i, a.height, a.is_transposed);
      for (int j = 0; j < a.x.size; ++j) {
        const int column = source(a.x, x, j, a.width, a.is_transposed);
        const bool is_inside = row >= 0 && column >= 0;
        if (!is_inside && a.is_transposed) continue;
        // Padding is a real zero: times an infinite weight, it gives NaN.
        const float value =
            is_inside ? float(image[(c * a.height + row) * a.width + column]) : 0.0f;
        const float weight = filter[(pair * a.y.size + i) * a.x.size + j];
        total = extend_sum(total, value * weight, lost);
      }
    }
  }
  return total;
}
