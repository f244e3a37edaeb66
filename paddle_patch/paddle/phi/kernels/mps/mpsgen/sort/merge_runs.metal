// A later pass of a sort. Each thread finds one element's rank in the other runs of its group.

static void compute_element(device const INPUT0* positions, device const INPUT1* keys,
                            device RESULT0* merged_positions, device RESULT1* merged_keys,
                            constant SortParams& p, int element) {
  const int row = element / p.inner / p.length * p.inner + element % p.inner;
  const int position = element / p.inner % p.length;
  const int own = position / p.run;
  const int group = own / p.ways;
  const INPUT1 key = keys[element];
  int rank = position - own * p.run;
  for (int run = group * p.ways; run < (group + 1) * p.ways; ++run) {
    const int left = p.length - run * p.run;
    if (left <= 0 || rank >= p.merged_run) break;
    if (run == own) continue;
    rank += count_before(keys + offset_of(p, row, run * p.run, p.length),
                         left < p.run ? left : p.run, p.inner, key, run < own);
  }
  if (rank >= p.merged_run) return;
  const int at = offset_of(p, row, group * p.merged_run + rank, p.merged_length);
  merged_positions[at] = positions[element];
  merged_keys[at] = key;
}
