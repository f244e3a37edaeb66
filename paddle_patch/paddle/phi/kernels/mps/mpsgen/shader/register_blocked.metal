// The schedule for an extern kernel whose outputs have the shape [planes, rows, columns], where
// each thread computes kBlockRows rows of one column.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   out_rows(params) and out_columns(params)
//   compute_block(inputs..., outputs..., params, plane, row, column)
// Each output pointer is at the block's first element.

#define INPUT_START(i) memory.in##i,
#define BLOCK_START(i) memory.out##i + (plane * rows + row) * columns + column,
static void run_register_blocked(Memory memory, constant Layout<uint>& layout,
                                 constant Attributes& params, ThreadIds ids) {
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  if (global_tid >= layout.count) return;
  const int rows = out_rows(params);
  const int columns = out_columns(params);
  const uint blocks = (uint(rows) + kBlockRows - 1) / kBlockRows;
  const uint line = global_tid / uint(columns);
  const int column = global_tid - line * columns;
  const int plane = line / blocks;
  const int row = (line - plane * blocks) * kBlockRows;
  compute_block(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(BLOCK_START) params, plane, row,
                column);
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < rows) RUN_EPILOGUE((plane * rows + row + k) * columns + column, plane);
  }
}
