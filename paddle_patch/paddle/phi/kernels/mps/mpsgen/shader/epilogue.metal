// An epilogue is elementwise work that the fuser appends to an extern kernel's shader. Each thread
// does it for the elements that it has just written.
//
// The fuser's source defines HAS_EPILOGUE and the macros below, and adds operands after the
// kernel's own. Without it, all operands are the kernel's.

#ifndef HAS_EPILOGUE
#define EACH_KERNEL_INPUT EACH_INPUT
#define EACH_KERNEL_OUTPUT EACH_OUTPUT
// For the element at that index of the first output, which lies in that plane.
#define RUN_EPILOGUE(index, plane)
#endif
