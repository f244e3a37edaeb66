# mpsgen verify --defs examples/own_activation.yaml
- op: leaky_swish
  inputs: [x]
  formula: x * sigmoid(2 * x) + 0.125 * x
