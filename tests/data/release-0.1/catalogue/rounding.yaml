# yaml-language-server: $schema=schema.json
# Rounding, signs and neighbours. None of these may differ from the CPU in value.

- op: trunc
  kernel: TruncKernel
  header: trunc_kernel.h
  api: paddle.trunc
  inputs: [x]
  dtypes: [float, int]
  formula: trunc(x)
  match: bits
  differs:
    - {where: abs(x) >= 2**53, dtypes: [int64], reason: The CPU rounds through float64.}
  grad: {takes: []}

- op: floor
  kernel: FloorKernel
  header: activation_kernel.h
  api: paddle.floor
  inputs: [x]
  dtypes: [float, int, small_int]
  formula: floor(x)
  match: bits
  grad: {takes: []}

- op: ceil
  kernel: CeilKernel
  header: activation_kernel.h
  api: paddle.ceil
  inputs: [x]
  dtypes: [float, int, small_int]
  formula: ceil(x)
  match: bits
  grad: {takes: []}

- op: abs
  kernel: AbsKernel
  header: abs_kernel.h
  api: paddle.abs
  inputs: [x]
  dtypes: [float, int]
  formula: abs(x)
  match: bits
  grad:
    takes: [x]
    differs:
      - &infinite {where: isinf(x), reason: The CPU divides infinity by infinity.}

- op: sign
  kernel: SignKernel
  header: sign_kernel.h
  api: paddle.sign
  inputs: [x]
  dtypes: [float, int, small_int]
  formula: sign(x)
  match: value

# Paddle's headers do not declare the forward kernel.
- op: rint
  kernel: RintKernel
  api: paddle._C_ops.rint
  inputs: [x]
  dtypes: [float, int]
  formula: rint(x)
  match: bits
  grad: {header: activation_grad_kernel.h, takes: []}

- op: round
  kernel: RoundKernel
  header: activation_kernel.h
  api: paddle.round
  inputs: [x]
  attrs:
    decimals: {type: int, default: 0, samples: [1, 3, -1, -2]}
  dtypes: [float, int]
  formula: round_to(x, decimals)
  match: value
  differs:
    - {where: abs(x) * 10**decimals > 3.4e38, reason: The CPU overflows in x * 10**decimals.}
  grad: {takes: [], attrs: []}

# No Python function reaches this kernel: paddle.negative calls scale.
- op: negative
  kernel: NegativeKernel
  header: activation_kernel.h
  inputs: [x]
  dtypes: [float, int, int16]
  formula: -x
  match: value

- op: copysign
  kernel: CopySignKernel
  header: elementwise_kernel.h
  api: paddle.copysign
  inputs: [x, y]
  dtypes: [float, int, bool]
  formula: copysign(x, y)
  match: bits
  differs:
    - {where: abs(x) >= 2**53, dtypes: [int64], reason: The CPU rounds through float64.}
  undefined:
    - {where: x == -2**31 and y >= 0, dtypes: [int32], reason: The result overflows.}
    - {where: x == -2**63 and y >= 0, dtypes: [int64], reason: The result overflows.}
  grad:
    takes: [x, y]
    differs:
      - *infinite

- op: nextafter
  kernel: NextafterKernel
  header: elementwise_kernel.h
  api: paddle.nextafter
  inputs: [x, y]
  formula: nextafter(x, y)
  match: bits
