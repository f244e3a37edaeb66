// An epilogue is elementwise work that the fuser appends to an extern kernel's shader. Each thread
// does it for the elements that it has just computed.
//
// The fuser's source defines HAS_EPILOGUE and all that is below, and adds operands after the
// kernel's own. Without it, all operands are the kernel's.

#ifndef HAS_EPILOGUE
#define EACH_KERNEL_INPUT EACH_INPUT
#define EACH_KERNEL_OUTPUT EACH_OUTPUT

// All that is stored for one element.
typedef RESULT0 Finished;

// For the element at that index of the first output, which lies in that plane.
static Finished finish(Memory, constant Attributes&, RESULT0 value, uint index, uint plane) {
  return value;
}

static void store(Memory memory, Finished finished, uint index) { memory.out0[index] = finished; }
#endif
