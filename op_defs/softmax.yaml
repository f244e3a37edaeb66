# yaml-language-server: $schema=schema.json
# Softmax and its logarithm.
# The CPU clips x - max at -64. Programs rely on that to keep log(softmax(x)) finite, and
# p * log_softmax(x) near 0 for a masked class. So softmax keeps the clip, and log_softmax keeps it
# for a masked class.

- op: log_softmax
  kernel: LogSoftmaxKernel
  header: log_softmax_kernel.h
  api: paddle.nn.functional.log_softmax
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  formula: |
    gap = x - reduce_max(x, axis)
    shifted = where(gap < -1e20, -64, gap)
    where(is_0d, 0, shifted - log(reduce_sum(exp(shifted), axis)))
  note: As on the CPU, a masked class (-inf, or the lowest float) counts as 64 below the largest.
  accuracy:
    scale: 1
    reason: It subtracts the log of a sum of at least 1, so a dominant entry rounds to 0.
  differs:
    - where: -1e20 <= x - reduce_max(x, axis) < -64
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
    gap = x - reduce_max(x, axis)
    weight = exp(where(gap < -64, -64, gap))
    where(is_0d, 1, weight / reduce_sum(weight, axis))
  accuracy:
    scale: out * (2 + minimum(reduce_max(x, axis) - x, 64))
    reason: exp magnifies the rounding of x - max, and the sum rounds too.
  differs:
    - &not_finite
      where: not isfinite(reduce_max(x, axis))
      reason: In a long row, the CPU's float32 kernel turns these NaNs into numbers.
  grad:
    takes: [out]
    formula: out * (dout - reduce_sum(dout * out, axis))
    differs: [*not_finite]
