// A gather. x has the shape [outer, size, inner], and the output [outer, count, inner].

struct Attributes { int size, inner, count; };

static INPUT0 element(device const INPUT0* x, device const INPUT1* indices,
                      constant Attributes& a, int at) {
  const int row = at / a.inner;
  return x[(row / a.count * a.size + indices[row % a.count]) * a.inner + at % a.inner];
}
