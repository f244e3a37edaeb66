// The schedule for an extern kernel whose tasks are reductions, such as the sum for one output
// element. A group of threads shares each task. A long one is split among several groups, whose
// partial results a second dispatch combines.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   reduce(inputs..., outputs..., params, task, share)
// Every thread calls it, so it may reduce across the group.

#define INPUT_START(i) memory.in##i,
#define OUTPUT_START(i) memory.out##i,
template <bool combines>
static void run_reduction(Memory memory, constant Layout<uint>& layout, constant Attributes& params,
                          ThreadIds ids) {
  const uint width = layout.reduce_width;
  const uint groups_per_task = combines ? 1 : layout.splits;
  const uint number = ids.group * (ids.group_size / width) + ids.tid / width;
  const bool is_spare = number >= layout.count * groups_per_task;
  const uint task = is_spare ? 0 : number / groups_per_task;
  Share share;
  share.split = number % groups_per_task;
  share.splits = layout.splits;
  share.member = share.split * width + ids.tid % width;
  share.members = groups_per_task * width;
  share.group = ReduceGroup{width, 1, ids.tid, ids.shared};
  share.writes = !is_spare && ids.tid % width == 0;
  reduce(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(OUTPUT_START) params, int(task), share);
#ifdef HAS_EPILOGUE
  if (share.writes) store(memory, finish(memory, params, memory.out0[task], task, 0), task);
#endif
}
