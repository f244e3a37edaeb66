// Any convolution or transposed convolution, with one thread for each output element.

typedef ConvParams Attributes;

// The index in the image that one tap of the filter reads, or -1 for none.
static int source_pixel(WindowDim dim, int index, int tap, int length, bool is_transposed) {
  int pixel = index * dim.stride + tap * dim.dilation - dim.pad_before;
  if (is_transposed) {
    const int scaled = index + dim.pad_before - tap * dim.dilation;
    pixel = scaled % dim.stride == 0 ? scaled / dim.stride : -1;
  }
  return pixel >= 0 && pixel < length ? pixel : -1;
}

static void compute_element(device const INPUT0* image, device const INPUT1* filter,
                            device RESULT0* out, constant ConvParams& p, int index) {
  const int x = index % p.x.out_size;
  const int y = index / p.x.out_size % p.y.out_size;
  const int plane = index / p.x.out_size / p.y.out_size;
  const int channel = plane % p.out_channels;
  const int inputs = p.channels / p.groups;
  const int outputs = p.out_channels / p.groups;
  const int first = channel / outputs * inputs;
  image += (plane / p.out_channels * p.channels + first) * p.height * p.width;
  float total = 0;
  float lost = 0;
  for (int c = 0; c < inputs; ++c) {
    const int pair = p.is_transposed ? (first + c) * outputs + channel % outputs
                                     : channel * inputs + c;
    for (int i = 0; i < p.y.size; ++i) {
      const int row = source_pixel(p.y, y, i, p.height, p.is_transposed);
      for (int j = 0; j < p.x.size; ++j) {
        const int column = source_pixel(p.x, x, j, p.width, p.is_transposed);
        const bool is_inside = row >= 0 && column >= 0;
        if (!is_inside && p.is_transposed) continue;
        // Padding is a real zero: times an infinite weight, it gives NaN.
        const float value =
            is_inside ? float(image[(c * p.height + row) * p.width + column]) : 0.0f;
        const float weight = filter[(pair * p.y.size + i) * p.x.size + j];
        total = extend_sum(total, value * weight, lost);
      }
    }
  }
  out[index] = RESULT0(total);
}
