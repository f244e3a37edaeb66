# yaml-language-server: $schema=schema.json
# Ops that read a tensor at other indices: lookups, and resizing.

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

- op: nearest_interp
  kernel: NearestInterpKernel
  header: interpolate_kernel.h
  api: paddle._C_ops.nearest_interp
  inputs: &resized
    - x
    - out_size: {dtype: int32, optional: true, host: true}
    - size_tensor: {dtype: int32, optional: true, list: true, host: true}
    - scale_tensor: {dtype: float32, optional: true, host: true}
  attrs:
    data_layout: {type: string, default: NCHW, choices: [NCHW, NHWC]}
    out_d: {type: int, default: -1}
    out_h: {type: int, default: -1}
    out_w: {type: int, default: -1}
    scale: {type: vector<double>, default: [], samples: [[2, 2], [1.5, 0.75], [0.7, 1.1], [2, 0.7, 1.1]]}
    interp_method: {type: string, default: nearest, choices: [nearest]}
    align_corners: {type: bool, default: false}
    align_mode: {type: int, default: 1}
  # The CPU ignores a list of one scale, and gives an empty batch no size from a tensor.
  declines: |
    has_size_tensor = given(out_size) or given(size_tensor) or given(scale_tensor)
    not 4 <= len(shape(x)) <= 5 or len(scale) == 1 or (prod(shape(x)) == 0 and has_size_tensor)
  formula: |
    is_volume = len(shape(x)) == 5
    is_last = data_layout == "NHWC"
    image = permute(x, [0, -1, *axes(x)[1:-1]]) if is_last else x
    old = shape(image)[2:]
    factors = unless(reals(scale_tensor) if given(scale_tensor) else scale, given(size_tensor))
    # An empty batch keeps the sizes that Paddle's shape inference has computed in float32.
    scaled = scaled_sizes(old, factors, in_float32=prod(shape(x)) == 0)
    stated = items(out_size) if given(out_size) else scaled or [out_d, out_h, out_w][-len(old) :]
    new = items(size_tensor) if given(size_tensor) else stated
    planes = sample_points(old, new, 0, factors, align_corners, False)
    rows = sample_points(old, new, len(old) - 2, factors, align_corners, False)
    columns = sample_points(old, new, len(old) - 1, factors, align_corners, False)
    deep = nearest(planes) if align_corners else floors(planes)
    down = nearest(rows) if align_corners else floors(rows)
    across = nearest(columns) if align_corners else floors(columns)
    resized = take_grid(take(image, table(deep), 2) if is_volume else image, down, across)
    permute(resized, [0, *axes(x)[2:], 1]) if is_last else resized
  shapes:
    - &images |
      x = [n, h, w, c] if data_layout == "NHWC" else [n, c, h, w]
      out_size = scale_tensor = [2]
      size_tensor = [1]
      out_d = -1
      out_h = oh
      out_w = ow
    - |
      x = [n, d, h, w, c] if data_layout == "NHWC" else [n, c, d, h, w]
      out_size = scale_tensor = [3]
      size_tensor = [1]
      out_d = od
      out_h = oh
      out_w = ow
  match: bits
  grad: &by_image
    takes: [x, out_size, size_tensor, scale_tensor]
    of: [x]
    differs:
      - where: given(size_tensor) and (given(scale_tensor) or len(scale) > 0)
        reason: The CPU's gradient follows the scale that its resizing ignores, and may write past x.

- op: bilinear_interp
  kernel: BilinearInterpKernel
  header: interpolate_kernel.h
  api: paddle._C_ops.bilinear_interp
  inputs: *resized
  attrs:
    data_layout: {type: string, default: NCHW, choices: [NCHW, NHWC]}
    out_d: {type: int, default: -1}
    out_h: {type: int, default: -1}
    out_w: {type: int, default: -1}
    scale: {type: vector<double>, default: [], samples: [[2, 2], [1.5, 0.75], [0.7, 1.1]]}
    interp_method: {type: string, default: bilinear, choices: [bilinear]}
    align_corners: {type: bool, default: false}
    align_mode: {type: int, default: 1}
  declines: |
    has_size_tensor = given(out_size) or given(size_tensor) or given(scale_tensor)
    len(shape(x)) != 4 or len(scale) == 1 or (prod(shape(x)) == 0 and has_size_tensor)
  formula: |
    image = to_nchw(x, data_layout)
    old = shape(image)[2:]
    factors = unless(reals(scale_tensor) if given(scale_tensor) else scale, given(size_tensor))
    scaled = scaled_sizes(old, factors, in_float32=prod(shape(x)) == 0)
    stated = items(out_size) if given(out_size) else scaled or [out_h, out_w]
    new = items(size_tensor) if given(size_tensor) else stated
    centred = align_mode == 0 and not align_corners
    wide = interpolate(image, sample_points(old, new, 1, factors, align_corners, centred), 3)
    resized = interpolate(wide, sample_points(old, new, 0, factors, align_corners, centred), 2)
    x if new == old else from_nchw(resized, data_layout)
  shapes: *images
  grad: *by_image
