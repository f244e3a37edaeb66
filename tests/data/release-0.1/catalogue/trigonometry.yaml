# yaml-language-server: $schema=schema.json
# Trigonometric and hyperbolic functions.

- op: sin
  kernel: SinKernel
  header: activation_kernel.h
  api: paddle.sin
  inputs: [x]
  formula: sin(x)
  grad: {takes: [x]}

- op: cos
  kernel: CosKernel
  header: activation_kernel.h
  api: paddle.cos
  inputs: [x]
  formula: cos(x)
  grad: {takes: [x]}

- op: tan
  kernel: TanKernel
  header: activation_kernel.h
  api: paddle.tan
  inputs: [x]
  formula: tan(x)
  grad: {takes: [x]}

- op: asin
  kernel: AsinKernel
  header: activation_kernel.h
  api: paddle.asin
  inputs: [x]
  formula: asin(x)
  grad:
    takes: [x]
    differs:
      - &near_one
        where: 0.99 < abs(x) < 1.01
        reason: The CPU loses digits in 1 - x * x.

- op: acos
  kernel: AcosKernel
  header: activation_kernel.h
  api: paddle.acos
  inputs: [x]
  formula: acos(x)
  grad:
    takes: [x]
    differs:
      - *near_one

- op: atan
  kernel: AtanKernel
  header: activation_kernel.h
  api: paddle.atan
  inputs: [x]
  formula: atan(x)
  grad: {takes: [x]}

- op: sinh
  kernel: SinhKernel
  header: activation_kernel.h
  api: paddle.sinh
  inputs: [x]
  formula: sinh(x)
  grad: {takes: [x]}

- op: cosh
  kernel: CoshKernel
  header: activation_kernel.h
  api: paddle.cosh
  inputs: [x]
  formula: cosh(x)
  grad: {takes: [x]}

- op: asinh
  kernel: AsinhKernel
  header: activation_kernel.h
  api: paddle.asinh
  inputs: [x]
  formula: asinh(x)
  grad:
    takes: [x]
    differs:
      - &huge
        where: abs(x) > 1.8e19
        reason: The CPU overflows in x * x, and returns NaN.

- op: acosh
  kernel: AcoshKernel
  header: activation_kernel.h
  api: paddle.acosh
  inputs: [x]
  formula: acosh(x)
  grad:
    takes: [x]
    differs:
      - *near_one
      - where: x <= -1
        reason: The CPU returns a number where acosh has no value.
      - *huge

- op: atanh
  kernel: AtanhKernel
  header: activation_kernel.h
  api: paddle.atanh
  inputs: [x]
  formula: atanh(x)
  grad:
    takes: [x]
    differs:
      - *near_one

- op: tanh
  kernel: TanhKernel
  header: activation_kernel.h
  api: paddle.tanh
  inputs: [x]
  formula: tanh(x)
  grad: {takes: [out]}

- op: atan2
  kernel: Atan2Kernel
  header: atan2_kernel.h
  api: paddle.atan2
  inputs: [x, y]
  formula: atan2(x, y)
  grad:
    takes: [x, y]
    differs:
      - where: not 1e-18 < hypot(x, y) < 1e19
        reason: The CPU overflows or underflows in x * x + y * y.
