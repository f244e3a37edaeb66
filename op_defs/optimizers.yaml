# yaml-language-server: $schema=schema.json
# Optimizers. Each updates its parameter in place.
# Paddle after 3.3 gives Adam and AdamW a float64 learning rate.
# Only a 16-bit parameter has a master copy: in float32, Paddle ignores multi_precision.
# Each has a form of `shapes` with the master copy and one without, so both are verified in 16 bits.

- op: sgd
  kernel: SGDDenseKernel
  header: sgd_kernel.h
  api: paddle._C_ops.sgd_
  inputs:
    - param
    - learning_rate: &rate {dtype: float32, accepts_float64: true}
    - grad
    - master_param: {dtype: float32, optional: true}
  attrs:
    multi_precision: {type: bool, default: false}
  outputs:
    - param_out: {updates: param}
    - master_param_out: &master_out {updates: master_param, when: multi_precision and bit_width(param) == 16}
  # Paddle's own shape inference crashes on such a call.
  declines: multi_precision and not given(master_param)
  formula: |
    sizes = shape(param)
    has_master = multi_precision and bit_width(param) == 16
    start = reshape(master_param, sizes) if has_master else param
    rate = reshape(learning_rate, [])
    # The CPU skips a step of size 0, so a warm-up from 0 survives a gradient that is not finite.
    param_out = where(rate == 0, start, start - rate * reshape(grad, sizes))
    master_param_out = param_out
  shapes:
    - |
      param = grad = master_param = [*dims]
      learning_rate = [1]
      multi_precision = True
    - |
      param = grad = master_param = [*dims]
      learning_rate = [1]
      multi_precision = False

- op: momentum
  kernel: MomentumDenseKernel
  header: momentum_kernel.h
  api: paddle._C_ops.momentum_
  inputs:
    - param
    - grad
    - velocity: &state {dtype: float32}
    - learning_rate: *rate
    - master_param: &master {dtype: float32, optional: true}
  attrs:
    mu: {type: float, default: 0.9}
    use_nesterov: &flag {type: bool, default: false}
    regularization_method: {type: string, default: "", choices: ["", l2_decay]}
    regularization_coeff: {type: float, default: 0.01}
    multi_precision: *flag
    rescale_grad: {type: float, default: 1, samples: [1]}
  outputs:
    - param_out: {updates: param}
    - velocity_out: {updates: velocity}
    - master_param_out: *master_out
  # Paddle's CPU ignores it and its CUDA does not, so there is no one result to give.
  declines: not is_one(rescale_grad)
  formula: |
    sizes = shape(param)
    has_master = multi_precision and bit_width(param) == 16
    start = reshape(master_param, sizes) if has_master else param
    plain = reshape(grad, sizes)
    slope = plain + regularization_coeff * start if regularization_method == "l2_decay" else plain
    velocity_out = reshape(velocity, sizes) * mu + slope
    step = slope + velocity_out * mu if use_nesterov else velocity_out
    param_out = start - reshape(learning_rate, []) * step
    master_param_out = param_out
  shapes:
    - |
      param = grad = velocity = master_param = [*dims]
      learning_rate = [1]
      rescale_grad = 1
      multi_precision = True
    - |
      param = grad = velocity = master_param = [*dims]
      learning_rate = [1]
      rescale_grad = 1
      multi_precision = False

