# yaml-language-server: $schema=schema.json
# Reductions and running sums. As in Paddle, an empty list of axes means all of them.

- op: sum
  kernel: SumKernel
  header: reduce_sum_kernel.h
  api: paddle.sum
  inputs: [x]
  attrs:
    dims: &dims {type: IntArray, default: [], axes_of: x}
    out_dtype: {type: DataType, default: undefined}
    keep_dim: &flag {type: bool, default: false}
  dtypes: [float, int, small_int, bool]
  # For an empty input the CPU ignores out_dtype.
  declines: prod(shape(x)) == 0 and (out_dtype or sum_dtype(x)) != sum_dtype(x)
  formula: |
    terms = cast(x, out_dtype or sum_dtype(x))
    reduce_sum(terms, dims or axes(x), keep=keep_dim)
  grad:
    kernel: ReduceSumGradKernel
    takes: [x]
    attrs: [dims, keep_dim]
    extra: &extra {reduce_all: *flag}

- op: mean
  kernel: MeanKernel
  header: reduce_mean_kernel.h
  api: paddle.mean
  inputs: [x]
  attrs: &reducing {dims: *dims, keep_dim: *flag}
  dtypes: [float, int, bool]
  formula: |
    # As on the CPU, a mean of bools is true unless it is 0.
    terms = cast(x, float32 if dtype(x) == bool else sum_dtype(x))
    along = dims or axes(x)
    plain = cast(reduce_mean(terms, along, keep=keep_dim), dtype(x))
    # Where a sum of int64 would wrap, average in float32 as the CPU does.
    rough = reduce_mean(cast(x, float32), along, keep=keep_dim)
    wraps = abs(rough) * count(x, along) > 2**62
    where(wraps, cast(rough, dtype(x)), plain) if dtype(x) == int64 else plain
  differs:
    - where: reduce_sum(abs(cast(x, float32)), dims or axes(x), keep=keep_dim) > 2**24
      dtypes: [int]
      reason: The CPU averages integers in float32.
    - where: prod(shape(x)) == 0
      dtypes: [int, bool]
      reason: The CPU converts the NaN of an empty mean to an integer. We give 0.
  grad:
    kernel: ReduceMeanGradKernel
    takes: [x]
    extra: *extra
    formula: |
      along = dims or axes(x)
      broadcast(reshape(dout, shape(reduce_sum(x, along))) / count(x, along), shape(x))

- op: mean_all
  kernel: MeanAllKernel
  header: mean_all_kernel.h
  api: paddle._C_ops.mean_all
  inputs: [x]
  formula: reduce_mean(x, axes(x), keep=False)
  grad: {takes: [x]}

- op: max
  kernel: MaxKernel
  header: reduce_max_kernel.h
  api: paddle.max
  inputs: [x]
  attrs: *reducing
  dtypes: [float, int]
  formula: reduce_max(x, dims or axes(x), keep=keep_dim)
  grad:
    kernel: ReduceMaxGradKernel
    takes: [x, out]
    extra: *extra
    differs: &unwritten
      - where: len(shape(x)) > 4 and len(dims) > 1
        reason: Past rank 4, the CPU leaves the gradient over several axes unwritten.

- op: min
  kernel: MinKernel
  header: reduce_min_kernel.h
  api: paddle.min
  inputs: [x]
  attrs: *reducing
  dtypes: [float, int]
  formula: reduce_min(x, dims or axes(x), keep=keep_dim)
  grad: {kernel: ReduceMinGradKernel, takes: [x, out], extra: *extra, differs: *unwritten}

- op: prod
  kernel: ProdKernel
  header: prod_kernel.h
  api: paddle._C_ops.prod
  inputs: [x]
  attrs: {dims: *dims, keep_dim: *flag, reduce_all: *flag}
  dtypes: [float, int]
  formula: reduce_prod(x, axes(x) if reduce_all else dims or axes(x), keep=keep_dim)
  grad:
    takes: [x, out]
    differs:
      - where: x == 0
        reason: The CPU divides the product by x, and gives NaN for the product of the others.

- op: all
  kernel: AllKernel
  header: reduce_all_kernel.h
  api: paddle.all
  inputs: [x]
  attrs: &testing
    dims: {type: vector<int64_t>, default: [], axes_of: x}
    keep_dim: *flag
  dtypes: [float, int, bool]
  formula: reduce_all(x != 0, dims or axes(x), keep=keep_dim)

- op: any
  kernel: AnyKernel
  header: reduce_any_kernel.h
  api: paddle.any
  inputs: [x]
  attrs: *testing
  dtypes: [float, int, bool]
  formula: reduce_any(x != 0, dims or axes(x), keep=keep_dim)

