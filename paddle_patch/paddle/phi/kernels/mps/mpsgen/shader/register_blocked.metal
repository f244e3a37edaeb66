// The schedule for an extern kernel whose output has the shape [planes, rows, columns], where each
// thread computes a block: a few rows of one column.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   out_rows(params) and out_columns(params)
//   compute_block<kBlockRows>(inputs..., results, params, plane, row, column)
// The results for rows past the last are not used. If it defines HAS_ERROR_FLAG, its second output
// is that flag, and is passed before the results.

#ifdef HAS_ERROR_FLAG
#define ERROR_FLAG memory.out1,
#else
#define ERROR_FLAG
#endif
#define INPUT_START(i) memory.in##i,
template <int kBlockRows>
static void run_block(Memory memory, constant Attributes& params, uint global_tid) {
  const int rows = out_rows(params);
  const int columns = out_columns(params);
  const uint blocks = (uint(rows) + kBlockRows - 1) / kBlockRows;
  const uint line = global_tid / uint(columns);
  const int column = global_tid - line * columns;
  const int plane = line / blocks;
  const int row = (line - plane * blocks) * kBlockRows;
  RESULT0 results[kBlockRows];
  compute_block<kBlockRows>(EACH_KERNEL_INPUT(INPUT_START) ERROR_FLAG results, params, plane, row,
                            column);
  // The stores come last, so that an epilogue loads its values for the plane only once.
  const int first = (plane * rows + row) * columns + column;
  Finished finished[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (k == 0 || row + k < rows) {
      finished[k] = finish(memory, params, results[k], first + k * columns, plane);
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < rows) store(memory, finished[k], first + k * columns);
  }
}

// One shader has both heights of block, so that a new size compiles nothing.
static void run_register_blocked(Memory memory, constant Layout<uint>& layout,
                                 constant Attributes& params, ThreadIds ids) {
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  if (global_tid >= layout.count) return;
  if (layout.terms == kShortBlock) {
    run_block<kShortBlock>(memory, params, global_tid);
  } else {
    run_block<2 * kShortBlock>(memory, params, global_tid);
  }
}
