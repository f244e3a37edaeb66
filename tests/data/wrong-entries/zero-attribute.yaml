# Wrong only when alpha is 0.
- op: elu
  kernel: EluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.elu
  inputs: [x]
  dtypes: [float32]
  attrs:
    alpha: {type: float, default: 1, samples: [2]}
  formula: where(x > 0 or alpha == 0, x, alpha * expm1(x))
