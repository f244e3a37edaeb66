// The gradient of a gather. One thread for each output element adds its terms in a fixed order,
// without atomics; MPSGraph's scatter promises no order. The terms have the shape
// [outer, count, inner], and the output [outer, size, inner].

struct Attributes { int size, inner, count; };

static NUMBER element(device const INPUT0* terms, device const INPUT1* lists,
                      constant Attributes& a, int at) {
  const int row = at / a.inner;
  const int index = row % a.size;
  terms += row / a.size * a.count * a.inner + at % a.inner;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = lists[index]; k < lists[index + 1]; ++k) {
    total = extend_sum(total, NUMBER(terms[lists[k] * a.inner]), lost);
  }
  return total;
}
