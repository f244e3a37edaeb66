# yaml-language-server: $schema=schema.json
# Smooth activations. Below -104, exp is 0 in float32; stopping x there keeps -inf * 0 away.

- op: sigmoid
  kernel: SigmoidKernel
  header: activation_kernel.h
  api: paddle.nn.functional.sigmoid
  inputs: [x]
  formula: sigmoid(x)
  grad: {takes: [out], formula: dout * out * (1 - out)}

- op: logsigmoid
  kernel: LogSigmoidKernel
  header: activation_kernel.h
  api: paddle.nn.functional.log_sigmoid
  inputs: [x]
  formula: minimum(x, 0) - log1p(exp(-abs(x)))
  differs:
    - &minus_infinity {where: x == -inf, reason: The CPU returns NaN in place of the limit.}
  grad:
    takes: [x]
    formula: dout * sigmoid(-x)
    differs:
      - *minus_infinity

- op: softplus
  kernel: SoftplusKernel
  header: activation_kernel.h
  api: paddle.nn.functional.softplus
  inputs: [x]
  attrs:
    beta: {type: double, default: 1, samples: [2, 0.3, -0.5]}
    threshold: {type: double, default: 20, samples: [1, 200]}
  formula: |
    z = beta * x
    where(z > threshold, x, (maximum(z, 0) + log1p(exp(-abs(z)))) / beta)
  accuracy:
    scale: where(beta == 1, 0, abs(out) * clamp(-beta * x, 1, 100))
    reason: Unless beta is 1, exp magnifies the rounding of beta * x.
  differs:
    - {where: 88 < beta * x <= threshold, reason: The CPU overflows in exp.}
  grad:
    takes: [x]
    formula: where(beta * x > threshold, dout, dout * sigmoid(beta * x))

- op: softsign
  kernel: SoftsignKernel
  header: activation_kernel.h
  api: paddle.nn.functional.softsign
  inputs: [x]
  formula: |
    # By here the result has long been 1, and infinity over infinity is kept away.
    bounded = clamp(x, -1e30, 1e30)
    bounded / (1 + abs(bounded))
  differs:
    - {where: isinf(x), reason: The CPU returns NaN in place of the limit.}
  grad: {takes: [x], formula: dout / (1 + abs(x)) ** 2}

- op: swish
  kernel: SwishKernel
  header: activation_kernel.h
  api: paddle.nn.functional.swish
  inputs: [x]
  formula: &swish maximum(x, -104) * sigmoid(x)
  differs: [*minus_infinity]
  grad:
    takes: [x]
    formula: &swish_gradient |
      # sigmoid(x) * (1 + x * sigmoid(-x)), with one division for both sigmoids.
      decay = exp(-abs(x))
      larger = 1 / (1 + decay)
      smaller = decay * larger
      size = minimum(abs(x), 104)
      dout * where(x < 0, smaller * (1 - size * larger), larger * (1 + size * smaller))
    differs:
      - where: abs(x) > 2**24
        reason: The CPU adds out to 1 - out, which loses the 1; at infinity it returns NaN.

- op: silu
  kernel: SiluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.silu
  inputs: [x]
  formula: *swish
  differs: [*minus_infinity]
  grad:
    takes: [x, out]
    formula: *swish_gradient
    differs:
      - where: abs(x) > 80
        reason: The CPU multiplies x by exp(-x), which overflows on one side and is clipped on the other.

- op: mish
  kernel: MishKernel
  header: activation_kernel.h
  api: paddle.nn.functional.mish
  inputs: [x]
  attrs:
    threshold: {type: float, default: 20, samples: [2], fixed: true}
  formula: |
    # With e = exp(x), tanh(log(1 + e)) is 1 - 2 / (e^2 + 2e + 2). Left of 0 it is written as a
    # correction to e, which keeps its digits.
    e = exp(x)
    correction = where(x < 0, e * fma(e, e, e), 2) / fma(e, e + 2, 2)
    smooth = maximum(x, -104) * (where(x < 0, e, 1) - correction)
    where(x > threshold, x * tanh(x), smooth)
  exact: where(x == -inf, 0, x * tanh(where(x > threshold, x, log1p(exp(minimum(x, 700))))))
  differs: [*minus_infinity]
  grad:
    takes: [x]
    formula: |
      bounded = clamp(x, -104, 20)
      e = exp(bounded)
      n = where(x > threshold, expm1(2 * bounded), e * (e + 2))
      slope = where(x > threshold, e * e, e * (e + 1)) * 4 / (n + 2) ** 2
      dout * (n / (n + 2) + bounded * slope)
    differs:
      - where: x < -8 or x == inf
        reason: The CPU loses the digits of log(1 + exp(x)); at infinity it returns NaN.
      - where: threshold < x < 15
        reason: Past a low threshold, the CPU still applies the slope of softplus.

