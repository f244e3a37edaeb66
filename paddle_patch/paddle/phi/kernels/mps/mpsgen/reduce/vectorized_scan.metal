// A running sum along contiguous rows. One SIMD group scans each row, a vector for each thread
// at a time.

// The exclusive prefix sum across a SIMD group. `value` becomes the group's total.
static NUMBER sum_before(uint member, thread NUMBER& value) {
  NUMBER before = 0;
#pragma unroll
  for (uint mask = 1; mask < kSimd; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (member & mask) before += other;
    value += other;
  }
  return before;
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static void run_vectorized_scan(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const bool exclusive = CONFIG0;
  const bool reverse = CONFIG1;
  const Row<uint> row = row_of(layout, ids);
  const uint vec_count = row.terms / kLanes;
  RowSum carried = RowSum::start();
  for (uint first = 0; first < vec_count; first += kSimd * kShortRowVectors) {
    InputVectors held[kShortRowVectors] = {};
#pragma unroll
    for (uint k = 0; k < kShortRowVectors; ++k) {
      const uint position = first + k * kSimd + row.member;
      const uint vec_index = reverse ? vec_count - 1 - position : position;
      if (position < vec_count) held[k] = InputVectors{EACH_INPUT(HOLD)};
    }
#pragma unroll
    for (uint k = 0; k < kShortRowVectors; ++k) {
      if (first + k * kSimd >= vec_count) continue;
      const uint position = first + k * kSimd + row.member;
      Reduced reduced[1] = {};
      NUMBER sums[kLanes + 1] = {};
#pragma unroll
      for (uint step = 0; step < kLanes; ++step) {
        const Values values = lane_of(held[k], reverse ? kLanes - 1 - step : step);
        sums[step + 1] = sums[step] + (position < vec_count ? term0(ARGUMENTS reduced, attrs) : 0);
      }
      NUMBER total = sums[kLanes];
      const NUMBER before = sum_before(row.member, total) - carried.lost;
      if (position < vec_count) {
        Vector<RESULT0> results;
#pragma unroll
        for (uint step = 0; step < kLanes; ++step) {
          const uint lane = reverse ? kLanes - 1 - step : step;
          const Values values = lane_of(held[k], lane);
          reduced[0] = carried.total + (before + sums[exclusive ? step : step + 1]);
          results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
        }
        const uint vec_index = reverse ? vec_count - 1 - position : position;
        store_vector(results, memory.out0 + row.start.of[kInputs], vec_index);
      }
      carried.add(total, 0);
    }
  }
}
