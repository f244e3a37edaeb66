# yaml-language-server: $schema=schema.json
# Ops that move data, and compute nothing.

- op: transpose
  kernel: TransposeKernel
  header: transpose_kernel.h
  api: paddle.transpose
  inputs: [x]
  attrs:
    axis: {type: vector<int>, default: [1, 0], permutation_of: x}
  dtypes: &any [float, int, small_int, bool]
  formula: |
    # As in eager mode, the axes past a short list stay. PaddleX's detectors count on that.
    permute(x, axis + axes(x)[len(axis) :])
  match: bits
  grad: {takes: []}

- op: concat
  kernel: ConcatKernel
  header: concat_kernel.h
  api: paddle.concat
  inputs: [x: {list: true}]
  attrs:
    axis: &axis {type: Scalar, default: 0, axis_of: x}
  dtypes: *any
  formula: concat(x, axis)
  shapes: x = varying([d, *rest], axis)
  match: bits
  grad: {takes: [x]}

- op: stack
  kernel: StackKernel
  header: stack_kernel.h
  api: paddle.stack
  inputs: [x: {list: true}]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  dtypes: *any
  formula: stack(x, axis)
  shapes: x = [*dims]
  match: bits
  grad: {takes: []}

- op: split
  kernel: SplitKernel
  header: split_kernel.h
  api: paddle._C_ops.split
  inputs: [x]
  attrs:
    sections: {type: IntArray, default: []}
    axis: *axis
  outputs: [out: {list: true}]
  dtypes: *any
  # paddle.split never passes a negative axis, and the CPU kernel misreads one.
  declines: axis < 0
  formula: split(x, sections, axis)
  shapes:
    - |
      x = [d, *rest]
      sections = [1, -1]
    - |
      x = [d, *rest]
      sections = [x[axis] // 3, x[axis] // 2, x[axis] - x[axis] // 3 - x[axis] // 2]
  match: bits

- op: split_with_num
  kernel: SplitWithNumKernel
  header: split_kernel.h
  api: paddle._C_ops.split_with_num
  inputs: [x]
  attrs:
    num: {type: int, default: 2}
    axis: *axis
  outputs: [out: {list: true}]
  dtypes: *any
  formula: split(x, equal_parts(shape(x)[axis], num), axis)
  shapes: |
    x = [2 * d, *rest, 2 * e]
    num = 2
  match: bits

- op: slice
  kernel: SliceKernel
  header: slice_kernel.h
  api: paddle._C_ops.slice
  inputs: [input]
  attrs:
    axes: &integers {type: vector<int64_t>, default: []}
    starts: &sizes {type: IntArray, default: []}
    ends: *sizes
    infer_flags: *integers
    decrease_axis: *integers
  dtypes: *any
  formula: |
    stops = slice_ends(axes, starts, ends, infer_flags, decrease_axis)
    squeeze(strided_slice(input, axes, starts, stops, []), decrease_axis)
  shapes:
    - |
      input = [a, *rest, b]
      axes = [0, len(rest) + 1]
      starts = [1, -b - 2]
      ends = [999999999, -1]
      infer_flags = [1, 1]
    - |
      input = [*rest, b + 1]
      axes = decrease_axis = [len(rest)]
      starts = [b // 2]
      ends = [b // 2 + 1]
      infer_flags = [1]
    # x[i] in a static graph, where the tensor i holds -1.
    - |
      input = [a + 1, *rest]
      axes = decrease_axis = ends = [0]
      starts = infer_flags = [-1]
  match: bits
  grad: {takes: [input]}

- op: strided_slice
  kernel: StridedSliceKernel
  header: strided_slice_kernel.h
  api: paddle._C_ops.strided_slice
  inputs: [x]
  attrs:
    axes: {type: vector<int>, default: []}
    starts: *sizes
    ends: *sizes
    strides: *sizes
  dtypes: *any
  formula: strided_slice(x, axes, starts, ends, strides)
  shapes:
    - |
      x = [a, *rest, b]
      axes = [0, len(rest) + 1]
      starts = [1, -1]
      ends = [999999999, -b - 1]
      strides = [2, -1]
    - |
      x = [a, *rest]
      axes = [0]
      starts = [a // 2]
      ends = [a]
      strides = [1]
    - |
      x = [*rest, b]
      axes = [len(rest)]
      starts = [b + 3]
      ends = [0]
      strides = [-3]
  match: bits
  grad: {takes: [x]}

- op: pad
  kernel: PadKernel
  header: pad_kernel.h
  api: paddle._C_ops.pad
  inputs: [x]
  attrs:
    paddings: {type: vector<int>, default: []}
    pad_value: {type: Scalar, default: 0}
  dtypes: *any
  formula: pad(x, paddings[0::2], paddings[1::2], pad_value)
  shapes:
    - |
      x = [m, n]
      paddings = [1, 0, 2, 3]
    - |
      x = [a, b, c, d]
      paddings = [0, 0, 0, 1, 2, 0, 1, 1]
  match: bits
  grad: {takes: []}

- op: pad3d
  kernel: Pad3dKernel
  header: pad3d_kernel.h
  api: paddle._C_ops.pad3d
  inputs: [x]
  attrs:
    paddings:
      type: IntArray
      default: [1, 2, 0, 1, 1, 0]
      # A negative padding crops, and may crop what the other end has added.
      samples: [[0, 0, 0, 0, 0, 0], [-1, 2, 1, -2, 0, 0], [2, -5, -1, -1, -1, 1]]
    mode: {type: string, default: constant, choices: [constant, reflect, replicate, circular]}
    pad_value: {type: double, default: 0}
    data_format: {type: string, default: NCDHW, choices: [NCDHW, NDHWC]}
  dtypes: *any
  formula: |
    # The paddings start with the last axis.
    before = [paddings[4], paddings[2], paddings[0]]
    after = [paddings[5], paddings[3], paddings[1]]
    first = 2 if data_format == "NCDHW" else 1
    filled = pad(x, [0, 0, *before, 0][2 - first : 7 - first], [0, 0, *after, 0][2 - first : 7 - first], pad_value)
    sizes = shape(x)[first:]
    deep = take(x, table(padded_places(sizes[0], before[0], after[0], mode)), first)
    high = take(deep, table(padded_places(sizes[1], before[1], after[1], mode)), first + 1)
    wide = take(high, table(padded_places(sizes[2], before[2], after[2], mode)), first + 2)
    # An empty tensor has nothing to repeat.
    filled if mode == "constant" or prod(shape(x)) == 0 else wide
  shapes: x = [n, c, d + 1, h + 2, w + 2]
  grad: {takes: [x]}

- op: expand
  kernel: ExpandKernel
  header: expand_kernel.h
  api: paddle.expand
  inputs: [x]
  attrs:
    shape: *sizes
  dtypes: *any
  formula: broadcast(x, expanded(shape(x), shape))
  shapes:
    - |
      x = [1, *rest, 1]
      shape = [a, 3, *rest, b]
    - |
      x = [a, *rest]
      shape = [-1, *rest]
  match: bits
  grad: {takes: [x]}

- op: expand_as
  kernel: ExpandAsKernel
  header: expand_as_kernel.h
  api: paddle._C_ops.expand_as
  inputs: [x, y: {optional: true}]
  attrs:
    target_shape: *integers
  dtypes: *any
  formula: broadcast(x, expanded(shape(x), shape(y) if given(y) else target_shape))
  shapes: |
    x = [1, *rest, 1]
    y = target_shape = [a, 3, *rest, b]
  match: bits
  grad: {takes: [x], of: [x], formula: "sum_to(dout, shape(x))"}

- op: repeat_interleave
  kernel: RepeatInterleaveKernel
  header: repeat_interleave_kernel.h
  api: paddle._C_ops.repeat_interleave
  inputs: [x]
  attrs:
    repeats: {type: int, default: 2, samples: [1, 3]}
    axis: {type: int, default: 0, axis_of: x}
    output_size: {type: int64_t, default: -1, samples: [-1]}
  dtypes: *any
  declines: repeats < 1 or (output_size != -1 and output_size != shape(x)[axis] * repeats)
  formula: |
    before = shape(x)[:axis]
    size = shape(x)[axis]
    after = shape(x)[axis:][1:]
    repeated = broadcast(unsqueeze(x, len(before) + 1), [*before, size, repeats, *after])
    reshape(repeated, [*before, size * repeats, *after])
  shapes: x = [n, *rest]
  match: bits
  grad: {takes: [x]}

- op: roll
  kernel: RollKernel
  header: roll_kernel.h
  api: paddle._C_ops.roll
  inputs: [x]
  attrs:
    shifts: *sizes
    axis: *integers
  dtypes: [float, int, bool]
  formula: roll(x, shifts, axis) if len(axis) > 0 else reshape(roll(reshape(x, [prod(shape(x))]), shifts, [0]), shape(x))
  shapes:
    - |
      x = [a, *rest, b]
      shifts = [1, -b - 2]
      axis = [0, -1]
    - |
      x = [a, *rest]
      shifts = [a + 1]
  match: bits
  grad: {takes: [x]}

- op: meshgrid
  kernel: MeshgridKernel
  header: meshgrid_kernel.h
  api: paddle._C_ops.meshgrid
  inputs: [vectors: {list: true}]
  outputs: [out: {list: true}]
  dtypes: [float, int]
  formula: meshgrid(vectors)
  shapes:
    - vectors = varying([n % 50], 0)
    - vectors = []
  match: bits

# An entry's `grad` takes one tensor as `dout`, and this gradient gets a list.
- op: meshgrid_grad
  kernel: MeshgridGradKernel
  header: meshgrid_grad_kernel.h
  inputs: [vectors: {list: true}, grids: {list: true}]
  outputs: [out: {list: true}]
  formula: grid_sums(grids, vectors)
  shapes:
    - |
      vectors = several([n], 2)
      grids = several([n, n], 2)
    - |
      vectors = several([n], 3)
      grids = several([n, n, n], 3)

- op: tile
  kernel: TileKernel
  header: tile_kernel.h
  api: paddle.tile
  inputs: [x]
  attrs:
    repeat_times: {type: IntArray, default: [2], samples: [[3, 1, 2], [1]]}
  dtypes: *any
  formula: tile(x, repeat_times)
  match: bits
  grad: {takes: [x]}

- op: tril
  kernel: TrilKernel
  header: tril_triu_kernel.h
  api: paddle.tril
  inputs: [x]
  attrs: &diagonal
    diagonal: {type: int, default: 0, samples: [2]}
  dtypes: *any
  formula: where(iota(shape(x)[-1]) - unsqueeze(iota(shape(x)[-2]), 1) <= diagonal, x, 0)
  shapes: &matrices x = [*planes, m, n]
  match: bits
  grad: {takes: []}

- op: triu
  kernel: TriuKernel
  header: tril_triu_kernel.h
  api: paddle.triu
  inputs: [x]
  attrs: *diagonal
  dtypes: *any
  formula: where(iota(shape(x)[-1]) - unsqueeze(iota(shape(x)[-2]), 1) >= diagonal, x, 0)
  shapes: *matrices
  match: bits
  grad: {takes: []}

- op: flip
  kernel: FlipKernel
  header: flip_kernel.h
  api: paddle.flip
  inputs: [x]
  attrs:
    axis: {type: vector<int>, default: [0], axes_of: x}
  dtypes: [float, int, bool]
  formula: flip(x, axis)
  match: bits

- op: pixel_shuffle
  kernel: PixelShuffleKernel
  header: pixel_shuffle_kernel.h
  api: paddle.nn.functional.pixel_shuffle
  inputs: [x]
  attrs:
    factor: {type: int, default: 2, samples: [3]}
    data_format: {type: string, default: NCHW, choices: [NCHW, NHWC]}
  requires: factor > 0
  formula: |
    image = to_nchw(x, data_format)
    s = shape(image)
    channels = s[1] // (factor * factor)
    blocks = permute(reshape(image, [s[0], channels, factor, factor, s[2], s[3]]), [0, 1, 4, 2, 5, 3])
    from_nchw(reshape(blocks, [s[0], channels, s[2] * factor, s[3] * factor]), data_format)
  shapes: |
    deep = c * factor * factor
    x = [n, h, w, deep] if data_format == "NHWC" else [n, deep, h, w]
  match: bits
  grad: {takes: []}

- op: unbind
  kernel: UnbindKernel
  header: unbind_kernel.h
  api: paddle.unbind
  inputs: [x]
  attrs:
    axis: {type: int, default: 0, axis_of: x}
  outputs: [out: {list: true}]
  dtypes: [float, int]
  # Each slice is a launch of its own, so the CPU is faster for many.
  declines: shape(x)[axis] > 64
  formula: unstack(x, axis)
  match: bits

- op: channel_shuffle
  kernel: ChannelShuffleKernel
  header: channel_shuffle_kernel.h
  api: paddle.nn.functional.channel_shuffle
  inputs: [x]
  attrs:
    groups: {type: int, default: 2, samples: [3]}
    data_format: {type: string, default: NCHW, choices: [NCHW, NHWC]}
  requires: groups > 0
  formula: |
    image = to_nchw(x, data_format)
    s = shape(image)
    grouped = reshape(image, [s[0], groups, s[1] // groups, s[2], s[3]])
    from_nchw(reshape(permute(grouped, [0, 2, 1, 3, 4]), s), data_format)
  shapes: x = [n, h, w, c * groups] if data_format == "NHWC" else [n, c * groups, h, w]
  match: bits
  grad: {takes: []}
