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

- op: group_norm
  kernel: GroupNormKernel
  header: group_norm_kernel.h
  api: paddle._C_ops.group_norm
  inputs: [x, scale: {optional: true}, bias: {optional: true}]
  attrs:
    epsilon: {type: double, default: 1e-5}
    groups: {type: int, default: 2, samples: [1, 3]}
    data_layout: *layout
  outputs: [y, mean: {dtype: float32}, variance: {dtype: float32}]
  declines: prod(shape(x)) == 0
  formula: |
    is_last = data_layout == "NHWC"
    width = shape(x)[-1 if is_last else 1] // groups
    area = count(x, beside_channels(x, data_layout)[1:])
    grouped = reshape(x, [shape(x)[0], area, groups, width] if is_last else [shape(x)[0], groups, width, area])
    inner = [1, 3] if is_last else [2, 3]
    each_channel = [groups, width] if is_last else [groups, width, 1]
    centre = reduce_mean(grouped, inner)
    spread = reduce_variance(grouped, inner)
    normal = (grouped - centre) * rsqrt(spread + epsilon)
    scaled = normal * reshape(scale, each_channel) if given(scale) else normal
    y = reshape(scaled + reshape(bias, each_channel) if given(bias) else scaled, shape(x))
    mean = squeeze(centre, inner)
    variance = squeeze(spread, inner)
  shapes:
    - |
      x = [n, c * groups, h, *plane] if data_layout == "NCHW" else [n, h, *plane, c * groups]
      scale = bias = [c * groups]
    - |
      x = [n, c * groups]
      scale = bias = [c * groups]
  grad:
    takes: [x, scale, bias, y, mean, variance]
    formula: |
      is_last = data_layout == "NHWC"
      width = shape(x)[-1 if is_last else 1] // groups
      area = count(x, beside_channels(x, data_layout)[1:])
      sizes = [shape(x)[0], area, groups, width] if is_last else [shape(x)[0], groups, width, area]
      inner = [1, 3] if is_last else [2, 3]
      inverse = rsqrt(unsqueeze(variance, inner) + epsilon)
      normal = (reshape(x, sizes) - unsqueeze(mean, inner)) * inverse
      slope = reshape(dout, sizes)
      weight = reshape(scale, [groups, width] if is_last else [groups, width, 1]) if given(scale) else 1
      # All three gradients start from these sums over each plane, so x is read only twice.
      total = reduce_sum(slope, 1 if is_last else 3)
      moment = reduce_sum(slope * normal, 1 if is_last else 3)
      mean_total = reduce_sum(total * weight, inner) / (area * width)
      mean_moment = reduce_sum(moment * weight, inner) / (area * width)
      dx = reshape(inverse * (slope * weight - mean_total - normal * mean_moment), shape(x))
      dscale = reshape(reduce_sum(moment, 0), shape(scale))
      dbias = reshape(reduce_sum(total, 0), shape(bias))
    differs:
      - where: not given(scale)
        of: [x]
        reason: With no scale, the CPU's gradient is not the derivative.
      - where: |
          is_lost = reduce_any(scale == 0 or not isfinite(scale), 0, keep=False) if given(scale) else False
          is_lost or (reduce_any(not isfinite(bias), 0, keep=False) if given(bias) else False)
        reason: The CPU recovers the normalised value from y, which fails at a scale of 0, and at a scale or a bias that is not finite.

- op: instance_norm
  kernel: InstanceNormKernel
  header: instance_norm_kernel.h
  api: paddle._C_ops.instance_norm
  inputs: [x, scale: *parameter, bias: *parameter]
  attrs: {epsilon: *epsilon}
  outputs: [y, saved_mean: {dtype: float32}, saved_variance: {dtype: float32}]
  declines: prod(shape(x)) == 0
  formula: |
    plane = axes(x)[2:]
    centre = reduce_mean(x, plane)
    inverse = rsqrt(reduce_variance(x, plane) + epsilon)
    normal = (x - centre) * inverse
    scaled = normal * per_channel(scale, x, "NCHW") if given(scale) else normal
    y = scaled + per_channel(bias, x, "NCHW") if given(bias) else scaled
    saved_mean = reshape(centre, [prod(shape(x)[:2])])
    # As on the CPU, this is the inverse of the standard deviation.
    saved_variance = reshape(inverse, [prod(shape(x)[:2])])
  shapes: |
    x = [n, c, w, *plane] if len(plane) < 3 else [n, c, w, *plane[:2]]
    scale = bias = [c]
  grad:
    takes: [x, scale, bias, saved_mean, saved_variance]
    formula: |
      plane = axes(x)[2:]
      per_plane = shape(reduce_sum(x, plane))
      inverse = reshape(saved_variance, per_plane)
      normal = (x - reshape(saved_mean, per_plane)) * inverse
      factor = inverse * per_channel(scale, x, "NCHW") if given(scale) else inverse
      dx = factor * (dout - reduce_mean(dout, plane) - normal * reduce_mean(dout * normal, plane))
      dscale = reshape(reduce_sum(dout * normal, [0, *plane]), shape(scale))
      dbias = reshape(reduce_sum(dout, [0, *plane]), shape(bias))

# Paddle has the next two only for other devices, and no header declares them.
- op: rms_norm
  kernel: RMSNormFwdKernel
  inputs: [x, scale: {optional: true}]
  attrs:
    normalized_shape: {type: vector<int64_t>, default: []}
    epsilon: {type: double, default: 1e-5, samples: [1e-3]}
  outputs: [y, invvar: {dtype: float32}]
  requires: 0 <= epsilon <= 1e-3
  formula: |
    inner = axes(x)[len(shape(x)) - len(normalized_shape) :]
    inverse = rsqrt(reduce_mean(x * x, inner) + epsilon)
    y = x * inverse * reshape(scale, normalized_shape) if given(scale) else x * inverse
    invvar = squeeze(inverse, inner)
  shapes: |
    x = [a, *outer, b, *inner]
    scale = normalized_shape = [b, *inner]
  grad:
    kernel: RMSNormBwdKernel
    takes: [x, scale, invvar]
    formula: |
      outer = axes(x)[: len(shape(x)) - len(normalized_shape)]
      inner = axes(x)[len(outer) :]
      inverse = reshape(invvar, shape(reduce_sum(x, inner)))
      normal = x * inverse
      slope = dout * reshape(scale, normalized_shape) if given(scale) else dout
      dx = inverse * (slope - normal * reduce_mean(slope * normal, inner))
      dscale = reshape(reduce_sum(dout * normal, outer), shape(scale))

- op: fused_rms_norm_ext
  kernel: RMSLnFwd
  inputs: [x, scale]
  attrs: {epsilon: *epsilon}
  outputs: [y, invvar: {dtype: float32}]
  formula: |
    inverse = rsqrt(reduce_mean(x * x, -1) + epsilon)
    y = x * inverse * reshape(scale, shape(x)[-1:])
    invvar = squeeze(inverse, -1)
  shapes: |
    x = [a, *outer, b]
    scale = [b]
  grad:
    kernel: RMSLnBwd
    takes: [x, scale, invvar]
    formula: |
      inverse = reshape(invvar, shape(reduce_sum(x, -1)))
      normal = x * inverse
      slope = dout * reshape(scale, shape(x)[-1:])
      dx = inverse * (slope - normal * reduce_mean(slope * normal, -1))
      dscale = reshape(reduce_sum(dout * normal, axes(x)[:-1]), shape(scale))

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
