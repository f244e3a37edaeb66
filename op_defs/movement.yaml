# yaml-language-server: $schema=schema.json
# Ops that move data, and compute nothing.

- op: transpose
  kernel: TransposeKernel
  header: transpose_kernel.h
  api: paddle.transpose
  inputs: [x]
  attrs:
    axis: {type: vector<int>, default: [1, 0], permutation_of: x}
  dtypes: [float, int, small_int, bool]
  formula: permute(x, axis)
  match: bits
  grad: {takes: []}
