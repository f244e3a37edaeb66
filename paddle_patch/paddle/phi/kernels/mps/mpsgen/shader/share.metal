// One thread's share of a reduction in an extern kernel: see extern_reduction.metal.
struct Share {
  // Of all `members` threads of the task, this is number `member`.
  int member, members;
  // The group is those of them that work on the same split.
  int split, splits;
  ReduceGroup group;
  // True for one thread of the group.
  bool writes;
};
