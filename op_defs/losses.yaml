# yaml-language-server: $schema=schema.json
# Losses.

- op: bce_loss
  kernel: BCELossKernel
  header: bce_loss_kernel.h
  api: paddle._C_ops.bce_loss
  inputs: [input, label]
  formula: |
    # Each log is at most 100 in size, so 1/128 of a huge label's term cannot overflow.
    part = where(abs(label) > 1e30, 2**-7, 1)
    if_false = (label - 1) * part * maximum(log1p(-input), -100)
    if_true = label * part * maximum(log(input), -100)
    (if_false - if_true) / part
  shapes: input = label = [*dims]
  accuracy:
    scale: abs((label - 1) * maximum(log1p(-input), -100)) + abs(label * maximum(log(input), -100))
    harsh_ulp: 10
    reason: The two terms can cancel if the label is outside [0, 1]. A product can double a log's error.
  differs:
    - where: 0 < input < 1e-8
      reason: The CPU takes log(1 - input), which loses a small input even in float64.
  undefined:
    - where: not 0 <= input <= 1
      reason: The input is a probability. The CPU raises, which a GPU cannot.
  grad:
    of: [input]
    formula: dout * ((input - label) / maximum((1 - input) * input, 1e-12))
    convention:
      - where: (1 - input) * input < 1e-12
        reason: Paddle bounds the divisor, so that a saturated input still learns.

- op: huber_loss
  kernel: HuberLossKernel
  header: huber_loss_kernel.h
  api: paddle._C_ops.huber_loss
  inputs: [input, label]
  attrs:
    delta: {type: float, default: 1.0}
  outputs: [out, residual]
  formula: |
    residual = label - input
    size = where(residual > 0, residual, -residual)
    out = where(size <= delta, 0.5 * residual * residual, delta * (size - 0.5 * delta))
  shapes: input = label = [*dims]
  grad: {takes: [residual]}

- op: kldiv_loss
  kernel: KLDivLossKernel
  header: kldiv_loss_kernel.h
  api: paddle._C_ops.kldiv_loss
  inputs: [x, label]
  attrs:
    reduction: {type: string, default: mean, choices: [none, mean, sum, batchmean]}
    log_target: {type: bool, default: false}
  formula: |
    plain = where(label <= 0, 0, label * (log(label) - x))
    loss = exp(label) * (label - x) if log_target else plain
    batch = shape(x)[0] if reduction == "batchmean" and len(shape(x)) > 0 else 1
    divisor = prod(shape(x)) if reduction == "mean" else batch
    loss if reduction == "none" else reduce_sum(loss, axes(x), keep=False) / divisor
  shapes: x = label = [*dims]
  differs:
    - where: prod(shape(x)) == 0
      reason: The CPU gives NaN for any empty input, even as its sum.
  grad:
    of: [x]
    differs:
      - where: reduction == "batchmean" and len(shape(x)) == 0
        reason: The CPU divides by a batch size of 0 here, though not in the loss itself.

- op: log_loss
  kernel: LogLossKernel
  header: log_loss_kernel.h
  api: paddle.nn.functional.log_loss
  inputs: [input, label]
  attrs:
    epsilon: {type: float, default: 1e-4}
  formula: -label * log(input + epsilon) - (1 - label) * log(1 - input + epsilon)
  shapes: input = label = [n, 1]
  accuracy:
    scale: |
      rest = 1 - input + epsilon
      of_rest = 1 + abs(log(rest)) + abs((1 - input) / rest)
      abs(label) * (1 + abs(log(input + epsilon))) + abs(1 - label) * of_rest
    harsh_ulp: 10
    reason: Each log takes a rounded sum, which may be near 1; and the two terms can cancel.
  grad:
    of: [input]
    formula: dout * ((1 - label) / (1 - input + epsilon) - label / (input + epsilon))

- op: label_smooth
  kernel: LabelSmoothKernel
  header: label_smooth_kernel.h
  api: paddle._C_ops.label_smooth
  inputs: [label, prior_dist: {optional: true}]
  attrs:
    epsilon: {type: float, default: 0.1}
  declines: given(prior_dist) and prod(shape(prior_dist)) != shape(label)[-1]
  formula: |
    share = epsilon * reshape(prior_dist, [-1]) if given(prior_dist) else epsilon / shape(label)[-1]
    (1 - epsilon) * label + share
  shapes: |
    label = [*rows, n]
    prior_dist = [1, n]
  grad: {takes: [], of: [label], formula: (1 - epsilon) * dout}

