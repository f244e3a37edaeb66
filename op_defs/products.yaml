# yaml-language-server: $schema=schema.json
# Matrix products.

- op: matmul
  kernel: MatmulKernel
  header: matmul_kernel.h
  api: paddle.matmul
  inputs: [x, y]
  attrs:
    transpose_x: &flag {type: bool, default: false}
    transpose_y: *flag
  dtypes: [float, int]
  formula: matmul(swap_last(x) if transpose_x else x, swap_last(y) if transpose_y else y)
  shapes: &operands
    - |
      x = [*batch, k, m] if transpose_x else [*batch, m, k]
      y = [*batch, n, k] if transpose_y else [*batch, k, n]
    - x = y = [k]
    - |
      x = [k]
      y = [*batch, n, k] if transpose_y else [*batch, k, n]
    - |
      x = [*batch, k, m] if transpose_x else [*batch, m, k]
      y = [k]
  differs:
    - where: reduce_max(abs(cast(x, float32)), axes(x)) * reduce_max(abs(cast(y, float32)), axes(y)) > 1e3
      dtypes: [int]
      reason: The CPU multiplies integers in float32.
  grad: {takes: [x, y]}

- op: bmm
  kernel: BmmKernel
  header: bmm_kernel.h
  api: paddle.bmm
  inputs: [x, y]
  formula: matmul(x, y)
  shapes: |
    x = [b, m, k]
    y = [b, k, n]
  grad: {takes: [x, y]}

# Exported models call the next two. Only kernels/impl/ declares them, so they have no header.
- op: legacy_matmul
  kernel: LegacyMatmulKernel
  inputs: [x, y]
  attrs:
    transpose_x: *flag
    transpose_y: *flag
    alpha: {type: float, default: 1}
  formula: alpha * matmul(swap_last(x) if transpose_x else x, swap_last(y) if transpose_y else y)
  shapes: *operands

- op: fc
  kernel: FCKernel
  inputs: [input, w, bias: {optional: true}]
  attrs:
    in_num_col_dims: {type: int, default: 1}
    activation_type: {type: string, default: "", choices: ["", relu]}
    padding_weights: *flag
  declines: len(shape(w)) != 2
  formula: |
    # Paddle's predictor pads some weights by 4, to suit the CPU's cache.
    weights = strided_slice(w, [0, 1], [0, 0], [-4, -4], []) if padding_weights else w
    rows = reshape(input, [*shape(input)[:in_num_col_dims], prod(shape(input)[in_num_col_dims:])])
    product = matmul(rows, weights)
    linear = product + reshape(bias, shape(product)[-1:]) if given(bias) else product
    # As on the CPU, this relu turns a NaN into 0.
    where(linear > 0, linear, 0) if activation_type == "relu" else linear
  shapes: |
    input = [m + 1, *outer, k + 1]
    w = [k + 5, n + 5] if padding_weights else [k + 1, n + 1]
    bias = [n + 1]
    in_num_col_dims = 1 + len(outer)

- op: dot
  kernel: DotKernel
  header: dot_kernel.h
  api: paddle.dot
  inputs: [x, y]
  dtypes: [float, int]
  formula: reduce_sum(x * y, -1, keep=False)
  shapes: ["x = y = [k]", "x = y = [m, k]"]
  grad: {takes: [x, y]}

- op: addmm
  kernel: AddmmKernel
  header: addmm_kernel.h
  api: paddle.addmm
  inputs: [input, x, y]
  attrs:
    beta: {type: float, default: 1}
    alpha: {type: float, default: 1}
  formula: |
    # As in BLAS, a term whose factor is 0 is not read.
    where(beta == 0, 0, beta * input) + where(alpha == 0, 0, alpha * matmul(x, y))
  shapes:
    - |
      input = [m, n]
      x = [m, k]
      y = [k, n]
    - |
      input = [n]
      x = [m, k]
      y = [k, n]
  grad: {takes: [input, x, y], order: [alpha, beta]}

- op: mv
  kernel: MvKernel
  header: mv_kernel.h
  api: paddle.mv
  inputs: [x, vec]
  formula: squeeze(matmul(x, unsqueeze(vec, -1)), -1)
  shapes: |
    x = [m, k]
    vec = [k]
  grad: {takes: [x, vec]}
