# yaml-language-server: $schema=schema.json
# Ops that Paddle has no kernel for. Call them as active.ops.<name>(...).

- op: hypot
  inputs: [x, y]
  formula: hypot(x, y)

- op: logaddexp
  inputs: [x, y]
  formula: |
    # Equal infinities have no difference.
    gap = where(x == y, 0, x - y)
    maximum(x, y) + log1p(exp(-abs(gap)))
  accuracy:
    scale: abs(maximum(x, y)) + log1p(exp(-abs(x - y))) * clamp(abs(x - y), 1, 100)
    reason: The two terms can cancel, and exp magnifies the rounding of x - y.
  grad:
    formula:
      x: dout * sigmoid(where(x == y, 0, x - y))
      y: dout * sigmoid(where(x == y, 0, y - x))

- op: root_mean_square_norm
  inputs: [x, weight]
  attrs:
    epsilon: {type: float, default: 1e-6}
  formula: x * rsqrt(reduce_mean(x * x, -1) + epsilon) * weight
  shapes: |
    x = [*rows, n]
    weight = [n]
