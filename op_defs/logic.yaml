# yaml-language-server: $schema=schema.json
# Comparisons, logic and bits.

- op: equal
  kernel: EqualKernel
  header: compare_kernel.h
  api: paddle.equal
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x == y
  differs: &tolerance
    - where: abs(x - y) < 1e-15
      reason: The CPU calls floats equal when they are within 1e-15.

- op: not_equal
  kernel: NotEqualKernel
  header: compare_kernel.h
  api: paddle.not_equal
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x != y
  differs: *tolerance

- op: less_than
  kernel: LessThanKernel
  header: compare_kernel.h
  api: paddle.less_than
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x < y

- op: less_equal
  kernel: LessEqualKernel
  header: compare_kernel.h
  api: paddle.less_equal
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x <= y

- op: greater_than
  kernel: GreaterThanKernel
  header: compare_kernel.h
  api: paddle.greater_than
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x > y

- op: greater_equal
  kernel: GreaterEqualKernel
  header: compare_kernel.h
  api: paddle.greater_equal
  inputs: [x, y]
  dtypes: [float, int, small_int, bool]
  formula: x >= y

- op: logical_and
  kernel: LogicalAndKernel
  header: logical_kernel.h
  api: paddle.logical_and
  inputs: [x, y]
  dtypes: [float, int, int8, int16, bool]
  formula: x != 0 and y != 0

- op: logical_or
  kernel: LogicalOrKernel
  header: logical_kernel.h
  api: paddle.logical_or
  inputs: [x, y]
  dtypes: [float, int, int8, int16, bool]
  formula: x != 0 or y != 0

- op: logical_xor
  kernel: LogicalXorKernel
  header: logical_kernel.h
  api: paddle.logical_xor
  inputs: [x, y]
  dtypes: [float, int, int8, int16, bool]
  formula: (x != 0) != (y != 0)

- op: logical_not
  kernel: LogicalNotKernel
  header: logical_kernel.h
  api: paddle.logical_not
  inputs: [x]
  dtypes: [float, int, int8, int16, bool]
  formula: x == 0

- op: isnan
  kernel: IsnanKernel
  header: isfinite_kernel.h
  api: paddle.isnan
  inputs: [x]
  dtypes: [float, int]
  formula: isnan(x)

- op: isinf
  kernel: IsinfKernel
  header: isfinite_kernel.h
  api: paddle.isinf
  inputs: [x]
  dtypes: [float, int, small_int]
  formula: isinf(x)

- op: isfinite
  kernel: IsfiniteKernel
  header: isfinite_kernel.h
  api: paddle.isfinite
  inputs: [x]
  dtypes: [float, int]
  formula: isfinite(x)

- op: bitwise_and
  kernel: BitwiseAndKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_and
  inputs: [x, y]
  dtypes: [int, small_int, bool]
  formula: bitwise_and(x, y)

- op: bitwise_or
  kernel: BitwiseOrKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_or
  inputs: [x, y]
  dtypes: [int, small_int, bool]
  formula: bitwise_or(x, y)

- op: bitwise_xor
  kernel: BitwiseXorKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_xor
  inputs: [x, y]
  dtypes: [int, small_int, bool]
  formula: bitwise_xor(x, y)

- op: bitwise_not
  kernel: BitwiseNotKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_not
  inputs: [x]
  dtypes: [int, small_int, bool]
  formula: bitwise_not(x)

- op: bitwise_left_shift
  kernel: BitwiseLeftShiftKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_left_shift
  inputs: [x, y]
  attrs: &shifting
    is_arithmetic: {type: bool, default: true}
  dtypes: [int, small_int]
  formula: |
    fits = 0 <= y < bit_width(x)
    where(fits, shift_left(x, where(fits, y, 0)), 0)

- op: bitwise_right_shift
  kernel: BitwiseRightShiftKernel
  header: bitwise_kernel.h
  api: paddle.bitwise_right_shift
  inputs: [x, y]
  attrs: *shifting
  dtypes: [int, small_int]
  formula: |
    last = bit_width(x) - 1
    fits = 0 <= y <= last
    steps = where(fits, y, last)
    signed = where(fits or x < 0, shift_right(x, steps), 0)
    # A logical shift clears the bits that the sign has filled.
    filled = shift_left(shift_left(-1, last - steps), 1)
    signed if is_arithmetic else where(fits, bitwise_and(signed, bitwise_not(filled)), 0)

- op: isclose
  kernel: IscloseKernel
  header: isclose_kernel.h
  api: paddle.isclose
  inputs: [x, y]
  attrs:
    rtol: {type: Scalar, default: 1e-05}
    atol: {type: Scalar, default: 1e-08}
    equal_nan: {type: bool, default: false}
  formula: |
    # Halved, the distance of two huge numbers cannot overflow.
    part = where(abs(y) > 1, 0.5, 1)
    is_near = isfinite(x) and isfinite(y) and abs(part * x - part * y) <= part * atol + rtol * abs(part * y)
    x == y or is_near or (equal_nan and isnan(x) and isnan(y))
  differs:
    - where: isinf(y) or isinf(x) or abs(x - y) > 3.4e38
      reason: On the CPU an infinite tolerance takes in everything, so 0 is close to infinity.
    - where: abs(abs(x - y) - (atol + rtol * abs(y))) < 1e-6 * abs(x - y)
      reason: The CPU has the tolerance in float64, which tips a distance that equals it in float32.
    - where: x != y and abs(abs(x - y) - (atol + rtol * abs(y))) <= 1e-15
      reason: The CPU also takes a distance within 1e-15 of the tolerance for close.
  shapes: x = y = [*dims]
