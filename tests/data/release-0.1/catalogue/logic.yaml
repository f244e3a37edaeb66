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
