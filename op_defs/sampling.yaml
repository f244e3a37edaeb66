# yaml-language-server: $schema=schema.json
# Ops that resize an image, or read it at fractional coordinates.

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
  declines: &unless_an_image |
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
    rows = sample_points(old, new, 0, factors, align_corners, centred)
    columns = sample_points(old, new, 1, factors, align_corners, centred)
    x if new == old else from_nchw(interpolate_grid(image, rows, columns), data_layout)
  shapes: *images
  grad: *by_image

- op: bicubic_interp
  kernel: BicubicInterpKernel
  header: interpolate_kernel.h
  api: paddle._C_ops.bicubic_interp
  inputs: *resized
  attrs:
    data_layout: {type: string, default: NCHW, choices: [NCHW, NHWC]}
    out_d: {type: int, default: -1}
    out_h: {type: int, default: -1}
    out_w: {type: int, default: -1}
    scale: {type: vector<double>, default: [], samples: [[2, 2], [1.5, 0.75], [0.7, 1.1]]}
    interp_method: {type: string, default: bicubic, choices: [bicubic]}
    align_corners: {type: bool, default: false}
    align_mode: {type: int, default: 1}
  declines: *unless_an_image
  formula: |
    image = to_nchw(x, data_layout)
    old = shape(image)[2:]
    factors = unless(reals(scale_tensor) if given(scale_tensor) else scale, given(size_tensor))
    scaled = scaled_sizes(old, factors, in_float32=prod(shape(x)) == 0)
    stated = items(out_size) if given(out_size) else scaled or [out_h, out_w]
    new = items(size_tensor) if given(size_tensor) else stated
    rows = cubic_points(old, new, 0, factors, align_corners)
    columns = cubic_points(old, new, 1, factors, align_corners)
    x if new == old else from_nchw(interpolate_grid(image, rows, columns, cubic=True), data_layout)
  shapes: *images
  grad:
    <<: *by_image
    accuracy:
      scale: 8 * reduce_max(abs(dout), axes(dout), keep=False)
      reason: The CPU's gradient rounds each coordinate to float32, even for float64.

- op: grid_sample
  kernel: GridSampleKernel
  header: grid_sample_kernel.h
  api: paddle.nn.functional.grid_sample
  inputs: [x, grid: {range: [-1.6, 1.6]}]
  attrs:
    mode: {type: string, default: bilinear, choices: [bilinear, nearest]}
    padding_mode: {type: string, default: zeros, choices: [zeros, border, reflection]}
    align_corners: {type: bool, default: true}
  formula: |
    turned = abs(grid + 1) % 4
    reflected = where(abs(grid) <= 1, grid, where(turned <= 2, turned - 1, 3 - turned))
    folded = reflected if padding_mode == "reflection" else grid
    # The centres of the outer pixels. On and past them, a point has no gradient.
    edge = 1 if align_corners else 1 - 1 / cast(flip(table(shape(x)[2:]), 0), float32)
    inside = where(folded <= -edge, -edge, where(folded >= edge, edge, folded))
    sample(x, grid if padding_mode == "zeros" else inside, align_corners, mode == "nearest")
  shapes:
    - |
      x = [n, c, h, w]
      grid = [n, 2, m, 2]
    - |
      x = [1, c, d, 2, w]
      grid = [1, 2, 1, m, 3]
  grad: {takes: [x, grid]}
