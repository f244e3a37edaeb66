// The gradient by the points. Each coordinate's is a sum over the channels.

static void reduce(device const INPUT0* x, device const INPUT1* points, device const INPUT2* dout,
                   device RESULT0* out, constant SampleParams& p, int task, Share share) {
  const int point = task / kRank;
  const int d = task % kRank;
  const int first_plane = point / p.points * p.channels;
  const Corners corners = corners_of(cell_of(points + point * kRank, p), p, d);
  float total = 0;
  float lost = 0;
  for (int channel = share.member; channel < p.channels; channel += share.members) {
    const int plane = first_plane + channel;
    const float slope = weighted_sum(x + plane * p.plane, corners);
    total = extend_sum(total, slope * float(dout[plane * p.points + point % p.points]), lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[task * share.splits + share.split] = RESULT0(total * p.scales[d]);
}
