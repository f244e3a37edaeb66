# yaml-language-server: $schema=schema.json
# Activations made of straight pieces.

- op: relu
  kernel: ReluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.relu
  inputs: [x]
  formula: where(x > 0, x, 0)
  note: As on the CPU, NaN gives 0.
  match: value
  grad: {takes: [out], formula: "where(out > 0, dout, 0)"}

- op: relu6
  kernel: Relu6Kernel
  header: activation_kernel.h
  api: paddle.nn.functional.relu6
  inputs: [x]
  formula: clamp(x, 0, 6)
  match: value
  grad: {takes: [out], formula: "where(0 < out < 6, dout, 0)"}

- op: leaky_relu
  kernel: LeakyReluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.leaky_relu
  inputs: [x]
  attrs:
    alpha: {type: double, default: 0.01, samples: [0.25, 2, -0.5]}
  formula: where(x < 0, where(alpha == 0, 0, alpha * x), x)
  differs:
    - where: isinf(x) and alpha == 0
      reason: The CPU takes the larger of x and a NaN product, in place of the limit.
  grad:
    takes: [x]
    formula: where(x < 0, alpha * dout, where(x >= 0, dout, 0))

- op: thresholded_relu
  kernel: ThresholdedReluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.thresholded_relu
  inputs: [x]
  attrs:
    threshold: {type: float, default: 1, samples: [0, -2]}
    value: {type: float, default: 0, samples: [0.75]}
  formula: where(x <= threshold, value, x)
  match: value
  differs:
    - &minus_infinity {where: x == -inf, reason: The CPU multiplies infinity by 0 and returns NaN.}
  grad: {takes: [x], formula: "where(x > threshold, dout, 0)"}

- op: hardtanh
  kernel: HardTanhKernel
  header: activation_kernel.h
  api: paddle.nn.functional.hardtanh
  inputs: [x]
  attrs:
    t_min: {type: float, default: -1, samples: [-2, 4]}
    t_max: {type: float, default: 1, samples: [3]}
  formula: clamp(x, t_min, t_max)
  match: value
  grad: {takes: [x]}

- op: hardsigmoid
  kernel: HardSigmoidKernel
  header: activation_kernel.h
  api: paddle.nn.functional.hardsigmoid
  inputs: [x]
  attrs:
    slope: {type: float, default: 0.1666667, samples: [0.25, -2]}
    offset: {type: float, default: 0.5, samples: [0, 0.25]}
  formula: clamp(slope * x + offset, 0, 1)
  accuracy:
    scale: abs(offset)
    reason: By definition, the product and the offset cancel near the lower kink.
  grad: {takes: [out], formula: "where(0 < out < 1, dout * slope, 0)"}

- op: hardswish
  kernel: HardSwishKernel
  header: activation_kernel.h
  api: paddle.nn.functional.hardswish
  inputs: [x]
  # A product with 1/6 is several times as fast as a precise division by 6.
  formula: where(x >= 3, x, where(x <= -3, 0, x * (x + 3) * 0.16666666666666666))
  differs:
    - *minus_infinity
    - {where: x > 5.6e37, reason: The CPU overflows in 6 * x.}
  grad:
    takes: [x]
    formula: where(x >= 3, dout, where(x <= -3, 0, dout * ((x + 1.5) * 0.3333333333333333)))
    differs:
      - where: abs(x) > 1.7e38
        reason: The CPU overflows in 2 * x, and multiplies infinity by 0.
      - where: 2.999999 < x < 3
        reason: The CPU rounds x + 3 to 6, and takes the outer piece.

- op: hard_shrink
  kernel: HardShrinkKernel
  header: activation_kernel.h
  api: paddle.nn.functional.hardshrink
  inputs: [x]
  attrs:
    threshold: {type: float, default: 0.5, samples: [0, 2]}
  formula: where(abs(x) < threshold, 0, x)
  note: As on the CPU, the threshold itself is kept.
  match: value
  grad: {takes: [x], formula: "where(abs(x) >= threshold, dout, 0)"}

- op: softshrink
  kernel: SoftShrinkKernel
  header: activation_kernel.h
  api: paddle.nn.functional.softshrink
  inputs: [x]
  attrs:
    lambda: {type: float, default: 0.5, samples: [0, 2]}
  formula: |
    # With a negative lambda both pieces count in the middle, as on the CPU.
    where(x <= lambda, 0, x - lambda) + where(x >= -lambda, 0, x + lambda)
  differs:
    - {where: isinf(x), reason: The CPU multiplies infinity by 0 and returns NaN.}
  grad: {takes: [x], formula: "where(x > lambda, dout, 0) + where(x < -lambda, dout, 0)"}

- op: prelu
  kernel: PReluKernel
  header: prelu_kernel.h
  api: paddle._C_ops.prelu
  inputs: [x, alpha]
  attrs:
    # A layer with one slope passes its layout through as it is.
    data_format: {type: string, default: NCHW, choices: [NCHW, NHWC, NC, NCL, NLC, NCDHW, NDHWC]}
    mode: {type: string, default: channel, choices: [all, channel, element]}
  formula: |
    listed = reshape(alpha, [-1])
    by_channel = unsqueeze(listed, axes(x)[1:-1]) if data_format == "NCHW" else listed
    by_place = by_channel if mode == "channel" else reshape(alpha, shape(x)[1:])
    slope = reshape(alpha, []) if mode == "all" else by_place
    where(x > 0, x, slope * x)
  shapes: |
    image = [n, c, *rest] if data_format == "NCHW" else [n, *rest, c]
    x = [*rest] if mode == "all" else image
    alpha = [1] if mode == "all" else [c] if mode == "channel" else [1, *image[1:]]
  grad: {}
