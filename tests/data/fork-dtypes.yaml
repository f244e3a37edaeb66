- types: float, phi::dtype::float16, phi::dtype::bfloat16
  kernels: >-
    acos acosh asin asinh atan atan2 atanh ceil celu cos cosh elementwise_pow elu erf exp expm1
    floor gelu hard_shrink hardsigmoid hardswish hardtanh isfinite isinf isnan leaky_relu log log10
    log1p log2 logit logsigmoid mish pow reciprocal relu relu6 round rsqrt selu sigmoid silu sin
    sinh softmax softplus softshrink softsign sqrt stanh swish tan tanh tanh_shrink
    thresholded_relu trunc
- types: float, phi::dtype::float16, phi::dtype::bfloat16, int32_t, int64_t
  kernels: >-
    abs clip equal fmax fmin greater_equal greater_than heaviside less_equal less_than maximum
    minimum negative not_equal remainder square where
- types: float, phi::dtype::float16, phi::dtype::bfloat16, int32_t, int64_t, int8_t, int16_t, uint8_t
  kernels: floor_divide scale sign
- types: float, phi::dtype::float16, phi::dtype::bfloat16, int, int64_t, phi::complex64
  kernels: add subtract multiply
- types: float, phi::dtype::float16, phi::dtype::bfloat16, int, int64_t, int8_t, int16_t, uint8_t, phi::complex64
  kernels: divide
- types: bool
  kernels: logical_and logical_not logical_or logical_xor
- types: float
  kernels: log_softmax
