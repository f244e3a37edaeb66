# yaml-language-server: $schema=schema.json
# Ops that put each row in order.

- op: argsort
  kernel: ArgsortKernel
  header: argsort_kernel.h
  api: paddle._C_ops.argsort
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
    descending: {type: bool, default: false}
    stable: {type: bool, default: false}
  outputs: [out, indices: {dtype: int64}]
  dtypes: [float, int, int16, uint8]
  formula: |
    out = sorted_values(x, axis, count(x, axis), descending)
    indices = sorted_indices(x, axis, count(x, axis), descending)
  match: value
  unspecified:
    # Equal elements keep their order both ways, so only a row with ties is not reversed.
    - where: |
        up = sorted_indices(x, axis, count(x, axis))
        down = sorted_indices(x, axis, count(x, axis), True)
        not stable and reduce_any(up != flip(down, axis), axis)
      dtypes: &sortable [float, int, int16, uint8]
      reason: &unstable The CPU leaves equal elements in any order. Ours keep theirs.
  grad:
    takes: [indices, x]
    formula: &to_their_places scatter_along(zeros(shape(x), dtype(dout)), indices, dout, axis, "set")
    differs: &where_tied
      - where: &has_ties |
          up = sorted_indices(x, axis, count(x, axis))
          down = sorted_indices(x, axis, count(x, axis), True)
          reduce_any(up != flip(down, axis), axis)
        reason: *unstable

- op: topk
  kernel: TopkKernel
  header: top_k_kernel.h
  api: paddle._C_ops.topk
  inputs: [x]
  attrs:
    k: {type: Scalar, default: 1}
    axis: {type: int, default: -1, axis_of: x}
    largest: {type: bool, default: true}
    sorted: {type: bool, default: true}
  outputs: [out, indices: {dtype: int64}]
  dtypes: [float, int]
  # The CPU then returns its k elements in any order.
  declines: not sorted
  formula: |
    out = sorted_values(x, axis, k, largest)
    indices = sorted_indices(x, axis, k, largest)
  shapes:
    - |
      x = [n, *rest]
      k = (x[axis] + 1) // 2
    - |
      x = [*dims]
      k = 1
  match: value
  unspecified:
    - where: *has_ties
      dtypes: *sortable
      reason: *unstable
  grad:
    takes: [x, indices]
    formula: *to_their_places
    differs: *where_tied

- op: kthvalue
  kernel: KthvalueKernel
  header: kthvalue_kernel.h
  api: paddle.kthvalue
  inputs: [x]
  attrs:
    k: {type: int64_t, default: 1}
    axis: {type: int, default: -1, axis_of: x}
    keepdim: {type: bool, default: false}
  outputs: [out, indices: {dtype: int64}]
  dtypes: [float, int]
  declines: len(shape(x)) == 0 or prod(shape(x)) == 0
  requires: k > 0
  formula: |
    index = strided_slice(sorted_indices(x, axis, k), [axis], [-1], [k], [])
    value = take_along(x, index, axis)
    out = value if keepdim else squeeze(value, axis)
    indices = index if keepdim else squeeze(index, axis)
  shapes: |
    x = [n, *rest]
    k = (x[axis] + 1) // 2
  match: value
  unspecified:
    - where: |
        up = sorted_indices(x, axis, count(x, axis))
        down = sorted_indices(x, axis, count(x, axis), True)
        reduce_any(up != flip(down, axis), axis, keep=keepdim)
      dtypes: *sortable
      reason: *unstable
  grad: {takes: [x, indices], differs: *where_tied}
