// The first pass of a split reduction down columns. Neighbouring rows of the reduction are
// adjacent in memory, so each thread reduces one split of kLanes rows with vector loads.

#define HOLD_ACROSS(i) \
  load_or_repeat(memory.in##i + at.of[i], 0, beside.of[i] - split.row.start.of[i]),
static void run_split_columns(Memory memory, constant Layout<uint>& layout,
                              constant Attributes& attrs, ThreadIds ids) {
  const uint vec_count = layout.count / kLanes;
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint split_index = global_tid / vec_count;
  if (split_index >= layout.splits) return;
  const Split split = split_of(layout, global_tid % vec_count * kLanes, split_index);
  const Offsets<uint> beside = locate(layout, (split.row.index + 1) * layout.terms);
  Reducer0 reducers[kLanes];
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) reducers[lane] = Reducer0::start();
  for (uint first = split.first; first < split.end; first += kLongRowVectors) {
    InputVectors held[kLongRowVectors];
#pragma unroll
    for (uint k = 0; k < kLongRowVectors; ++k) {
      const Offsets<uint> at = locate_term(layout, split.row, first + k);
      if (first + k < split.end) held[k] = InputVectors{EACH_INPUT(HOLD_ACROSS)};
    }
#pragma unroll
    for (uint k = 0; k < kLongRowVectors; ++k) {
      if (first + k >= split.end) continue;
#pragma unroll
      for (uint lane = 0; lane < kLanes; ++lane) {
        reducers[lane].add(Term0::of(lane_of(held[k], lane), nullptr, attrs), long(first + k));
      }
    }
  }
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) {
    *partial_result(ids, layout, split.row.index + lane, split_index) = reducers[lane];
  }
}
