# yaml-language-server: $schema=schema.json
# Ops that write into a copy of a tensor: at a slice, or at given indices.

- op: set_value
  kernel: SetValueKernel
  header: set_value_kernel.h
  api: paddle._C_ops.set_value
  inputs: [x]
  attrs:
    starts: &sizes {type: IntArray, default: []}
    ends: *sizes
    steps: *sizes
    axes: &integers {type: vector<int64_t>, default: []}
    decrease_axes: *integers
    none_axes: *integers
    value_shape: {type: vector<int64_t>, default: [1]}
    values: {type: vector<Scalar>, default: [2.5], samples: [[-3]]}
  dtypes: &any [float, int, small_int, bool]
  # Paddle's Python never passes a negative axis, and the CPU kernel misreads one.
  declines: &negative_axes has_negative(axes + decrease_axes + none_axes)
  formula: |
    value = reshape(tensor_of(values, dtype(x)), value_shape)
    part = shape(strided_slice(x, axes, starts, ends, steps))
    fitted = reshape(value, assigned_shape(part, value_shape, decrease_axes, none_axes))
    set_slice(x, fitted, axes, starts, ends, steps)
  shapes:
    - |
      x = [a, *rest, b]
      axes = [0, len(rest) + 1]
      starts = [1, -1]
      ends = [999999999, -b - 1]
      steps = [2, -1]
    - |
      x = [a + 1, b]
      axes = decrease_axes = [0]
      starts = [a // 2]
      ends = [a // 2 + 1]
      steps = none_axes = [1]
  match: bits
  grad:
    name: set_value_with_scalar_grad
    kernel: SetValueWithScalarGradKernel
    takes: []
    attrs: [starts, ends, steps, axes, decrease_axes, none_axes]

- op: set_value_with_tensor
  kernel: SetTensorValueKernel
  header: set_value_kernel.h
  api: paddle._C_ops.set_value_with_tensor
  inputs: [x, value]
  attrs:
    starts: *sizes
    ends: *sizes
    steps: *sizes
    axes: *integers
    decrease_axes: *integers
    none_axes: *integers
  dtypes: *any
  declines: *negative_axes
  formula: |
    part = shape(strided_slice(x, axes, starts, ends, steps))
    fitted = reshape(value, assigned_shape(part, shape(value), decrease_axes, none_axes))
    set_slice(x, fitted, axes, starts, ends, steps)
  shapes:
    # x[1::2, ..., ::-1] = value
    - |
      x = [2 * a, *rest, b]
      value = [a, *rest, b]
      axes = [0, len(rest) + 1]
      starts = [1, -1]
      ends = [999999999, -b - 1]
      steps = [2, -1]
    # x[:, i] = value, which broadcasts
    - |
      x = [a, 3, b]
      value = [a, 1]
      axes = decrease_axes = starts = steps = [1]
      ends = [2]
    # x[:] = value
    - x = value = [a, *rest]
  match: bits
  grad: {name: set_value_grad, kernel: SetValueGradKernel, takes: []}

# The next two are x[i, j] = value with tensors as indices, in eager mode.
- op: index_elementwise_put
  kernel: IndexElementwisePutKernel
  header: index_elementwise_put_kernel.h
  api: paddle._C_ops.index_elementwise_put
  inputs: [x, index: &indices {list: true, dtype: int64, below: "index_dims[:tensor_count(index)]"}]
  attrs:
    value: {type: Scalar, default: 2.5}
    input_dims: *integers
    input_strides: *integers
    index_dims: *integers
    index_strides: &steps {type: vector<int64_t>, default: [], in_bytes: true}
    slice_offset: &offset {type: int64_t, default: 0, in_bytes: true}
  dtypes: *any
  formula: &put |
    at = strided_indexing(shape(x), bit_width(x), input_dims, input_strides, index_dims, index_strides, slice_offset)
    scatter_at(x, coordinates(index), value, at, "set")
  shapes: &views
    # x[1:, i] = value
    - |
      x = [a + 1, n, b]
      index = several([m], 1)
      input_dims = [a, m, b]
      input_strides = [n * b, 0, 1]
      index_dims = [n, -1, 1, m, 1]
      index_strides = [b]
      slice_offset = n * b
    # x[i, :, j] = value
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
    attrs: [input_dims, input_strides, index_dims, index_strides, slice_offset]

- op: index_elementwise_put_with_tensor
  kernel: IndexElementwisePutWithTensorKernel
  api: paddle._C_ops.index_elementwise_put_with_tensor
  inputs: [x, index: *indices, value]
  attrs:
    input_dims: *integers
    input_strides: *integers
    index_dims: *integers
    index_strides: *steps
    slice_offset: *offset
  dtypes: *any
  formula: *put
  shapes:
    - |
      x = [a + 1, n, b]
      index = several([m], 1)
      input_dims = value = [a, m, b]
      input_strides = [n * b, 0, 1]
      index_dims = [n, -1, 1, m, 1]
      index_strides = [b]
      slice_offset = n * b
    - |
      x = [n, a, k]
      index = several([m], 2)
      value = [a]
      input_dims = [m, a]
      input_strides = [0, k]
      index_dims = [n, k, -1, m, 1]
      index_strides = [a * k, 1]
      slice_offset = 0
  match: bits
  grad:
    takes: [x, index, value]
    differs:
      - where: "True"
        of: [value]
        reason: The CPU's gradient takes every dtype for 4 bytes wide, and may give an overwritten value the gradient of the one that was kept.

- op: index_put
  kernel: IndexPutKernel
  header: index_put_kernel.h
  api: paddle.index_put
  inputs: [x, indices: {list: true, below: "shape(x)[:tensor_count(indices)]"}, value]
  attrs:
    accumulate: {type: bool, default: false}
  dtypes: *any
  formula: scatter_nd(x, coordinates(indices), value, 0, "add" if accumulate else "set")
  shapes:
    - |
      x = [n, *rest]
      indices = several([m], 1)
      value = [m, *rest]
    - |
      x = [n, k, *rest]
      indices = several([m, 2], 2)
      value = [1, *rest]
  grad:
    takes: [x, indices, value]
    formula:
      value: sum_to(take_nd(dout, coordinates(indices), 0), shape(value))
    convention:
      - where: |
          writes = scatter_nd(zeros(shape(x), int64), coordinates(indices), 1, 0, "add")
          not accumulate and reduce_any(writes > 1, axes(x), keep=False)
        of: [value]
        reason: &each_gets_it Paddle gives the gradient to every value of equal indices, though only the last is kept.

- op: put_along_axis
  kernel: PutAlongAxisKernel
  header: put_along_axis_kernel.h
  api: paddle._C_ops.put_along_axis
  inputs: [x, index: {below: "shape(x)[axis]"}, value]
  attrs:
    axis: {type: int, default: 0, axis_of: x}
    reduce: {type: string, default: assign, choices: [assign, add, mul, multiply, mean, amax, amin]}
    include_self: {type: bool, default: true}
  dtypes: [float, int]
  # paddle.put_along_axis never passes a negative axis, and the CPU kernel misreads one.
  declines: axis < 0 or shape(value) != shape(index)
  formula: |
    extreme = "max" if reduce == "amax" else "min"
    is_product = reduce == "mul" or reduce == "multiply"
    combined = "add" if reduce == "add" else "mul" if is_product else "mean" if reduce == "mean" else extreme
    scatter_along(x, index, value, axis, "set" if reduce == "assign" else combined, include_self)
  shapes:
    - |
      x = [n, *rest]
      d = axis % len(x)
      index = value = [*x[:d], m, *x[d + 1 :]]
    - |
      x = [n + 1, *rest, k + 2]
      index = value = [n, *rest, k]
  grad:
    takes: [x, index, value, out]
    differs:
      - where: reduce_any(index < 0, axes(index), keep=False)
        reason: The CPU's gradient does not count a negative index from the end, and writes outside x.
      - where: (reduce == "mul" or reduce == "multiply") and reduce_any(out == 0, axes(x), keep=False)
        reason: The CPU divides the product by a factor, which gives NaN at a zero.
      - where: (reduce == "amax" or reduce == "amin") and not include_self
        reason: The CPU counts the old value among the ties, though it took no part.

- op: index_add
  kernel: IndexAddKernel
  header: index_add_kernel.h
  api: paddle._C_ops.index_add
  inputs: [x, index: {below: "shape(x)[axis]"}, add_value]
  attrs:
    axis: {type: int, default: 0, axis_of: x}
  dtypes: [float, int]
  formula: scatter(x, index, add_value, axis, "add", value_error=True)
  shapes: |
    x = [n, *rest]
    d = axis % len(x)
    index = [m]
    add_value = [*x[:d], m, *x[d + 1 :]]
  grad: {takes: [index, add_value]}

- op: scatter
  kernel: ScatterKernel
  header: scatter_kernel.h
  api: paddle._C_ops.scatter
  inputs: [x, index: {below: "shape(x)[0]"}, updates]
  attrs:
    overwrite: {type: bool, default: true}
  dtypes: [float, int]
  formula: |
    # Paddle takes a column for a list.
    rows = squeeze(index, 1) if len(shape(index)) == 2 else index
    values = reshape(updates, [*shape(rows), *shape(x)[1:]])
    scatter(x, rows, values, 0, "set" if overwrite else "add", include_self=False)
  shapes:
    - |
      x = [n, *rest]
      index = [m]
      updates = [m, *rest]
    - |
      x = [n, *rest]
      index = [m, 1]
      updates = [m, *rest]
    - |
      x = [n, *rest]
      index = []
      updates = [*rest]
  grad:
    takes: [index, updates]
    formula:
      updates: reshape(take(dout, reshape(index, [prod(shape(index))]), 0), shape(updates))
    convention:
      - where: |
          writes = scatter(zeros(shape(x)[:1], int64), index, 1, 0, "add")
          overwrite and reduce_any(writes > 1, 0, keep=False)
        of: [updates]
        reason: *each_gets_it

- op: scatter_nd_add
  kernel: ScatterNdAddKernel
  header: scatter_nd_add_kernel.h
  api: paddle.scatter_nd_add
  inputs: [x, index: {below: "shape(x)[:shape(index)[-1]]"}, updates]
  dtypes: [float, int, uint8]
  formula: scatter_nd(x, index, updates, 0, "add")
  shapes: |
    x = [n, *outer, *inner]
    index = [*places, 1 + len(outer)]
    updates = [*places, *inner]
  grad: {takes: [index, updates]}
