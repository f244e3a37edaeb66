# yaml-language-server: $schema=schema.json
# Optimizers. Each updates its parameter in place.

- op: sgd
  kernel: SGDDenseKernel
  header: sgd_kernel.h
  api: paddle._C_ops.sgd_
  inputs:
    - param
    - learning_rate: {dtype: float32}
    - grad
    - master_param: {dtype: float32, optional: true}
  attrs:
    multi_precision: {type: bool, default: false}
  outputs:
    - param_out: {updates: param}
    - master_param_out: {updates: master_param, when: multi_precision}
  formula: |
    start = master_param if multi_precision else param
    param_out = start - reshape(learning_rate, []) * grad
    master_param_out = param_out
  shapes: |
    param = grad = master_param = [*dims]
    learning_rate = [1]
  differs:
    - where: learning_rate == 0 and not isfinite(grad)
      reason: The CPU skips a step of size 0, and so drops the NaN.