- op: argmax
  kernel: ArgMaxKernel
  header: arg_min_max_kernel.h
  api: paddle.argmax
  inputs: [x]
  attrs: &searching
    axis: {type: Scalar, default: -1, axis_of: x}
    keepdims: *flag
    flatten: &fixed_flag {type: bool, default: false, fixed: true}
    dtype: {type: DataType, default: int64, samples: [int32]}
  dtypes: [float, int, int16, uint8]
  formula: cast(reduce_argmax(x, axes(x) if flatten else [axis], keep=keepdims), dtype)

- op: argmin
  kernel: ArgMinKernel
  header: arg_min_max_kernel.h
  api: paddle.argmin
  inputs: [x]
  attrs: *searching
  dtypes: [float, int, int16, uint8]
  formula: cast(reduce_argmin(x, axes(x) if flatten else [axis], keep=keepdims), dtype)

- op: logsumexp
  kernel: LogsumexpKernel
  header: logsumexp_kernel.h
  api: paddle.logsumexp
  inputs: [x]
  attrs:
    axis: {type: vector<int>, default: [], axes_of: x}
    keepdim: *flag
    reduce_all: *fixed_flag
  # Here the CPU reduces everything, but takes the result's shape from `axis`.
  declines: reduce_all and 0 < len(axis) < len(shape(x))
  formula: |
    along = axes(x) if reduce_all else axis or axes(x)
    largest = reduce_max(x, along)
    # Equal infinities have no difference.
    total = reduce_sum(exp(where(x == largest, 0, x - largest)), along)
    squeeze(largest + log(total), [] if keepdim else along)
  differs:
    - where: isinf(out)
      reason: The CPU subtracts an infinite maximum from itself, and gives NaN.
  grad:
    takes: [x, out]
    formula: |
      along = axes(x) if reduce_all else axis or axes(x)
      weight = exp(x - reduce_max(x, along))
      total = reduce_sum(weight, along)
      reshape(dout, shape(total)) * (weight / total)

- op: cumsum
  kernel: CumsumKernel
  header: cum_kernel.h
  api: paddle._C_ops.cumsum
  inputs: [x]
  attrs:
    axis: {type: Scalar, default: -1, axis_of: x}
    flatten: *flag
    exclusive: *flag
    reverse: *flag
  dtypes: [float, int, small_int]
  formula: cumsum(reshape(x, [-1]) if flatten else x, axis, exclusive, reverse)
  differs:
    - &single
      where: exclusive and prod(shape(x)) == 1
      dtypes: [float, int, small_int]
      reason: The CPU copies a single element, even when the sum is to leave it out.
  grad: {takes: [x], differs: [*single]}

