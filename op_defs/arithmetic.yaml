# yaml-language-server: $schema=schema.json
# Arithmetic on two broadcast tensors.

- op: add
  kernel: AddKernel
  header: elementwise_add_kernel.h
  api: paddle.add
  inputs: [x, y]
  dtypes: [float, int, small_int, bool, complex64]
  formula: x + y
  match: value
  grad: {takes: [x, y], legacy_axis: true}

- op: subtract
  kernel: SubtractKernel
  header: elementwise_subtract_kernel.h
  api: paddle.subtract
  inputs: [x, y]
  dtypes: [float, int, int16, complex64]
  formula: x - y
  match: value
  grad: {takes: [x, y], legacy_axis: true}

- op: multiply
  kernel: MultiplyKernel
  header: elementwise_multiply_kernel.h
  api: paddle.multiply
  inputs: [x, y]
  dtypes: [float, int, bool, complex64]
  formula: x * y
  match: value
  grad: {takes: [x, y], legacy_axis: true}

- op: divide
  kernel: DivideKernel
  header: elementwise_divide_kernel.h
  api: paddle.divide
  inputs: [x, y]
  dtypes: [float, int, small_int, bool, complex64]
  formula: x / y
  differs: &parts_overflow
    - where: 2.4e38 < abs(x) < inf or 2.4e38 < abs(y) < inf
      dtypes: [complex64]
      reason: The CPU overflows as it adds a number's two parts.
  undefined: &overflow
    - {where: x == -2**31 and y == -1, dtypes: [int32], reason: The quotient overflows.}
    - {where: x == -2**63 and y == -1, dtypes: [int64], reason: The quotient overflows.}
  grad:
    takes: [x, y, out]
    legacy_axis: true
    # Each in the CPU's order, so that both overflow for the same inputs.
    formula: {y: -dout * out / y}
    complex_formula: {y: -dout * conj(out / y)}
    differs: *parts_overflow

- op: floor_divide
  kernel: FloorDivideKernel
  header: elementwise_kernel.h
  api: paddle.floor_divide
  inputs: [x, y]
  dtypes: [float, int, small_int]
  formula: x // y
  match: value
  undefined: *overflow

- op: remainder
  kernel: RemainderKernel
  header: elementwise_kernel.h
  api: paddle.remainder
  inputs: [x, y]
  dtypes: [float, int]
  formula: x % y
  match: bits
  undefined: *overflow
  grad:
    takes: [x, y]
    differs:
      - where: not abs(x / y - rint(x / y)) > maximum(2**-23 * abs(x / y), 1e-37)
        reason: The CPU floors the rounded quotient, which may be the wrong whole number.

- op: maximum
  kernel: MaximumKernel
  header: elementwise_kernel.h
  api: paddle.maximum
  inputs: [x, y]
  dtypes: [float, int]
  formula: maximum(x, y)
  match: value
  grad:
    # As on the CPU, neither input gets any where one is NaN.
    formula:
      x: where(x == y, dout / 2, where(x > y, dout, 0))
      y: where(x == y, dout / 2, where(y > x, dout, 0))

- op: minimum
  kernel: MinimumKernel
  header: elementwise_kernel.h
  api: paddle.minimum
  inputs: [x, y]
  dtypes: [float, int]
  formula: minimum(x, y)
  match: value
  grad:
    # As on the CPU, neither input gets any where one is NaN.
    formula:
      x: where(x == y, dout / 2, where(x < y, dout, 0))
      y: where(x == y, dout / 2, where(y < x, dout, 0))

- op: fmax
  kernel: FMaxKernel
  header: elementwise_kernel.h
  api: paddle.fmax
  inputs: [x, y]
  dtypes: [float, int]
  formula: fmax(x, y)
  match: value
  differs: &through_floats
    - {where: abs(out) > 2**24, dtypes: [int32], reason: The CPU rounds through float32.}
    - {where: abs(out) >= 2**53, dtypes: [int64], reason: The CPU rounds through float64.}
  grad: {kernel: ElementwiseFMaxGradKernel, takes: [x, y]}

- op: fmin
  kernel: FMinKernel
  header: elementwise_kernel.h
  api: paddle.fmin
  inputs: [x, y]
  dtypes: [float, int]
  formula: fmin(x, y)
  match: value
  differs: *through_floats
  grad: {kernel: ElementwiseFMinGradKernel, takes: [x, y]}

- op: heaviside
  kernel: HeavisideKernel
  header: elementwise_kernel.h
  api: paddle.heaviside
  inputs: [x, y]
  dtypes: [float, int]
  formula: where(x == 0, y, where(x > 0, 1, 0))
  note: As on the CPU, a NaN x gives 0.
  match: value
  grad: {takes: [x, y]}

- op: scale
  kernel: ScaleKernel
  header: scale_kernel.h
  api: paddle.scale
  inputs: [x]
  attrs:
    scale: {type: Scalar, default: 1, samples: [-2.5, 3]}
    bias: {type: Scalar, default: 0, samples: [0.75, 2]}
    bias_after_scale: {type: bool, default: true}
  dtypes: [float, int, small_int, bool]
  formula: where(bias_after_scale, scale * x + bias, scale * (x + bias))
  accuracy:
    scale: where(bias_after_scale, abs(bias), 0)
    reason: The product and the bias can cancel.

- op: div_scale
  kernel: DivScaleKernel
  header: scale_kernel.h
  api: paddle._C_ops.div_scale
  inputs: [x]
  attrs:
    scale: {type: Scalar, default: 2, samples: [3, 200000]}
  formula: x / scale

- op: lerp
  kernel: LerpKernel
  header: lerp_kernel.h
  api: paddle.lerp
  inputs: [x, y, weight]
  formula: |
    plain = x + weight * (y - x)
    # At half the size, a step overflows only if the result does.
    half = 0.5 * x + weight * (0.5 * y - 0.5 * x)
    where(isfinite(plain) or isinf(weight), plain, 2 * half)
  exact: x + weight * (y - x)
  # Paddle stops at rank 6.
  shapes: x = y = weight = [*batch] if len(batch) <= 6 else []
  accuracy:
    scale: abs(x) + abs(weight * (y - x))
    harsh_ulp: 4
    reason: The two terms can cancel, and then a fused multiply-add gives another result than the CPU.
  grad:
    takes: [x, y, weight, out]
    of: [x, y]
    formula: {x: dout * (1 - weight), y: dout * weight}

# Exported models call these two, for a bias or a scale along the channels.
- op: add_raw
  kernel: AddRawKernel
  header: legacy/elementwise_add_kernel.h
  inputs: [x, y]
  attrs: &from_axis
    axis: {type: int, default: -1}
  dtypes: [float, int]
  formula: aligned(x, y, axis) + aligned(y, x, axis)
  shapes: &aligned_shapes
    - |
      x = [*outer, c, *inner]
      y = [c]
      axis = len(outer)
    - |
      x = [c]
      y = [*outer, c, *inner]
      axis = len(outer)
    - |
      x = y = [*batch]
      axis = -1

- op: multiply_raw
  kernel: MultiplyRawKernel
  header: legacy/elementwise_multiply_kernel.h
  inputs: [x, y]
  attrs: *from_axis
  dtypes: [float, int]
  formula: aligned(x, y, axis) * aligned(y, x, axis)
  shapes: *aligned_shapes
