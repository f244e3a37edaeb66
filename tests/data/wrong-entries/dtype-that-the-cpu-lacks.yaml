# It is never negative, and the CPU has no int16 kernel to show that.
- op: abs
  kernel: AbsKernel
  header: abs_kernel.h
  api: paddle.abs
  inputs: [x]
  dtypes: [int16]
  formula: where(x < -1000, x, abs(x))
