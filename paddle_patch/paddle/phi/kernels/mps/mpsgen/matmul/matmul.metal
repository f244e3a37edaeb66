// A batched matrix product, with one thread for each output element.

struct Attributes {
  int x_is_transposed, y_is_transposed;
  int x_is_batched, y_is_batched;
  int rows, inner, columns;
};

static NUMBER element(device const INPUT0* x, device const INPUT1* y,
                      constant Attributes& a, int at) {
  const int column = at % a.columns;
  const int row = at / a.columns % a.rows;
  const int matrix = at / a.columns / a.rows;
  x += a.x_is_batched * matrix * a.rows * a.inner;
  y += a.y_is_batched * matrix * a.inner * a.columns;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = 0; k < a.inner; ++k) {
    const NUMBER left = x[a.x_is_transposed ? k * a.rows + row : row * a.inner + k];
    const NUMBER right =
        y[a.y_is_transposed ? column * a.inner + k : k * a.columns + column];
    total = extend_sum(total, left * right, lost);
  }
  return total;
}
