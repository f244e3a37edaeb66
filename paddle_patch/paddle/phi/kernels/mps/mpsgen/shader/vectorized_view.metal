// Elementwise work on views of any rank. Along the last axis, each operand is contiguous and
// aligned for vector loads, or is broadcast.

#define LOAD_AT(i) \
  load_or_repeat(memory.in##i + at[k].of[i], 0, layout.strides[i][layout.rank - 1]),
#define STORE_AT(i) store_vector(results##i, memory.out##i + at[k].of[kInputs + i], 0);
static void run_vectorized_view(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const uint first = ids.group * ids.group_size * kVectorsPerThread + ids.tid;
  const uint vec_count = layout.count / kLanes;
  Offsets<uint> at[kVectorsPerThread];
  InputVectors held[kVectorsPerThread];
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index >= vec_count) continue;
    at[k] = locate(layout, vec_index * kLanes);
    held[k] = InputVectors{EACH_INPUT(LOAD_AT)};
  }
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    if (first + k * ids.group_size >= vec_count) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_OUTPUT(EVALUATE)
    }
    EACH_OUTPUT(STORE_AT)
  }
}
