// For `capture`, whose replay runs no host code: finds zeros in an integer divisor, with one thread
// for each element. A zero is replaced, so that later launches do not divide by it.

static void run_check_divisor(Memory memory, constant Layout<uint>& layout,
                              constant Attributes&, ThreadIds ids) {
  const uint element = ids.group * ids.group_size + ids.tid;
  if (element >= layout.count) return;
  const Offsets<uint> at = locate(layout, element);
  if (memory.in0[at.of[0]] != 0) return;
  memory.out0[at.of[1]] = 1;
  memory.out1[0] = 1;
}
