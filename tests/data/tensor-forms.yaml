# Fused ops that between them use every form of argument, and each adjoint.

- op: join
  inputs: [parts: {list: true}]
  attrs:
    axis: {type: Scalar, default: 0, axis_of: parts}
  dtypes: [float32, int64]
  formula: concat(parts, axis)
  shapes: parts = varying([d, *rest], axis)

- op: moments
  inputs: [x, weight: {optional: true}]
  attrs:
    along: {type: vector<int>, default: [-1], axes_of: x}
    kind: {type: string, default: raw, choices: [raw, central]}
  outputs: [second, first]
  dtypes: [float32]
  formula: |
    first = reduce_mean(x * weight if given(weight) else x, along)
    gap = x - first if kind == "central" else x
    second = reduce_mean(gap * gap, along)

- op: shuffled
  inputs: [x]
  dtypes: [float32]
  formula: |
    pairs = reshape(x, [shape(x)[0], 2, shape(x)[1] // 2])
    turned = permute(pairs, [0, 2, 1])
    cumsum(squeeze(slice(turned, 2, 1, 2), 2), 1, reverse=True) * reduce_min(x, 1)
  shapes: x = [n, 2 * m]

- op: decay
  inputs: [param, rate: {dtype: float32}]
  outputs: [param_out: {updates: param}, change]
  dtypes: [float32]
  formula: |
    change = param * reshape(rate, [])
    param_out = param - change
  shapes: |
    param = [*dims]
    rate = [1]

- op: chosen_test
  inputs: [x, y]
  dtypes: [float32]
  formula: reduce_any(where(x > 0, y > 1, y < x), axes(x), keep=False)
  shapes: x = y = [*dims]
