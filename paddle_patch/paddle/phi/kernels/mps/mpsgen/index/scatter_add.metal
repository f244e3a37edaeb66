// The gradient of a gather. One thread for each output element adds its terms in a fixed order,
// without atomics; MPSGraph's scatter promises no order. The terms have the shape
// [outer, count, inner], and the output [outer, size, inner].

typedef TakeParams Attributes;

static void compute_element(device const INPUT0* terms, device const INPUT1* lists,
                            device RESULT0* out, constant TakeParams& p, int index) {
  const int row = index / p.inner;
  const int target = row % p.size;
  terms += row / p.size * p.count * p.inner + index % p.inner;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = lists[target]; k < lists[target + 1]; ++k) {
    total = extend_sum(total, NUMBER(terms[lists[k] * p.inner]), lost);
  }
  out[index] = RESULT0(total);
}