- op: cross_entropy_with_softmax
  kernel: CrossEntropyWithSoftmaxKernel
  header: cross_entropy_kernel.h
  api: paddle._C_ops.cross_entropy_with_softmax
  inputs: [logits, label: {below: "shape(logits)[axis]", unless: soft_label, range: [0, 1]}]
  attrs:
    soft_label: {type: bool, default: false}
    use_softmax: {type: bool, default: true}
    numeric_stable_mode: {type: bool, default: true}
    ignore_index: {type: int, default: -100, samples: [1]}
    axis: {type: int, default: -1, axis_of: logits}
  outputs: [softmax, loss]
  declines: len(shape(label)) != len(shape(logits))
  formula: |
    # The CPU's clip at -64 is kept as in softmax and log_softmax.
    top = reduce_max(logits, axis)
    gap = logits - top
    weight = exp(maximum(gap, -64))
    total = reduce_sum(weight, axis)
    softmax = weight / total if use_softmax else logits
    # As in Paddle, a chance of 0 costs 1e20.
    costs = log(total) - where(gap < -1e20, -64, gap) if use_softmax else clamp(-log(logits), -1e20, 1e20)
    value = cast(label, float32)
    soft = reduce_sum(reshape(value, shape(logits)) * costs, axis)
    # A hard label needs only its own class's cost. Picking that raises if there is no such class.
    own = pick(logits, where(label == ignore_index, 0, label), axis)
    own_gap = own - top
    cost = log(total) - where(own_gap < -1e20, -64, own_gap) if use_softmax else clamp(-log(own), -1e20, 1e20)
    loss = soft if soft_label else where(reshape(value, shape(top)) == ignore_index, 0, cost)
  shapes: |
    logits = [*dims, c]
    d = axis % len(logits)
    label = logits if soft_label else [*logits[:d], 1, *logits[d + 1 :]]
  differs:
    - where: use_softmax and reduce_any(logits - reduce_max(logits, axis) < -64, axis)
      reason: The CPU clips logits - max at -64, which caps the loss.
    - where: use_softmax and not isfinite(reduce_max(logits, axis))
      reason: In a long row, the CPU's float32 kernel turns these NaNs into numbers.
  grad:
    takes: [label, softmax]
    output: loss
    of: [logits]
    formula: |
      along = unsqueeze(iota(shape(softmax)[axis]), axes(softmax)[1 : len(shape(softmax)[axis:])])
      value = cast(label, float32)
      is_ignored = not soft_label and value == ignore_index
      share = where(soft_label, value, where(along == value, 1, 0))
      slope = softmax - share if use_softmax else where(share == 0, 0, -share / softmax)
      reshape(where(is_ignored, 0, dout * slope), shape(softmax))
    convention:
      - where: soft_label and use_softmax
        reason: Paddle takes soft labels to add up to 1.

- op: sigmoid_cross_entropy_with_logits
  kernel: SigmoidCrossEntropyWithLogitsKernel
  header: sigmoid_cross_entropy_with_logits_kernel.h
  api: paddle._C_ops.sigmoid_cross_entropy_with_logits
  inputs: [x, label: {range: [0, 1]}, pos_weight: {optional: true}]
  attrs:
    normalize: {type: bool, default: false}
    ignore_index: {type: int, default: -100, samples: [0]}
  formula: |
    weight = pos_weight if given(pos_weight) else 1
    # This is -log(sigmoid(x)).
    surprise = maximum(-x, 0) + log1p(exp(-abs(x)))
    loss = where(trunc(label) == ignore_index, 0, (1 - label) * x + weight * surprise)
    counted = reduce_sum(where(abs(label - ignore_index) > 1e-6, 1, 0), axes(x))
    loss / maximum(counted, 1e-5) if normalize else loss
  shapes: x = label = pos_weight = [*dims]
  accuracy:
    scale: 1e-8 * abs(pos_weight) if given(pos_weight) else 1e-8
    reason: The CPU takes log(1 + t), which loses a small t even in float64.
  differs:
    - where: isinf(pos_weight) and x > 36 if given(pos_weight) else False
      reason: The CPU multiplies the t that it has lost by the weight, which gives NaN.
  grad:
    of: [x]
    formula: |
      weight = pos_weight if given(pos_weight) else 1
      slope = where(trunc(label) == ignore_index, 0, dout * (1 - label - weight * sigmoid(-x)))
      counted = reduce_sum(where(abs(label - ignore_index) > 1e-6, 1, 0), axes(x))
      slope / maximum(counted, 1e-5) if normalize else slope
    differs:
      - where: x == 0
        reason: The CPU takes the slopes of max(x, 0) and of abs(x) from different sides there.
