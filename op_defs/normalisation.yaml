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
  grad:
    takes: [x, scale, bias, mean, variance]
    formula: |
      outer = axes(x)[:begin_norm_axis]
      inner = axes(x)[begin_norm_axis:]
      per_row = shape(reduce_sum(x, inner))
      inverse = rsqrt(reshape(variance, per_row) + epsilon)
      normal = (x - reshape(mean, per_row)) * inverse
      slope = dout * reshape(scale, shape(x)[begin_norm_axis:]) if given(scale) else dout
      dx = inverse * (slope - reduce_mean(slope, inner) - normal * reduce_mean(slope * normal, inner))
      dscale = reshape(reduce_sum(dout * normal, outer), shape(scale))
      dbias = reshape(reduce_sum(dout, outer), shape(bias))

- op: batch_norm
  kernel: BatchNormKernel
  header: batch_norm_kernel.h
  api: paddle._C_ops.batch_norm
  inputs:
    - x
    - mean: &statistic {dtype: float32}
    - variance: &variance {dtype: float32, range: [0, 4]}
    - scale: &parameter {dtype: float32, optional: true}
    - bias: *parameter
  attrs:
    is_test: {type: bool, default: false}
    momentum: &momentum {type: float, default: 0.9}
    epsilon: &epsilon {type: float, default: 1e-5}
    data_layout: &layout {type: string, default: NCHW, choices: [NCHW, NHWC]}
    use_global_stats: {type: bool, default: false}
    trainable_statistics: {type: bool, default: false}
  outputs:
    - y
    - mean_out: {updates: mean, when: &training not use_global_stats and (trainable_statistics or not is_test)}
    - variance_out: {updates: variance, when: *training}
    - saved_mean: {dtype: float32, when: *training}
    - saved_variance: {dtype: float32, when: *training}
    - reserve_space: &unused {unused: true}
  formula: |
    is_training = not use_global_stats and (trainable_statistics or not is_test)
    others = beside_channels(x, data_layout)
    old_mean = per_channel(mean, x, data_layout)
    old_variance = per_channel(variance, x, data_layout)
    centre = reduce_mean(x, others) if is_training else old_mean
    centred = x - centre
    spread = reduce_variance(x, others) if is_training else old_variance
    # Paddle does not normalise a batch with at most one value in each channel, and learns nothing from it.
    is_too_small = is_training and count(x, others) <= 1
    inverse = rsqrt(where(is_too_small, 1, spread + epsilon))
    normal = centred * inverse
    scaled = normal * per_channel(scale, x, data_layout) if given(scale) else normal
    shifted = scaled + per_channel(bias, x, data_layout) if given(bias) else scaled
    y = where(is_too_small, x, shifted)
    mean_out = reshape(where(is_too_small, old_mean, old_mean * momentum + centre * (1 - momentum)), shape(mean))
    variance_out = reshape(where(is_too_small, old_variance, old_variance * momentum + spread * (1 - momentum)), shape(mean))
    saved_mean = reshape(where(is_too_small, 0, centre), [prod(shape(mean))])
    saved_variance = reshape(where(is_too_small, 0, inverse), [prod(shape(mean))])
  shapes: &channels |
    sides = [*plane] if len(plane) < 4 else plane[:3]
    x = [n + 1, c, *sides] if data_layout == "NCHW" else [n + 1, *sides, c]
    mean = variance = scale = bias = [c]
  differs:
    - where: |
        is_training = not use_global_stats and (trainable_statistics or not is_test)
        inverse = saved_variance if is_training else rsqrt(variance + epsilon)
        offset = (saved_mean if is_training else mean) * inverse * (scale if given(scale) else 1)
        overflows = not isfinite(y) and (is_training or not isnan(per_channel(inverse, x, data_layout)))
        overflows or abs(per_channel(offset, x, data_layout)) > 1e6 * abs(y)
      reason: &folded The CPU folds the statistics into one scale and one bias, which cancel if they are huge.
  grad:
    takes: [x, scale, bias, mean, variance, saved_mean, saved_variance, reserve_space]
    optional: [mean, variance, reserve_space]
    order: [momentum, epsilon, data_layout, is_test, use_global_stats, trainable_statistics]
    of: [x, scale, bias]
    formula: |
      is_training = not use_global_stats and (trainable_statistics or not is_test)
      others = beside_channels(x, data_layout)
      is_too_small = is_training and count(x, others) <= 1
      centre = per_channel(saved_mean if is_training else mean, x, data_layout)
      # As on the CPU, saved_variance holds the inverse of the standard deviation.
      spread = per_channel(saved_variance if is_training else variance, x, data_layout)
      inverse = spread if is_training else rsqrt(spread + epsilon)
      normal = (x - centre) * inverse
      total = reduce_sum(dout, others)
      moment = reduce_sum(dout * normal, others)
      slope = dout - total / count(x, others) - normal * (moment / count(x, others)) if is_training else dout
      factor = inverse * per_channel(scale, x, data_layout) if given(scale) else inverse
      dx = where(is_too_small, dout, slope * factor)
      dscale = reshape(where(is_too_small, 0, moment), shape(scale))
      dbias = reshape(where(is_too_small, 0, total), shape(bias))
    differs:
      - where: is_test and trainable_statistics and not use_global_stats
        reason: Paddle's gradient takes the running statistics, though the op used the batch's.