- op: adam
  kernel: AdamDenseKernel
  header: adam_kernel.h
  api: paddle._C_ops.adam_
  inputs: &adam_inputs
    - param
    - grad
    - learning_rate: *rate
    - moment1: *state
    - moment2: {dtype: float32, range: [0, 4]}
    - moment2_max: {dtype: float32, range: [0, 4], optional: true}
    - beta1_pow: &power {dtype: float32, range: [0, 0.999]}
    - beta2_pow: *power
    - master_param: *master
    - skip_update: {dtype: bool, optional: true}
  attrs:
    beta1: &beta1 {type: Scalar, default: 0.9, samples: [0.5]}
    beta2: &beta2 {type: Scalar, default: 0.999, samples: [0.75]}
    epsilon: &epsilon {type: Scalar, default: 1e-8, samples: [0.125]}
    lazy_mode: *flag
    min_row_size_to_use_multithread: &rows {type: int64_t, default: 1000, samples: [1]}
    multi_precision: *flag
    use_global_beta_pow: *flag
    amsgrad: *flag
  outputs: &adam_outputs
    - param_out: {updates: param}
    - moment1_out: {updates: moment1}
    - moment2_out: {updates: moment2}
    - moment2_max_out: {updates: moment2_max, when: amsgrad}
    - beta1_pow_out: {updates: beta1_pow, when: not use_global_beta_pow}
    - beta2_pow_out: {updates: beta2_pow, when: not use_global_beta_pow}
    - master_param_out: *master_out
  # The GPU flushes subnormal numbers, so with a smaller epsilon a tiny gradient could be divided by 0.
  declines: epsilon < 1e-34
  formula: |
    skips = reshape(skip_update, []) if given(skip_update) else False
    sizes = shape(param)
    has_master = multi_precision and bit_width(param) == 16
    start = reshape(master_param, sizes) if has_master else param
    slope = reshape(grad, sizes)
    old_first = reshape(moment1, sizes)
    old_second = reshape(moment2, sizes)
    old_peak = reshape(moment2_max, sizes)
    power1 = reshape(beta1_pow, [])
    power2 = reshape(beta2_pow, [])
    first = beta1 * old_first + (1 - beta1) * slope
    second = beta2 * old_second + (1 - beta2) * (slope * slope)
    peak = where(old_peak > second, old_peak, second) if amsgrad else second
    correction = sqrt(1 - power2)
    rate = reshape(learning_rate, []) * (correction / (1 - power1))
    param_out = where(skips, start, start - rate * (first / (sqrt(peak) + epsilon * correction)))
    moment1_out = where(skips, old_first, first)
    moment2_out = where(skips, old_second, second)
    moment2_max_out = where(skips, old_peak, peak)
    beta1_pow_out = reshape(where(skips, power1, beta1 * power1), shape(beta1_pow))
    beta2_pow_out = reshape(where(skips, power2, beta2 * power2), shape(beta2_pow))
    master_param_out = param_out
  shapes:
    - |
      param = grad = moment1 = moment2 = moment2_max = master_param = [*dims]
      learning_rate = beta1_pow = beta2_pow = skip_update = [1]
      multi_precision = True
    - |
      param = grad = moment1 = moment2 = moment2_max = master_param = [*dims]
      learning_rate = beta1_pow = beta2_pow = skip_update = [1]
      multi_precision = False
      amsgrad = False

- op: adamw
  kernel: AdamwDenseKernel
  header: adamw_kernel.h
  api: paddle._C_ops.adamw_
  inputs: *adam_inputs
  attrs:
    beta1: *beta1
    beta2: *beta2
    epsilon: *epsilon
    lr_ratio: {type: float, default: 1, samples: [1]}
    coeff: {type: float, default: 0.01}
    with_decay: {type: bool, default: true}
    lazy_mode: *flag
    min_row_size_to_use_multithread: *rows
    multi_precision: *flag
    use_global_beta_pow: *flag
    amsgrad: *flag
  outputs: *adam_outputs
  # Paddle's CPU applies lr_ratio to the decay alone, and its CUDA to the step too. For epsilon, see adam.
  declines: not is_one(lr_ratio) or epsilon < 1e-34
  formula: |
    skips = reshape(skip_update, []) if given(skip_update) else False
    sizes = shape(param)
    has_master = multi_precision and bit_width(param) == 16
    start = reshape(master_param, sizes) if has_master else param
    slope = reshape(grad, sizes)
    old_first = reshape(moment1, sizes)
    old_second = reshape(moment2, sizes)
    old_peak = reshape(moment2_max, sizes)
    power1 = reshape(beta1_pow, [])
    power2 = reshape(beta2_pow, [])
    first = beta1 * old_first + (1 - beta1) * slope
    second = beta2 * old_second + (1 - beta2) * (slope * slope)
    peak = where(old_peak > second, old_peak, second) if amsgrad else second
    correction = sqrt(1 - power2)
    rate = reshape(learning_rate, []) * (correction / (1 - power1))
    decayed = start - reshape(learning_rate, []) * coeff * start if with_decay else start
    param_out = where(skips, start, decayed - rate * (first / (sqrt(peak) + epsilon * correction)))
    moment1_out = where(skips, old_first, first)
    moment2_out = where(skips, old_second, second)
    moment2_max_out = where(skips, old_peak, peak)
    beta1_pow_out = reshape(where(skips, power1, beta1 * power1), shape(beta1_pow))
    beta2_pow_out = reshape(where(skips, power2, beta2 * power2), shape(beta2_pow))
    master_param_out = param_out
  shapes:
    - |
      param = grad = moment1 = moment2 = moment2_max = master_param = [*dims]
      learning_rate = beta1_pow = beta2_pow = skip_update = [1]
      lr_ratio = 1
      multi_precision = True
    - |
      param = grad = moment1 = moment2 = moment2_max = master_param = [*dims]
      learning_rate = beta1_pow = beta2_pow = skip_update = [1]
      lr_ratio = 1
      multi_precision = False
      amsgrad = False
