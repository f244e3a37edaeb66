// A running sum. A formula supplies term0 and evaluate0. A tile lies within one SIMD group, so it
// needs no barrier.

#define IS_SCAN
enum { kIsExclusive = CONFIG0, kIsReversed = CONFIG1 };

// The exclusive prefix sum across a group. `value` becomes the group's total.
INLINE NUMBER sum_before(ReduceGroup group, thread NUMBER& value) {
  NUMBER before = 0;
  for (uint mask = group.stride; mask < group.stride * group.size; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (group.tid & mask) before += other;
    value += other;
  }
  return before;
}

// Scans one row's lanes of a vector. `carried` is the sum of all the terms before the group's.
INLINE void scan_vector(constant Attributes& attrs, ReduceGroup group, InputVectors inputs,
                        bool exists, uint row_lane, thread RowSum& carried,
                        thread Vector<RESULT0>& results) {
  Reduced reduced[1] = {};
  NUMBER sums[TERM_LANES + 1] = {};
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const Values values = lane_of(inputs, row_lane + (kIsReversed ? TERM_LANES - 1 - step : step));
    sums[step + 1] = sums[step] + (exists ? term0(ARGUMENTS reduced, attrs) : 0);
  }
  NUMBER total = sums[TERM_LANES];
  const NUMBER before = sum_before(group, total) - carried.lost;
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const uint lane = row_lane + (kIsReversed ? TERM_LANES - 1 - step : step);
    const Values values = lane_of(inputs, lane);
    reduced[0] = carried.total + (before + sums[kIsExclusive ? step : step + 1]);
    results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
  }
  carried.join(RowSum{total, 0});
}

// All splits have the same length here, since a SIMD group's threads must shuffle together.
template <typename Index>
INLINE void scan_split(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                       thread const Row<Index>& row, thread const RowState* before) {
  RowSum carried[ROW_LANES];
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) carried[lane] = RowSum{before[lane].reduced[0], 0};
  for (Index first = row.first; first < row.end; first += CHUNK_VECTORS * REDUCE_WIDTH) {
    const Chunk<Index> chunk = load_chunk(memory, layout, row, first + row.member, kIsReversed);
#pragma unroll
    for (uint k = 0; k < CHUNK_VECTORS; ++k) {
      Vector<RESULT0> results;
#pragma unroll
      for (uint lane = 0; lane < ROW_LANES; ++lane) {
        scan_vector(attrs, row.group, chunk.vectors[k], chunk.has(k), lane, carried[lane], results);
      }
      if (row.exists && chunk.has(k)) store_lanes(results, memory.out0 + chunk.at[k].of[kInputs]);
    }
  }
}

template <typename Index>
static void run_scan(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                     ThreadIds ids) {
  RowState states[ROW_LANES];
  start_rows(states);
  scan_split(memory, layout, attrs, row_of(layout, ids), states);
}