- op: tanh_shrink
  kernel: TanhShrinkKernel
  header: activation_kernel.h
  api: paddle.nn.functional.tanhshrink
  inputs: [x]
  formula: |
    # x and tanh(x) cancel near 0, where x^3 / (x - tanh(x)) is smooth.
    s = x * x
    near = s * x / polynomial(s, 3, 1.2, -0.0057145264, 0.00025423983, -1.2224843e-05, 5.1425053e-07)
    where(abs(x) < 1.5, near, x - tanh(x))
  exact: |
    series = x**3 * polynomial(x * x, 1/3, -2/15, 17/315, -62/2835, 1382/155925)
    where(abs(x) < 0.03125, series, x - tanh(x))
  grad: {takes: [x], formula: dout * tanh(x) ** 2}

- op: stanh
  kernel: StanhKernel
  header: activation_kernel.h
  api: paddle.stanh
  inputs: [x]
  attrs:
    scale_a: {type: float, default: 0.67}
    scale_b: {type: float, default: 1.7159}
  formula: scale_b * tanh(scale_a * x)
  grad:
    kernel: STanhGradKernel
    takes: [x]
    differs:
      - where: abs(scale_a * x) > 2 and abs(scale_a * scale_b) > 1.5
        reason: The scales magnify the error of the CPU's tanh in 1 - tanh**2.

- op: elu
  kernel: EluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.elu
  inputs: [x]
  attrs:
    alpha: {type: float, default: 1, samples: [0.3, 2, -1.5]}
  formula: where(x > 0, x, alpha * expm1(x))
  grad:
    takes: [x, out]
    # In place, x has become out. So, as on the CPU, x is read only when out's sign cannot tell.
    formula: dout * where(alpha < 0, where(x > 0, 1, alpha * exp(x)), where(out > 0, 1, out + alpha))

- op: celu
  kernel: CeluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.celu
  inputs: [x]
  attrs:
    alpha: {type: float, default: 1, samples: [0.3, 2, -0.5]}
  formula: where(x < 0, alpha * expm1(x / alpha), x)
  accuracy:
    scale: where(alpha < 0 and x < 0, abs(out * x / alpha), 0)
    reason: With a negative alpha, exp magnifies the rounding of x / alpha.
  grad:
    takes: [x]
    formula: where(x > 0, dout, dout * exp(x / alpha))
    differs:
      - where: x / alpha > 80
        reason: The CPU overflows in exp, and multiplies that by 0.

- op: selu
  kernel: SeluKernel
  header: selu_kernel.h
  api: paddle.nn.functional.selu
  inputs: [x]
  attrs:
    scale: {type: float, default: 1.0507009873554805, samples: [1.5]}
    alpha: {type: float, default: 1.6732632423543772, samples: [0.5]}
  formula: scale * where(x > 0, x, alpha * expm1(x))
  grad: {takes: [out], formula: "dout * where(out <= 0, out + alpha * scale, scale)"}

