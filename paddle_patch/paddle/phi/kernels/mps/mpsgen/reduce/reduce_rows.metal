// The schedule for reductions. One ReduceGroup reduces each row.
//
// For reduction r, a formula supplies Reducer<r> and term<r>, which may read the reductions before
// it. It lists them in EACH_REDUCTION, and its outputs in EACH_FULL_OUTPUT and EACH_ROW_OUTPUT.

#define ONE_MORE(i) +1
enum {
  kReductions = 0 EACH_REDUCTION(ONE_MORE),
  kFullOutputs = 0 EACH_FULL_OUTPUT(ONE_MORE)
};

#define TERM(r) \
  struct Term##r { \
    static NUMBER of(Values values, thread const Reduced* reduced, \
                     constant Attributes& attrs) { \
      return term##r(ARGUMENTS reduced, attrs); \
    } \
  };
EACH_REDUCTION(TERM)

#define STORE(i) \
  memory.out##i[at.of[kInputs + i]] = \
      RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
template <typename Index>
static void store_row(Memory memory, thread const Row<Index>& row,
                      thread const Reduced* reduced, constant Attributes& attrs) {
  if (!row.exists || row.member != 0) return;
  // A row's own outputs read no element.
  const Values values = {};
  const Offsets<Index> at = row.start;
  EACH_ROW_OUTPUT(STORE)
}

// Any axes and any length. Each reduction reads the row again.
template <typename Reducer, typename Term, typename Index>
static Reduced reduce_any(Memory memory, constant Layout<Index>& layout,
                          constant Attributes& attrs, thread const Row<Index>& row,
                          thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
  for (Index term = row.member; term < row.terms; term += row.group.size) {
    const Values values = load(memory, locate_term(layout, row, term));
    reducer.add(Term::of(values, reduced, attrs), long(term));
  }
  reducer.gather(row.group);
  return reducer.result();
}

#define REDUCE_ANY(r) \
  reduced[r] = reduce_any<Reducer##r, Term##r>(memory, layout, attrs, row, reduced);
template <typename Index>
static void run_any_axis(Memory memory, constant Layout<Index>& layout,
                         constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_ANY)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
  for (Index term = row.member; term < row.terms; term += row.group.size) {
    const Offsets<Index> at = locate_term(layout, row, term);
    const Values values = load(memory, at);
    EACH_FULL_OUTPUT(STORE)
  }
}

// Contiguous rows, each read once and held in registers.
template <typename Reducer, typename Term, uint count>
static Reduced reduce_held(thread const InputVectors* held, constant Attributes& attrs,
                           thread const Row<uint>& row, thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index >= row.terms / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term::of(lane_of(held[k], lane), reduced, attrs);
    }
    reducer.add_vector(terms, long(vec_index * kLanes));
  }
  reducer.gather(row.group);
  return reducer.result();
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
#define REDUCE_HELD(r) \
  reduced[r] = reduce_held<Reducer##r, Term##r, count>(held, attrs, row, reduced);
#define RESULTS(i) Vector<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
#define STORE_VECTOR(i) \
  store_vector(results##i, memory.out##i + row.start.of[kInputs + i], vec_index);
template <uint count>
static void run_held_rows(Memory memory, constant Layout<uint>& layout,
                          constant Attributes& attrs, ThreadIds ids) {
  const Row<uint> row = row_of(layout, ids);
  InputVectors held[count];
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index < row.terms / kLanes) held[k] = InputVectors{EACH_INPUT(HOLD)};
  }
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_HELD)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index >= row.terms / kLanes) continue;
    EACH_FULL_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_FULL_OUTPUT(EVALUATE)
    }
    EACH_FULL_OUTPUT(STORE_VECTOR)
  }
}
