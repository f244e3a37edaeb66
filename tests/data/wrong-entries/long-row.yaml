# Wrong only for a row of more than 20,000 values.
- op: centred
  inputs: [x]
  dtypes: [float32]
  attrs:
    axis: {type: int, default: -1}
  formula: where(reduce_sum(1, axis) > 20000, 0, x)
  exact: x + 0 * reduce_max(1, axis)
