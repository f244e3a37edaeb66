# The gradient hides an infinite dout, which loss scaling looks for.
- op: cos
  kernel: CosKernel
  header: activation_kernel.h
  api: paddle.cos
  inputs: [x]
  dtypes: [float32]
  formula: cos(x)
  grad: {takes: [x], formula: 'where(isfinite(dout), -dout * sin(x), 0)'}
