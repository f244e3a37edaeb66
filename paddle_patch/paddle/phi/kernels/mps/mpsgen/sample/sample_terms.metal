// For the gradient by x: what each element of dout adds to each corner. The terms are
// [batch, channels, points, corners], and their offsets are the same for all channels.

static void compute_element(device const INPUT0* dout, device const INPUT1* points,
                            device float* terms, device int* offsets, constant SampleParams& p,
                            int element) {
  const int corner = element % kCorners;
  const int plane = element / kCorners / p.points;
  const int point = plane / p.channels * p.points + element / kCorners % p.points;
  const Cell cell = cell_of(points + point * kRank, p);
  terms[element] = float(dout[element / kCorners]) * corner_weight(cell, corner);
  if (plane % p.channels == 0) offsets[point * kCorners + corner] = corner_offset(cell, p, corner);
}
