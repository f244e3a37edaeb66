// Elementwise work on views and broadcasts of any rank. A row is a run along the last axis, where
// each operand is contiguous, or is an input that repeats one value.
//
// A thread keeps to one row. So it finds its offsets and loads the repeated values once, and the
// compiler hoists the arithmetic that needs only those.
//
// PlanVectorizedView defines RANK, HELD_VECTORS, and REPEATING, whose bit i is set if input i repeats.

#define REPEATS(i) ((REPEATING >> i & 1) != 0)

// The outputs decide where a row's vectors start, so an input's may be misaligned.
template <typename T>
static Vector<T> load_lanes(device const T* from, uint offset) {
  if (offset % kLanes == 0) return load_vector(from, offset / kLanes);
  return Vector<T>{{from[offset], from[offset + 1], from[offset + 2], from[offset + 3]}};
}

#define LOAD_REPEATED(i) if (REPEATS(i)) repeated.of##i = memory.in##i[row.of[i]];
#define LOAD_LANES(i) if (!REPEATS(i)) held[k].of##i = load_lanes(memory.in##i, row.of[i] + column);
#define LANE_OR_REPEATED(i) REPEATS(i) ? repeated.of##i : held[k].of##i.lanes[lane],
#define ONE_OR_REPEATED(i) REPEATS(i) ? repeated.of##i : memory.in##i[row.of[i] + column],
#define STORE_LANES(i) store_vector(results##i, memory.out##i, (start + column) / kLanes);
#define STORE_ONE(i) memory.out##i[start + column] = results.of##i;
static void run_vectorized_view(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  // Here, terms is how many threads share a row.
  const uint threads = layout.terms;
  const uint length = layout.shape[RANK - 1];
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint member = global_tid % threads;
  if (global_tid / threads * length >= layout.count) return;
  const Offsets<uint> row = locate(layout, global_tid / threads, RANK > 1 ? RANK - 1 : 1);
  Values repeated;
  EACH_INPUT(LOAD_REPEATED)

  // The whole vectors lie from `head` to `tail`. All outputs have the same strides.
  const uint start = row.of[kInputs];
  const uint to_aligned = (kLanes - start % kLanes) % kLanes;
  const uint head = to_aligned < length ? to_aligned : length;
  const uint tail = length - (length - head) % kLanes;
  InputVectors held[HELD_VECTORS];
#pragma unroll
  for (uint k = 0; k < HELD_VECTORS; ++k) {
    const uint column = head + (member + k * threads) * kLanes;
    if (column >= tail) break;
    EACH_INPUT(LOAD_LANES)
  }
#pragma unroll
  for (uint k = 0; k < HELD_VECTORS; ++k) {
    const uint column = head + (member + k * threads) * kLanes;
    if (column >= tail) break;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Results results = evaluate(Values{EACH_INPUT(LANE_OR_REPEATED)}, attrs);
      EACH_OUTPUT(SET_LANE)
    }
    EACH_OUTPUT(STORE_LANES)
  }
  for (uint edge = member; edge < head + length - tail; edge += threads) {
    const uint column = edge < head ? edge : tail + edge - head;
    const Results results = evaluate(Values{EACH_INPUT(ONE_OR_REPEATED)}, attrs);
    EACH_OUTPUT(STORE_ONE)
  }
}
