# yaml-language-server: $schema=schema.json
# Ops that change only a shape. In eager mode Paddle returns a view instead, so these serve static
# graphs and the fork. Exported models call the forms with xshape, which only a gradient would read.

- op: reshape
  kernel: ReshapeKernel
  header: reshape_kernel.h
  api: paddle._C_ops.reshape
  inputs: [x]
  attrs: &reshape_attrs
    shape: {type: IntArray, default: [-1]}
  dtypes: &any [float, int, small_int, bool]
  formula: &reshape reshape(x, with_copied_sizes(shape(x), shape))
  shapes: &reshape_shapes
    - |
      x = [a, *rest, b]
      shape = [b, *rest, a]
    - |
      x = [a, *rest]
      shape = [0, -1] if a > 0 else [prod(rest), a]
  match: bits
  grad: {takes: [x], attrs: [], formula: "reshape(dout, shape(x))"}

- op: reshape_with_xshape
  kernel: ReshapeWithXShapeKernel
  header: reshape_kernel.h
  inputs: [x]
  attrs: *reshape_attrs
  outputs: &with_xshape [out, xshape: {unused: true}]
  dtypes: *any
  formula: *reshape
  shapes: *reshape_shapes
  match: bits

- op: flatten
  kernel: FlattenKernel
  header: flatten_kernel.h
  api: paddle.flatten
  inputs: [x]
  attrs: &flatten_attrs
    start_axis: {type: int, default: 0}
    stop_axis: {type: int, default: -1}
  dtypes: *any
  formula: &flatten |
    sizes = shape(x) or [1]
    end = len(sizes[:stop_axis]) + 1
    reshape(x, [*sizes[:start_axis], prod(sizes[start_axis:end]), *sizes[end:]])
  shapes: &flatten_shapes
    - |
      x = [*dims]
      start_axis = 0
      stop_axis = -1
    - |
      x = [*outer, a, *middle, *inner]
      start_axis = len(outer)
      stop_axis = -1 - len(inner)
  match: bits
  grad: {takes: [x], attrs: [], formula: "reshape(dout, shape(x))"}

- op: flatten_with_xshape
  kernel: FlattenWithXShapeKernel
  header: flatten_kernel.h
  inputs: [x]
  attrs: *flatten_attrs
  outputs: *with_xshape
  dtypes: *any
  formula: *flatten
  shapes: *flatten_shapes
  match: bits

- op: squeeze
  kernel: SqueezeKernel
  header: squeeze_kernel.h
  api: paddle._C_ops.squeeze
  inputs: [x]
  attrs: &squeeze_attrs
    axes: {type: IntArray, default: [], axes_of: x}
  dtypes: *any
  formula: &squeeze reshape(x, shape(squeeze(x, unit_axes(shape(x), axes))))
  shapes: &squeeze_shapes
    - x = [1, *dims, 1]
    - x = [*dims]
  match: bits
  grad: {takes: [x]}

- op: squeeze_with_xshape
  kernel: SqueezeWithXShapeKernel
  header: squeeze_kernel.h
  inputs: [x]
  attrs: *squeeze_attrs
  outputs: *with_xshape
  dtypes: *any
  formula: *squeeze
  shapes: *squeeze_shapes
  match: bits

- op: unsqueeze
  kernel: UnsqueezeKernel
  header: unsqueeze_kernel.h
  api: paddle._C_ops.unsqueeze
  inputs: [x]
  attrs: &unsqueeze_attrs
    axes: {type: IntArray, default: [0], axes_of: x}
  dtypes: *any
  formula: &unsqueeze reshape(x, with_ones(shape(x), axes))
  shapes: &unsqueeze_shapes x = [*dims] if len(dims) < 5 else dims[:4]
  match: bits
  grad: {takes: [x], attrs: [], formula: "reshape(dout, shape(x))"}

- op: unsqueeze_with_xshape
  kernel: UnsqueezeWithXShapeKernel
  header: unsqueeze_kernel.h
  inputs: [x]
  attrs: *unsqueeze_attrs
  outputs: *with_xshape
  dtypes: *any
  formula: *unsqueeze
  shapes: *unsqueeze_shapes
  match: bits

- op: assign
  kernel: AssignKernel
  header: assign_kernel.h
  api: paddle.assign
  inputs: [x]
  outputs: [out]
  dtypes: *any
  formula: x
  match: bits

- op: assign_raw
  kernel: AssignRawKernel
  header: assign_kernel.h
  inputs: [x: {optional: true}]
  outputs: [out: {when: given(x)}]
  dtypes: *any
  formula: x
  match: bits
