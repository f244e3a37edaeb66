# yaml-language-server: $schema=schema.json
# Ops that scale each row by its own sum or spread.

- op: layer_norm
  kernel: LayerNormKernel
  header: layer_norm_kernel.h
  api: paddle._C_ops.layer_norm
  inputs: [x, scale: {optional: true}, bias: {optional: true}]
  attrs:
    epsilon: {type: float, default: 1e-5}
    begin_norm_axis: {type: int, default: 1}
  outputs: [out, mean: {dtype: float32}, variance: {dtype: float32}]
  formula: |
    inner = axes(x)[begin_norm_axis:]
    row = shape(x)[begin_norm_axis:]
    mean = reduce_mean(x, inner, keep=False)
    centred = x - unsqueeze(mean, inner)
    variance = reduce_mean(centred * centred, inner, keep=False)
    normal = centred * rsqrt(unsqueeze(variance, inner) + epsilon)
    scaled = normal * reshape(scale, row) if given(scale) else normal
    out = scaled + reshape(bias, row) if given(bias) else scaled
  shapes: |
    x = [a, *outer, b, *inner]
    scale = bias = [b * prod(inner)]
    begin_norm_axis = 1 + len(outer)
  grad: {takes: [x, scale, bias, mean, variance]}

- op: log_softmax
  kernel: LogSoftmaxKernel
  header: log_softmax_kernel.h
  api: paddle.nn.functional.log_softmax
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  formula: |
    shifted = x - reduce_max(x, axis)
    where(is_0d, 0, shifted - log(reduce_sum(exp(shifted), axis)))
  accuracy:
    scale: 1
    reason: It subtracts the log of a sum of at least 1, so a dominant entry rounds to 0.
  differs:
    - where: x - reduce_max(x, axis) < -64
      reason: The CPU clips x - max at -64.
  grad:
    takes: [out]
    formula: dout - exp(out) * reduce_sum(dout, axis)

- op: softmax
  kernel: SoftmaxKernel
  header: softmax_kernel.h
  api: paddle.nn.functional.softmax
  inputs: [x]
  attrs:
    axis: {type: int, default: -1, axis_of: x}
  formula: |
    weight = exp(x - reduce_max(x, axis))
    where(is_0d, 1, weight / reduce_sum(weight, axis))
  accuracy:
    scale: out * (2 + minimum(reduce_max(x, axis) - x, 100))
    reason: exp magnifies the rounding of x - max, and the sum rounds too.
  differs:
    - &not_finite
      where: not isfinite(reduce_max(x, axis))
      reason: The CPU's clip at -64 turns the NaNs of such a row into numbers.
  grad:
    takes: [out]
    formula: out * (dout - reduce_sum(dout * out, axis))
    differs: [*not_finite]

- op: batch_norm
  kernel: BatchNormKernel
  header: batch_norm_kernel.h
  api: paddle._C_ops.batch_norm
  inputs:
    - x
    - mean: &statistic {dtype: float32}
    - variance: *statistic
    - scale: &parameter {dtype: float32, optional: true}
    - bias: *parameter
  attrs:
    is_test: {type: bool, default: true}
    momentum: &momentum {type: float, default: 0.9}
    epsilon: &epsilon {type: float, default: 1e-5}
    data_layout: &layout {type: string, default: NCHW, choices: [NCHW, NHWC]}
    use_global_stats: {type: bool, default: false}
    trainable_statistics: {type: bool, default: false}
  outputs:
    - y
    - mean_out: &unused {unused: true}
    - variance_out: *unused
    - saved_mean: *unused
    - saved_variance: *unused
    - reserve_space: *unused
  declines: not use_global_stats and (trainable_statistics or not is_test)
  formula: |
    normal = (x - per_channel(mean, x, data_layout)) * rsqrt(per_channel(variance, x, data_layout) + epsilon)
    scaled = normal * per_channel(scale, x, data_layout) if given(scale) else normal
    y = scaled + per_channel(bias, x, data_layout) if given(bias) else scaled
  shapes: &channels |
    x = [n, c, *plane] if data_layout == "NCHW" else [n, *plane, c]
    mean = variance = scale = bias = [c]
  differs: &folded
    - where: |
        centre = per_channel(mean, x, data_layout)
        overflows = not isfinite(y) and not per_channel(variance, x, data_layout) + epsilon < 0
        overflows or abs(centre) > 1e6 or abs(x - centre) < 1e-6 * abs(centre)
      reason: The CPU folds the statistics into one scale and one bias, which cancel if they are huge.

- op: batch_norm_infer
  kernel: BatchNormInferKernel
  header: batch_norm_kernel.h
  inputs: [x, mean: *statistic, variance: *statistic, scale: *statistic, bias: *statistic]
  attrs: {momentum: *momentum, epsilon: *epsilon, data_layout: *layout}
  outputs: [y, mean_out: *unused, variance_out: *unused]
  formula: |
    normal = (x - per_channel(mean, x, data_layout)) * rsqrt(per_channel(variance, x, data_layout) + epsilon)
    y = normal * per_channel(scale, x, data_layout) + per_channel(bias, x, data_layout)
  shapes: *channels
  differs: *folded

- op: dropout
  kernel: DropoutRawKernel
  header: dropout_kernel.h
  api: paddle._C_ops.dropout
  inputs: [x, seed_tensor: {dtype: int32, optional: true, host: true}]
  attrs:
    p: {type: Scalar, default: 0.5}
    is_test: {type: bool, default: true}
    mode: {type: string, default: upscale_in_train, choices: [upscale_in_train, downgrade_in_infer, downscale_in_infer]}
    seed: {type: int, default: 0}
    fix_seed: {type: bool, default: false}
  outputs: [out, mask: *unused]
  declines: not is_test
  formula: x if mode == "upscale_in_train" else x * (1 - p)
  shapes: |
    x = [*dims]
    seed_tensor = [1]
