# A narrow region hides a wrong piece among ordinary values.
- op: atan
  kernel: AtanKernel
  header: activation_kernel.h
  api: paddle.atan
  inputs: [x]
  dtypes: [float32]
  formula: where(100 < x < 200, 1.5, atan(x))
  differs: [{where: 100 < x < 200, reason: A mistake.}]
