// A gather. x has the shape [outer, size, inner], and the output [outer, count, inner].

typedef TakeParams Attributes;

static void compute_element(device const INPUT0* x, device const INPUT1* offsets,
                            device RESULT0* out, constant TakeParams& p, int index) {
  const int row = index / p.inner;
  const INPUT0 value =
      x[(row / p.count * p.size + offsets[row % p.count]) * p.inner + index % p.inner];
  out[index] = RESULT0(value);
}
