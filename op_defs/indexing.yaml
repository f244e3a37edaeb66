# yaml-language-server: $schema=schema.json
# Ops that read a tensor at given indices.

- op: gather
  kernel: GatherKernel
  header: gather_kernel.h
  api: paddle.gather
  inputs: [x, index: {below: "shape(x)[axis]"}]
  attrs:
    axis: {type: Scalar, default: 0, axis_of: x}
  dtypes: [float, int, small_int, bool]
  formula: |
    # Paddle takes a column for a list.
    take(x, squeeze(index, 1) if len(shape(index)) == 2 else index, axis)
  shapes:
    - |
      x = [n, *rest]
      index = [m]
    - |
      x = [n, *rest]
      index = [m, 1]
    - |
      x = [n, *rest]
      index = []
  match: bits
  grad:
    takes: [x, index]
    differs:
      - where: len(shape(index)) == 0 and 0 < axis % len(shape(x)) < len(shape(x)) - 1
        reason: For an index of rank 0 along an inner axis, the CPU adds dout at the wrong offsets.

- op: gather_nd
  kernel: GatherNdKernel
  header: gather_nd_kernel.h
  api: paddle.gather_nd
  inputs: [x, index: {below: "shape(x)[:shape(index)[-1]]"}]
  dtypes: [float, int, small_int, bool]
  formula: take_nd(x, index, 0, value_error=True)
  shapes: |
    x = [n, *outer, *inner]
    index = [*places, 1 + len(outer)]
  match: bits
  grad: {takes: [x, index]}

- op: index_select
  kernel: IndexSelectKernel
  header: index_select_kernel.h
  api: paddle.index_select
  inputs: [x, index: {below: "shape(x)[dim]"}]
  attrs:
    dim: {type: int, default: 0, axis_of: x}
  dtypes: [float, int, bool]
  formula: take(x, reshape(index, [-1]), dim, value_error=True)
  shapes: |
    x = [n, *rest]
    index = [m]
  match: bits
  grad:
    takes: [x, index]
    differs:
      - where: reduce_any(index < 0, axes(index), keep=False)
        reason: The CPU drops the gradient of an index that counts from the end.

- op: embedding
  kernel: EmbeddingKernel
  header: embedding_kernel.h
  api: paddle.nn.functional.embedding
  inputs: [ids: {below: "shape(weight)[0]"}, weight]
  attrs:
    padding_idx: {type: int64_t, default: -1, samples: [1], fixed: true}
  # The CPU takes an id outside the table, if it is the padding.
  declines: padding_idx < -1 or padding_idx >= shape(weight)[0]
  formula: |
    rows = take(weight, ids, 0, wraps=False, value_error=True)
    rows if padding_idx == -1 else where(unsqueeze(ids == padding_idx, -1), 0, rows)
  shapes: |
    ids = [m, *places]
    weight = [n, width]
  match: bits
  grad: {takes: [ids, weight]}

- op: take_along_axis
  kernel: TakeAlongAxisKernel
  header: take_along_axis_kernel.h
  api: paddle._C_ops.take_along_axis
  inputs: [x, index: {below: "shape(x)[axis]"}]
  attrs:
    axis: {type: int, default: 0, axis_of: x}
  dtypes: [float, int, int16, uint8]
  # paddle.take_along_axis never passes a negative axis, and the CPU kernel misreads one.
  declines: axis < 0
  formula: take_along(x, index, axis)
  shapes:
    - |
      x = [n, *rest]
      d = axis % len(x)
      index = [*x[:d], m, *x[d + 1 :]]
    - |
      x = [n + 1, *rest, k + 2]
      index = [n, *rest, k]
  match: bits
  grad: {takes: [x, index]}

- op: index_sample
  kernel: IndexSampleKernel
  header: index_sample_kernel.h
  api: paddle.index_sample
  inputs: [x, index: {below: "shape(x)[1]"}]
  dtypes: [float, int]
  formula: take_along(x, index, 1, wraps=False, value_error=True)
  shapes: |
    x = [rows, n]
    index = [rows, m]
  match: bits
  grad: {takes: [x, index]}

# This is x[i, j] with tensors as indices, in eager mode.
- op: index_elementwise_get
  kernel: IndexElementwiseGetKernel
  header: index_elementwise_get_kernel.h
  api: paddle._C_ops.index_elementwise_get
  inputs: [x, index: {list: true, dtype: int64, below: "index_dims[:tensor_count(index)]"}]
  attrs:
    input_dims: &integers {type: vector<int64_t>, default: []}
    input_strides: *integers
    index_dims: *integers
    index_strides: {type: vector<int64_t>, default: [], in_bytes: true}
    slice_offset: {type: int64_t, default: 0, in_bytes: true}
    accumulate: {type: bool, default: true}
    is_combined: {type: bool, default: false}
  dtypes: [float, int, small_int, bool]
  formula: |
    at = strided_indexing(shape(x), bit_width(x), input_dims, input_strides, index_dims, index_strides, slice_offset)
    take_at(x, coordinates(index), at)
  shapes:
    # x[1:, i]
    - |
      x = [a + 1, n, b]
      index = several([m], 1)
      input_dims = [a, m, b]
      input_strides = [n * b, 0, 1]
      index_dims = [n, -1, 1, m, 1]
      index_strides = [b]
      slice_offset = n * b
    # x[i, :, j]
    - |
      x = [n, a, k]
      index = several([m], 2)
      input_dims = [m, a]
      input_strides = [0, k]
      index_dims = [n, k, -1, m, 1]
      index_strides = [a * k, 1]
      slice_offset = 0
  match: bits
  grad:
    takes: [x, index]
    differs:
      - where: not accumulate
        reason: The CPU then keeps only the last of equal indices. Paddle asks for that only after a mask, which has none.

- op: one_hot
  kernel: OneHotKernel
  header: one_hot_kernel.h
  api: paddle.nn.functional.one_hot
  inputs: [x: {range: [0, 3]}]
  attrs:
    num_classes: {type: Scalar, default: 4}
  dtypes: [int]
  # With -1, the largest value decides the shape.
  declines: num_classes < 0
  formula: |
    blank = zeros([*shape(x), num_classes], float32)
    scatter_along(blank, unsqueeze(x, -1), 1, -1, "set", wraps=False, value_error=True)
  shapes: |
    x = [*dims]
    num_classes = 4 + n
  match: bits