- op: maxout
  kernel: MaxOutKernel
  header: maxout_kernel.h
  api: paddle.nn.functional.maxout
  inputs: [x]
  attrs:
    groups: {type: int, default: 2, samples: [3]}
    axis: {type: int, default: 1}
  requires: groups > 1
  formula: |
    s = shape(x)
    d = axis % len(s)
    grouped = reshape(x, [*s[:d], s[d] // groups, groups, *s[d + 1 :]])
    # As on the CPU, the result is never below the lowest finite float32.
    maximum(reduce_max(grouped, d + 1, keep=False), -3.4028234663852886e38)
  shapes:
    - |
      x = [n, c * groups, h, w]
      axis = 1
    - |
      groups = 2 * pairs
      x = [n, h, w, c * groups]
      axis = -1
  differs:
    - where: isnan(out)
      reason: The CPU's maximum drops some NaNs.
  grad:
    takes: [x, out]
    formula: |
      # As in max pooling, the first of a tie gets it all.
      s = shape(x)
      d = axis % len(s)
      grouped = reshape(x, [*s[:d], s[d] // groups, groups, *s[d + 1 :]])
      members = unsqueeze(iota(groups), axes(x)[1 : len(s) - d])
      is_first = members == reduce_min(where(grouped == unsqueeze(out, d + 1), members, groups), d + 1)
      reshape(where(is_first, unsqueeze(dout, d + 1), 0), s)

- op: frobenius_norm
  kernel: FrobeniusNormKernel
  header: frobenius_norm_kernel.h
  api: paddle._C_ops.frobenius_norm
  inputs: [x]
  attrs:
    axis: {type: IntArray, default: [], axes_of: x}
    keep_dim: {type: bool, default: false}
    reduce_all: {type: bool, default: false}
  formula: sqrt(reduce_sum(x * x, axes(x) if reduce_all else axis or axes(x), keep=keep_dim))
  shapes: x = [*dims] if len(dims) < 5 else dims[:4]
  grad: {takes: [x, out]}

- op: squared_l2_norm
  kernel: SquaredL2NormKernel
  header: squared_l2_norm_kernel.h
  api: paddle._C_ops.squared_l2_norm
  inputs: [x]
  formula: reshape(reduce_sum(x * x, axes(x)), [1])
  grad: {takes: [x]}

- op: add_n
  kernel: AddNKernel
  header: add_n_kernel.h
  api: paddle.add_n
  inputs: [x: {any_kind: true}]
  dtypes: [float, int]
  formula: |
    # A few tensors are added in one pass.
    n = tensor_count(x)
    one = tensor_at(x, 0)
    two = one + tensor_at(x, 1)
    three = two + tensor_at(x, 2)
    four = three + tensor_at(x, 3)
    many = reduce_sum(stack(x, 0), 0, keep=False)
    one if n == 1 else two if n == 2 else three if n == 3 else four if n == 4 else many
  shapes: x = [*dims]

- op: cumprod
  kernel: CumprodKernel
  header: cumprod_kernel.h
  api: paddle._C_ops.cumprod
  inputs: [x]
  attrs:
    dim: {type: int, default: -1, axis_of: x}
    exclusive: {type: bool, default: false}
    reverse: {type: bool, default: false}
  dtypes: [float, int]
  formula: cumprod(x, dim, exclusive, reverse)
  differs:
    - &no_axis
      where: exclusive and len(shape(x)) == 0
      dtypes: [float, int]
      reason: The CPU copies a tensor with no axes, even when the product is to leave it out.
  grad: {takes: [x, out], differs: [*no_axis]}

- op: p_norm
  kernel: PNormKernel
  header: p_norm_kernel.h
  api: paddle._C_ops.p_norm
  inputs: [x]
  attrs:
    porder: {type: float, default: 2, samples: [1, 3, 0.5, .inf, -.inf]}
    axis: {type: int, default: -1, axis_of: x}
    epsilon: {type: float, default: 1e-12, samples: [1e-3]}
    keepdim: {type: bool, default: false}
    asvector: {type: bool, default: false}
  # The CPU reads past a tensor of rank 0, and has no rule for an empty one.
  declines: len(shape(x)) == 0 or prod(shape(x)) == 0
  formula: |
    along = axes(x) if asvector else [axis]
    # The least size is the negative of the largest negative.
    side = where(porder > 0, 1, -1)
    extreme = side * reduce_max(side * abs(x), along)
    nonzero = reduce_sum(where(x != 0, 1, 0), along)
    general = reduce_sum(abs(x) ** porder, along) ** (1 / porder)
    rare = extreme if is_infinite(porder) else nonzero if has_value(porder, 0) else general
    usual = reduce_sum(abs(x), along) if has_value(porder, 1) else rare
    norm = sqrt(reduce_sum(x * x, along)) if has_value(porder, 2) else usual
    squeeze(norm, [] if keepdim else along)
  differs:
    - where: isnan(out) and is_infinite(porder)
      reason: The CPU drops some NaNs from a row's largest or least size.
  grad:
    takes: [x, out]
    formula: |
      along = axes(x) if asvector else [axis]
      kept = shape(reduce_sum(x, along))
      norm = reshape(out, kept)
      general = where(x == 0, 0, abs(x) ** (porder - 1) / (norm ** (porder - 1) + epsilon))
      usual = 1 / (1 + epsilon) if has_value(porder, 1) else general
      of_power = abs(x) / (norm + epsilon) if has_value(porder, 2) else usual
      slope = where(abs(x) == norm, 1, 0) if is_infinite(porder) else of_power
      0 * x if has_value(porder, 0) else sign(x) * slope * reshape(dout, kept)
    convention:
      - where: reduce_any(abs(epsilon) > 1e-9 * out ** (porder - 1), axes(out), keep=False)
        reason: Paddle adds epsilon to the divisor.
    differs:
      - where: x == 0 and porder < 1
        reason: The slope is infinite there, and the CPU multiplies it by a sign of 0.

- op: amax
  kernel: AMaxKernel
  header: reduce_amax_kernel.h
  api: paddle.amax
  inputs: [x]
  attrs:
    dims: {type: vector<int64_t>, default: [], axes_of: x}
    keep_dim: *flag
  dtypes: [float, int]
  formula: reduce_max(x, dims or axes(x), keep=keep_dim)
  grad:
    kernel: ReduceAMaxGradKernel
    takes: [x, out]
    extra: *extra
    differs:
      - where: len(shape(x)) > 4 and len(dims) > 1
        reason: Past rank 4, the CPU's gradient counts the ties along other axes.