- op: gelu
  kernel: GeluKernel
  header: gelu_kernel.h
  api: paddle.nn.functional.gelu
  inputs: [x]
  attrs:
    approximate: {type: bool, default: false}
  formula: |
    # (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its digits in the left tail.
    bounded = where(x < -20, -20, x)
    cubic = bounded * (1.5957691216057308 + 0.07135481627260025 * bounded**2)
    bounded * where(approximate, sigmoid(cubic), normal_cdf(x))
  accuracy:
    ulp: 8
    scale: where(approximate and x < -1, abs(out) * minimum(1.6 * -x - 0.072 * x**3, 100), 0)
    reason: The normal tail is a product of four rounded factors; exp magnifies the cubic's rounding.
  differs:
    - *minus_infinity
    - {where: x > 1.7e38, reason: The CPU overflows in 2 * x.}
  grad:
    takes: [x]
    formula: |
      # Stated, so that a shader computes only one form. gaussian bounds x in the same way.
      bounded = copysign(minimum(abs(x), 15), x)
      square = bounded * bounded
      cubic = bounded * (1.5957691216057308 + 0.07135481627260025 * square)
      steepness = bounded * (1.5957691216057308 + 0.21406444881780073 * square)
      rough = sigmoid(cubic) * (1 + steepness * sigmoid(-cubic))
      dout * where(approximate, rough, normal_cdf(x) + 0.3989422804014327 * bounded * gaussian(x))
    differs:
      - where: abs(x) > 1e19
        reason: The CPU multiplies an infinite power of x by 0.
      - where: approximate and 2 < abs(x) < 6
        reason: The cubic magnifies the error of the CPU's tanh in 1 - tanh**2.

- op: swiglu
  kernel: SwiGLUKernel
  # No header: swiglu_kernel.h does not only declare the function, but defines it for the CPU.
  api: paddle._C_ops.swiglu
  inputs: [x, y: {optional: true}]
  formula: |
    # Without y, the last axis of x holds the gate and then the value.
    width = shape(x)[-1]
    gate = x if given(y) else slice(x, -1, 0, width // 2)
    value = y if given(y) else slice(x, -1, width // 2, width)
    gate * sigmoid(gate) * value
  shapes: x = y = [*rows, 2 * n]
  grad: {}

- op: lgamma
  kernel: LgammaKernel
  header: lgamma_kernel.h
  api: paddle.lgamma
  inputs: [x]
  formula: |
    a = abs(x)
    # Each zero, at 1 and at 2, is a factor of its own.
    t = where(a < 0.5, x, a - 1)
    near_one = t * polynomial(t, -0.5772157, 0.82246727, -0.40068853, 0.27056554, -0.20720147,
      0.16978501, -0.14750543, 0.12509769, -0.08439959, 0.089466274, -0.17899178, 0.1444025)
    near_two = (a - 2) * polynomial(a - 2, 0.42278433, 0.322467, -0.06735226, 0.020581635,
      -0.007384607, 0.0028831451, -0.001198309, 0.0005409211, -0.00022847229, 5.380284e-05)
    from_three = polynomial(a - 4, 1.7917595, 1.2561176, 0.14191163, -0.013339197, 0.0018685057,
      -0.00031354444, 5.9172216e-05, -1.1380019e-05, 1.7020775e-06, -1.260419e-07)
    correction = polynomial(1 / (a * a), 1 / 12, -1 / 360, 1 / 1260) / a
    stirling = (a - 0.5) * (log(a) - 1) + (0.4189385332 + correction)
    of_size = where(a < 1.5, near_one, where(a < 3, near_two, where(a < 7, from_three, stirling)))
    reflected = -log(abs(sin(pi * (x - rint(x)))) * a / pi) - of_size
    finite = where(a < 0.5, near_one - log(a), where(x < 0, reflected, of_size))
    where(isinf(x) or (x <= 0 and x == rint(x)), inf, finite)
  exact: lgamma(x)
  accuracy:
    scale: where(x <= -0.5, 1 + abs(lgamma(-x)) + abs(out), 0)
    reason: Below -0.5 it is a difference of two logarithms, which cancel at each of its zeros.
  grad:
    takes: [x]
    formula: |
      # The series needs a large argument, so six steps are taken off it again.
      a = where(x < 0, 1 - x, x)
      b = a + 6
      series = log(b) - 0.5 / b - polynomial(1 / (b * b), 0, 1 / 12, -1 / 120, 1 / 252)
      steps = 1 / (a + 5) + 1 / (a + 4) + 1 / (a + 3) + 1 / (a + 2) + 1 / (a + 1) + 1 / a
      turn = pi * (x - rint(x))
      reflection = where(x == rint(x), nan, pi * cos(turn) / sin(turn))
      dout * (series - steps - where(x < 0, reflection, 0))
