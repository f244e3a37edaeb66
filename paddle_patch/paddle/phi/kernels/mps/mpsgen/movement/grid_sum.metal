typedef GridSumParams Attributes;

static void reduce(device const INPUT0* grid, device RESULT0* out, constant GridSumParams& p,
                   int index, Share share) {
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int term = share.member; term < p.terms; term += share.members) {
    const int offset = (term / p.inner * p.size + index) * p.inner + term % p.inner;
    total = extend_sum(total, NUMBER(grid[offset]), lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
