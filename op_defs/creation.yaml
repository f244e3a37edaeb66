# yaml-language-server: $schema=schema.json
# Ops that make a tensor out of numbers.

- op: full
  kernel: FullKernel
  header: full_kernel.h
  api: paddle.full
  inputs: []
  attrs:
    shape: {type: IntArray, default: []}
    value: {type: Scalar, default: 1, samples: [100, 0.5]}
    dtype: {type: DataType, default: float32, picks_kernel: true}
  dtypes: [float, int, small_int, bool]
  formula: broadcast(value, shape)
  shapes: shape = [*dims]

- op: arange
  kernel: ArangeKernel
  header: arange_kernel.h
  inputs: []
  attrs:
    start: {type: Scalar, default: 0, samples: [3]}
    end: {type: Scalar, default: 40, samples: [1000]}
    step: {type: Scalar, default: 1, samples: [0.25, 7]}
  dtypes: [float, int]
  formula: start + step * iota(steps_between(start, end, step, dtype(start)))

- op: arange_tensor
  kernel: ArangeTensorKernel
  header: arange_kernel.h
  inputs: [start: {host: true}, end: {host: true}, step: {host: true}]
  dtypes: [float32, int]
  formula: |
    count = steps_between(start, end, step, dtype(start))
    reshape(start, []) + reshape(step, []) * iota(count)
  shapes: start = end = step = [1]

- op: full_like
  kernel: FullLikeKernel
  header: full_kernel.h
  api: paddle.full_like
  inputs: [x]
  attrs:
    value: {type: Scalar, default: 1, samples: [100, 0.5]}
    dtype: {type: DataType, default: float32, picks_kernel: true}
  dtypes: [float, int, small_int, bool]
  formula: broadcast(value, shape(x))
