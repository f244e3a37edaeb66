// The schedule for an extern kernel where each thread computes several rows of one column.

#define POINTER(i) memory.in##i,
static void run_strips(Memory memory, constant Layout<uint>& layout,
                       constant Attributes& attrs, ThreadIds ids) {
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  if (global_tid >= layout.count) return;
  const uint strips = (uint(attrs.rows) + CONFIG0 - 1) / CONFIG0;
  const uint line = global_tid / uint(attrs.columns);
  const int column = global_tid - line * attrs.columns;
  const int plane = line / strips;
  const int row = (line - plane * strips) * CONFIG0;
  device RESULT0* out = memory.out0 + (plane * attrs.rows + row) * attrs.columns + column;
  strip(EACH_INPUT(POINTER) out, attrs, plane, row, column);
}
