# yaml-language-server: $schema=schema.json
# Softmax and its logarithm.

- op: log_softmax
  kernel: LogSoftmaxKernel
  header: log_softmax_kernel.h
  api: paddle.nn.functional.log_softmax
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  formula: |
    shifted = x - reduce_max(x, axis)
    where(is_0d, 0, shifted - log(reduce_sum(exp(shifted), axis)))
  accuracy:
    scale: 1
    reason: It subtracts the log of a sum of at least 1, so a dominant entry rounds to 0.
  differs:
    - where: x - reduce_max(x, axis) < -64
      reason: The CPU clips x - max at -64.
  grad:
    takes: [out]
    formula: dout - exp(out) * reduce_sum(dout, axis)

- op: softmax
  kernel: SoftmaxKernel
  header: softmax_kernel.h
  api: paddle.nn.functional.softmax
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  formula: |
    weight = exp(x - reduce_max(x, axis))
    where(is_0d, 1, weight / reduce_sum(weight, axis))
  accuracy:
    scale: out * (2 + minimum(reduce_max(x, axis) - x, 100))
    reason: exp magnifies the rounding of x - max, and the sum rounds too.
  differs:
    - &not_finite
      where: not isfinite(reduce_max(x, axis))
      reason: The CPU's clip at -64 turns the NaNs of such a row into numbers.
  grad:
    takes: [out]
    formula: out * (dout - reduce_sum(dout * out, axis))
    differs: [*not_finite]
