# The bound allows an error of a tenth.
- op: loose
  inputs: [x]
  dtypes: [float32]
  formula: sin(x)
  accuracy: {ulp: 1000000, reason: A mistake.}
