// The schedule for an extern kernel with one thread for each output element.

#define POINTER(i) memory.in##i,
static void run_each(Memory memory, constant Layout<uint>& layout,
                     constant Attributes& attrs, ThreadIds ids) {
  const uint at = ids.group * ids.group_size + ids.tid;
  if (at >= layout.count) return;
  memory.out0[at] = RESULT0(element(EACH_INPUT(POINTER) attrs, int(at)));
}
