// A batched matrix product, with a reduction for each output element.

typedef MatmulParams Attributes;

static void reduce(device const INPUT0* x, device const INPUT1* y, device RESULT0* out,
                   constant MatmulParams& p, int index, Share share) {
  const int column = index % p.columns;
  const int row = index / p.columns % p.rows;
  const int matrix = index / p.columns / p.rows;
  x += p.x_is_batched * matrix * p.rows * p.inner;
  y += p.y_is_batched * matrix * p.inner * p.columns;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = share.member; k < p.inner; k += share.members) {
    const NUMBER left = x[p.x_is_transposed ? k * p.rows + row : row * p.inner + k];
    const NUMBER right =
        y[p.y_is_transposed ? column * p.inner + k : k * p.columns + column];
    total = extend_sum(total, left * right, lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
