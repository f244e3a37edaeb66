// The second dispatch of an extern kernel's split sum. The partial sums have the shape
// [results, splits], and are added in a fixed order.

typedef int Attributes;

static void reduce(device const INPUT0* partials, device RESULT0* out, constant Attributes&,
                   int index, Share share) {
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int split = share.member; split < share.splits; split += share.members) {
    total = extend_sum(total, partials[index * share.splits + split], lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index] = RESULT0(total);
}
