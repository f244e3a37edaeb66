// A running sum or product. A formula supplies Reducer0, term0 and evaluate0. A tile lies within
// one SIMD group, so it needs no barrier.

#define IS_SCAN
enum { kIsExclusive = CONFIG0, kIsReversed = CONFIG1 };

static NUMBER combine(NUMBER a, NUMBER b) { return Reducer0::Combining::combine(a, b); }

// The exclusive scan across a group. `value` becomes the group's total.
INLINE NUMBER scan_across(ReduceGroup group, thread NUMBER& value) {
  NUMBER before = Reducer0::padding();
  for (uint mask = group.stride; mask < group.stride * group.size; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (group.tid & mask) before = combine(before, other);
    value = combine(value, other);
  }
  return before;
}

// Scans one row's lanes of a vector. `carried` holds all the terms before the group's.
INLINE void scan_vector(constant Attributes& attrs, ReduceGroup group, InputVectors inputs,
                        bool exists, uint row_lane, thread Reducer0& carried,
                        thread Vector<RESULT0>& results) {
  Reduced reduced[1] = {};
  NUMBER own[TERM_LANES + 1] = {Reducer0::padding()};
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const Values values = lane_of(inputs, row_lane + (kIsReversed ? TERM_LANES - 1 - step : step));
    const NUMBER term = exists ? term0(ARGUMENTS reduced, attrs) : Reducer0::padding();
    own[step + 1] = combine(own[step], term);
  }
  NUMBER total = own[TERM_LANES];
  const NUMBER before = scan_across(group, total);
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const uint lane = row_lane + (kIsReversed ? TERM_LANES - 1 - step : step);
    const Values values = lane_of(inputs, lane);
    reduced[0] = carried.with(combine(before, own[kIsExclusive ? step : step + 1]));
    results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
  }
  carried.join(Reducer0{total});
}

// All splits have the same length here, since a SIMD group's threads must shuffle together.
template <typename Index>
INLINE void scan_split(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                       thread const Row<Index>& row, thread RowState* before) {
  Reducer0 carried[ROW_LANES];
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    carried[lane] = Reducer0{before[lane].reducer0.result()};
  }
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
