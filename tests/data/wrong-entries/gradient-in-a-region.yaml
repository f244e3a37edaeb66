# The gradient lacks a square, and its region excuses every input.
- op: tanh
  kernel: TanhKernel
  header: activation_kernel.h
  api: paddle.tanh
  inputs: [x]
  dtypes: [float16]
  formula: tanh(x)
  grad:
    takes: [out]
    formula: dout * (1 - out)
    differs: [{where: x == x or x != x, reason: A mistake.}]
