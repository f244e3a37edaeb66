// A transpose. The input is contiguous along the second last axis, and the output along the last.
// Each thread transposes 4 by 4 elements in registers, and 128 threads cover a tile of 64 by 32.

static void run_tiled_transpose(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const uint last = layout.rank - 1;
  const uint height = layout.shape[last - 1];
  const uint width = layout.shape[last];
  const uint tiles_across = (width + 31) / 32;
  const uint tiles_down = (height + 63) / 64;
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint tile = global_tid / 128;
  const uint column = tile % tiles_across * 32 + global_tid % 8 * kLanes;
  const uint row = tile / tiles_across % tiles_down * 64 + global_tid / 8 % 16 * kLanes;
  const uint plane = tile / tiles_across / tiles_down;
  if (row >= height || column >= width) return;
  const Offsets<uint> at = locate(layout, (plane * height + row) * width + column, last + 1);
  Vector<INPUT0> columns[kLanes];
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    columns[k] = load_vector(memory.in0 + at.of[0] + k * layout.strides[0][last], 0);
  }
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    Vector<RESULT0> results;
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      results.lanes[lane] = evaluate(Values{columns[lane].lanes[k]}, attrs).of0;
    }
    store_vector(results, memory.out0 + at.of[1] + k * layout.strides[1][last - 1], 0);
  }
}
