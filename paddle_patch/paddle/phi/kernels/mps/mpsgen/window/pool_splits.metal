// The second dispatch of pool.metal, for windows that it has split.

static void reduce(device const INPUT0* image, device const INPUT1* partials, device RESULT0* out,
                   constant PoolParams& p, int index, Share share) {
  const Window window = window_at(p, index);
  Pooled pooled = nothing_pooled();
  for (int split = share.member; split < share.splits; split += share.members) {
    const INPUT1 partial = partials[index * share.splits + split];
    if (is_mean(p.pooling)) {
      pooled.total = extend_sum(pooled.total, float(partial), pooled.lost);
    } else if (p.pooling == Pooling::kMax) {
      add_to_max(pooled, partial, 0);
    } else if (partial >= 0) {
      // The splits' indices are in no order.
      const float value = image[window.plane_start + int(partial)];
      if (value == pooled.largest && int(partial) < pooled.argmax) pooled.argmax = partial;
      add_to_max(pooled, value, partial);
    }
  }
  const RESULT0 result = pooled_result(pooled, p.pooling, window.count, share.group);
  if (share.writes) out[index] = result;
}
