# yaml-language-server: $schema=schema.json
# Selection, conversion and the parts of a complex number.

- op: where
  kernel: WhereKernel
  header: where_kernel.h
  api: paddle.where
  inputs: [condition: bool, x, y]
  dtypes: [float, int, bool]
  formula: where(condition, x, y)
  match: value
  grad: {takes: [condition, x, y]}

- op: masked_fill
  kernel: MaskedFillKernel
  header: masked_fill_kernel.h
  api: paddle.masked_fill
  inputs: [x, mask: bool, value]
  dtypes: [float, int, small_int, bool]
  formula: where(mask, value, x)
  shapes:
    - x = mask = value = [*dims]
    - |
      x = mask = [*batch]
      value = []
  match: value
  grad:
    differs:
      - where: "True"
        of: [value]
        reason: The CPU's gradient for value is 0 or is left unwritten.

- op: clip
  kernel: ClipKernel
  header: clip_kernel.h
  api: paddle.clip
  inputs: [x]
  attrs:
    min: {type: Scalar, default: -1, samples: [-3.5, 1, 4]}
    max: {type: Scalar, default: 1, samples: [0, 2.5]}
  dtypes: [float, int]
  requires: min <= max
  formula: clamp(x, min, max)
  match: value
  grad:
    takes: [x]
    formula: where(min <= x <= max, dout, 0)

- op: cast
  kernel: CastKernel
  header: cast_kernel.h
  api: paddle.cast
  inputs: [x]
  attrs:
    out_dtype: {type: DataType, default: float16}
  dtypes: [float, int, small_int, bool]
  formula: x
  match: value
  differs:
    - where: 0 < abs(x) < 1e-12
      reason: The CPU's conversion to float16 turns some tiny values into subnormals, not 0.

- op: conj
  kernel: ConjKernel
  header: complex_kernel.h
  api: paddle.conj
  inputs: [x]
  dtypes: [float, int, complex64]
  formula: conj(x)
  match: value

- op: real
  kernel: RealKernel
  header: complex_kernel.h
  api: paddle.real
  inputs: [x]
  dtypes: [complex64]
  formula: real(x)
  match: value
  grad: {takes: []}

- op: imag
  kernel: ImagKernel
  header: complex_kernel.h
  api: paddle.imag
  inputs: [x]
  dtypes: [complex64]
  formula: imag(x)
  match: value
  grad: {takes: []}
