# yaml-language-server: $schema=schema.json
# Powers, logarithms and their relatives.

- op: exp
  kernel: ExpKernel
  header: activation_kernel.h
  api: paddle.exp
  inputs: [x]
  formula: exp(x)
  differs:
    - where: out < 1e-12
      dtypes: [float16]
      reason: The CPU's conversion to float16 turns some tiny values into subnormals, not 0.
  grad: {takes: [out]}

- op: expm1
  kernel: Expm1Kernel
  header: activation_kernel.h
  api: paddle.expm1
  inputs: [x]
  formula: expm1(x)
  grad: {takes: [out], formula: dout * (out + 1)}

- op: log
  kernel: LogKernel
  header: activation_kernel.h
  api: paddle.log
  inputs: [x]
  formula: log(x)
  grad: {takes: [x]}

- op: log2
  kernel: Log2Kernel
  header: activation_kernel.h
  api: paddle.log2
  inputs: [x]
  formula: log2(x)
  grad: {takes: [x]}

- op: log10
  kernel: Log10Kernel
  header: activation_kernel.h
  api: paddle.log10
  inputs: [x]
  formula: log10(x)
  grad: {takes: [x]}

- op: log1p
  kernel: Log1pKernel
  header: activation_kernel.h
  api: paddle.log1p
  inputs: [x]
  formula: log1p(x)
  grad: {takes: [x]}

- op: square
  kernel: SquareKernel
  header: activation_kernel.h
  api: paddle.square
  inputs: [x]
  dtypes: [float, int]
  formula: x * x
  grad: {takes: [x]}

- op: sqrt
  kernel: SqrtKernel
  header: activation_kernel.h
  api: paddle.sqrt
  inputs: [x]
  formula: sqrt(x)
  differs:
    - &infinite {where: x == inf, reason: The CPU returns NaN.}
  grad:
    takes: [out]
    differs:
      - where: abs(x) < 1.2e-38
        reason: The CPU takes the root of -0 or of a subnormal to be +0.
      - *infinite

- op: rsqrt
  kernel: RsqrtKernel
  header: activation_kernel.h
  api: paddle.rsqrt
  inputs: [x]
  formula: rsqrt(x)
  grad: {takes: [out], formula: -0.5 * dout * out * out * out}

- op: reciprocal
  kernel: ReciprocalKernel
  header: activation_kernel.h
  api: paddle.reciprocal
  inputs: [x]
  formula: 1 / x
  grad: {takes: [out], formula: -dout * out * out}

- op: erf
  kernel: ErfKernel
  header: erf_kernel.h
  api: paddle.erf
  inputs: [x]
  formula: erf(x)
  grad: {takes: [x]}

- op: erfinv
  kernel: ErfinvKernel
  header: erfinv_kernel.h
  api: paddle.erfinv
  inputs: [x]
  formula: erfinv(x)
  differs: &erfinv_tails
    - {where: 0.99 < abs(x) < 1, reason: The CPU loses digits in the tails.}
    - {where: abs(x) > 1, reason: The CPU returns infinity where there is no inverse.}
  grad: {takes: [out], differs: *erfinv_tails}

- op: logit
  kernel: LogitKernel
  header: activation_kernel.h
  api: paddle.logit
  inputs: [x]
  attrs:
    eps: {type: double, default: 0, samples: [0.125, 1e-6]}
  formula: |
    p = where(eps == 0, x, clamp(x, eps, 1 - eps))
    # The odds are near 1 in the middle, where only their distance from 1 has digits.
    rarer = where(p < 0.5, p, 1 - p)
    copysign(log1p(where(p == 0, inf, abs(2 * p - 1) / rarer)), 2 * p - 1)
  exact: |
    p = where(eps == 0, x, clamp(x, eps, 1 - eps))
    log(p / (1 - p))
  accuracy:
    scale: where(eps > 0 and x > 1 - eps - 1e-7, 1 / eps, 0)
    reason: As on the CPU, the upper bound 1 - eps is rounded to float32.
  grad:
    takes: [x]
    formula: where(x < eps or x > 1 - eps, where(eps == 0, nan, 0), dout / ((1 - x) * x))

- op: pow
  kernel: PowKernel
  header: activation_kernel.h
  api: paddle.pow
  inputs: [x]
  attrs:
    factor: {type: Scalar, default: 2, samples: [0, 1, 3, 0.5, -1.5]}
  dtypes: [float, int]
  formula: where(factor == 2, x * x, x ** factor)
  undefined:
    - &past_int32 {where: abs(out) >= 2**31, dtypes: [int32], reason: The power overflows.}
    - &past_int64 {where: abs(out) >= 2**63, dtypes: [int64], reason: The power overflows.}
    - {where: factor < 0, dtypes: [int], reason: The CPU kernel never returns.}
  differs:
    - {where: x == -inf, reason: The CPU loses the sign of an odd power.}
  grad:
    takes: [x]
    formula: |
      steep = dout * factor
      general = where(factor == 0, 0, steep * x ** (factor - 1))
      where(factor == 2, steep * x, where(factor == 3, steep * (x * x), general))

- op: elementwise_pow
  kernel: ElementwisePowKernel
  header: elementwise_kernel.h
  api: paddle.pow
  inputs: [x, y]
  dtypes: [float, int]
  formula: x ** y
  undefined: [*past_int32, *past_int64]
  differs:
    - where: abs(out) >= 2**53 or abs(y) >= 2**53
      dtypes: [int64]
      reason: The CPU rounds through float64.
  grad: {takes: [x, y]}
