// Elementwise work that is summed over some dimensions, as the gradient of a broadcast input is.
// The summed dimensions come last.

static float2 extend_sum(float2 total, float2 term, thread float2& lost) {
  float lost_x = lost.x;
  float lost_y = lost.y;
  const float2 next = float2(extend_sum(total.x, term.x, lost_x),
                             extend_sum(total.y, term.y, lost_y));
  lost = float2(lost_x, lost_y);
  return next;
}

static float group_sum(ReduceGroup group, float value) {
  return across<Adding>(group, value);
}

static float2 group_sum(ReduceGroup group, float2 value) {
  const float x = group_sum(group, value.x);
  return float2(x, group_sum(group, value.y));
}

template <typename Index>
static void run_summed(Memory memory, constant Layout<Index>& layout,
                       constant Attributes& attrs, ThreadIds ids) {
  const ReduceGroup group = {uint(layout.reduce_width), ids.tid, ids.shared};
  const Index global_tid = Index(ids.group) * ids.group_size + ids.tid;
  const Index result = global_tid / group.size;
  const Index member = global_tid % group.size;
  const Index terms = result < layout.count ? layout.terms : 0;
  WIDE_RESULT0 total = {};
  WIDE_RESULT0 lost = {};
  for (Index term = member; term < terms; term += group.size) {
    const Values values = load(memory, locate(layout, result * terms + term));
    total = extend_sum(total, evaluate0(ARGUMENTS attrs), lost);
  }
  total = group_sum(group, total);
  if (member == 0 && terms > 0) memory.out0[result] = RESULT0(total);
}