- op: batch_norm_infer
  kernel: BatchNormInferKernel
  header: batch_norm_kernel.h
  inputs: [x, mean: *statistic, variance: *variance, scale: *statistic, bias: *statistic]
  attrs: {momentum: *momentum, epsilon: *epsilon, data_layout: *layout}
  outputs: [y, mean_out: *unused, variance_out: *unused]
  formula: |
    normal = (x - per_channel(mean, x, data_layout)) * rsqrt(per_channel(variance, x, data_layout) + epsilon)
    y = normal * per_channel(scale, x, data_layout) + per_channel(bias, x, data_layout)
  shapes: *channels
  differs:
    - where: |
        inverse = rsqrt(variance + epsilon)
        overflows = not isfinite(y) and not isnan(per_channel(inverse, x, data_layout))
        overflows or abs(per_channel(mean * inverse * scale, x, data_layout)) > 1e6 * abs(y)
      reason: *folded

- op: dropout
  kernel: DropoutRawKernel
  header: dropout_kernel.h
  api: paddle._C_ops.dropout
  inputs: [x, seed_tensor: {dtype: int32, optional: true, host: true}]
  attrs:
    p: {type: Scalar, default: 0.5}
    is_test: {type: bool, default: true}
    mode: &dropping {type: string, default: upscale_in_train, choices: [upscale_in_train, downgrade_in_infer, downscale_in_infer]}
    seed: {type: int, default: 0}
    fix_seed: {type: bool, default: false}
  outputs: [out, mask: *unused]
  declines: not is_test
  formula: x if mode == "upscale_in_train" else x * (1 - p)
  shapes: |
    x = [*dims]
    seed_tensor = [1]

# While training, Paddle draws the mask, and so runs dropout itself. This is its gradient.
- op: dropout_grad
  kernel: DropoutGradRawKernel
  header: dropout_grad_kernel.h
  inputs: [mask: {dtype: uint8}, out_grad]
  attrs:
    p: {type: Scalar, default: 0.5, samples: [0.25, 1]}
    is_test: {type: bool, default: false}
    mode: *dropping
  formula: |
    kept = out_grad * cast(reshape(mask, shape(out_grad)), float32)
    upscaled = out_grad if is_test else where(p == 1, 0 * out_grad, kept / (1 - p))
    upscaled if mode == "upscale_in_train" else out_grad * (1 - p) if is_test else kept
  shapes: mask = out_grad = [*dims]
