// The schedule for an extern kernel with one thread for each output element.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   compute_element(inputs..., outputs..., params, index)

#define INPUT_START(i) memory.in##i,
#define OUTPUT_START(i) memory.out##i,
static void run_per_element(Memory memory, constant Layout<uint>& layout,
                            constant Attributes& params, ThreadIds ids) {
  const uint index = ids.group * ids.group_size + ids.tid;
  if (index >= layout.count) return;
  compute_element(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(OUTPUT_START) params,
                  int(index));
#ifdef HAS_EPILOGUE
  store(memory, finish(memory, params, memory.out0[index], index, 0), index);
#endif
}
