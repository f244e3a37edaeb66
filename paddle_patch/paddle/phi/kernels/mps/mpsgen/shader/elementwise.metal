// The elementwise schedule. A formula supplies evaluate0, evaluate1 and so on, one for each output.

// A fused chain defines HAS_CHAIN, and computes all its outputs at once.
#ifdef HAS_CHAIN
static Results evaluate(Values values, constant Attributes& attrs) {
  return evaluate_chain(ARGUMENTS attrs);
}
#else
#define RESULT_FIELD(i) RESULT##i of##i;
struct Results {
  EACH_OUTPUT(RESULT_FIELD)
};

#define EVALUATE(i) RESULT##i(evaluate##i(ARGUMENTS attrs)),
static Results evaluate(Values values, constant Attributes& attrs) {
  return Results{EACH_OUTPUT(EVALUATE)};
}
#endif

enum Repeats { kNothing, kScalars, kRowsOrColumns };

#define LOAD_VECTOR(i) load_vector(memory.in##i, vec_index),
#define LOAD_OR_REPEAT(i) \
  load_or_repeat(memory.in##i, vec_index, layout.strides[i][0]),
#define LOAD_FROM_ROW(i) \
  load_or_repeat(memory.in##i + row * layout.strides[i][0], column, \
                 layout.strides[i][1]),
template <Repeats repeats>
static InputVectors load_vectors(Memory memory, constant Layout<uint>& layout, uint vec_index) {
  if (repeats == kNothing) return InputVectors{EACH_INPUT(LOAD_VECTOR)};
  if (repeats == kScalars) return InputVectors{EACH_INPUT(LOAD_OR_REPEAT)};
  const uint row = vec_index / (layout.shape[1] / kLanes);
  const uint column = vec_index % (layout.shape[1] / kLanes);
  return InputVectors{EACH_INPUT(LOAD_FROM_ROW)};
}

#define STORE(i) memory.out##i[at.of[kInputs + i]] = results.of##i;
template <typename Index>
static void run_one(Memory memory, Offsets<Index> at, constant Attributes& attrs) {
  const Results results = evaluate(load(memory, at), attrs);
  EACH_OUTPUT(STORE)
}

#define RESULTS(i) Vector<RESULT##i> results##i;
#define SET_LANE(i) results##i.lanes[lane] = results.of##i;
#define STORE_VECTOR(i) store_vector(results##i, memory.out##i, vec_index);
template <Repeats repeats>
static void run_vectorized(Memory memory, constant Layout<uint>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const uint first = ids.group * ids.group_size * kVectorsPerThread + ids.tid;
  const uint vec_count = layout.count / kLanes;
  // All loads come first, so that they are in flight together.
  InputVectors held[kVectorsPerThread];
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index < vec_count) held[k] = load_vectors<repeats>(memory, layout, vec_index);
  }
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index >= vec_count) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Results results = evaluate(lane_of(held[k], lane), attrs);
      EACH_OUTPUT(SET_LANE)
    }
    EACH_OUTPUT(STORE_VECTOR)
  }
  if (first < layout.count % kLanes) {
    Offsets<uint> at;
    for (uint i = 0; i < kOperands; ++i) {
      at.of[i] = (vec_count * kLanes + first) * layout.strides[i][0];
    }
    run_one(memory, at, attrs);
  }
}

template <typename Index>
static void run_strided(Memory memory, constant Layout<Index>& layout,
                        constant Attributes& attrs, ThreadIds ids) {
  // Here, terms is how many elements a thread takes.
  const Index first = Index(ids.group) * ids.group_size * layout.terms + ids.tid;
  for (uint k = 0; k < layout.terms; ++k) {
    const Index element = first + k * ids.group_size;
    if (element >= layout.count) return;
    run_one(memory, locate(layout, element, uint(layout.rank)), attrs);
  }
}
