// The gradient of any convolution by its filter, with a reduction for each weight.

typedef ConvParams Attributes;

static void reduce(device const INPUT0* image, device const INPUT1* dout, device RESULT0* out,
                   constant ConvParams& p, int index, Share share) {
  const int left = index % p.x.size * p.x.dilation - p.x.pad_before;
  const int top = index / p.x.size % p.y.size * p.y.dilation - p.y.pad_before;
  const int pair = index / p.x.size / p.y.size;
  const int inputs = p.channels / p.groups;
  const int result = pair / inputs;
  const int channel = result / (p.out_channels / p.groups) * inputs + pair % inputs;
  const int area = p.y.out_size * p.x.out_size;
  float total = 0;
  float lost = 0;
  for (int term = share.member; term < p.batch * area; term += share.members) {
    const int n = term / area;
    const int window = term % area;
    const int row = top + window / p.x.out_size * p.y.stride;
    const int column = left + window % p.x.out_size * p.x.stride;
    const bool is_inside = row >= 0 && row < p.height && column >= 0 && column < p.width;
    const float value =
        is_inside ? float(image[((n * p.channels + channel) * p.height + row) * p.width + column])
                  : 0.0f;
    const float factor = dout[(n * p.out_channels + result) * area + window];
    total = extend_sum(total, value * factor, lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
