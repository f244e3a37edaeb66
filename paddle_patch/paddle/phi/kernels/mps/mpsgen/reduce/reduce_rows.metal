// The schedule for reductions.
//
// For reduction r, a formula supplies Reducer<r>, term<r> and kPassOf<r>. A term may read the
// reductions of earlier passes. The formula lists its passes in EACH_PASS, its reductions in
// EACH_REDUCTION, and its outputs in EACH_FULL_OUTPUT and EACH_ROW_OUTPUT.

// What a thread knows of each of its rows.
#define REDUCER(r) Reducer##r reducer##r;
struct RowState {
  EACH_REDUCTION(REDUCER)
  Reduced reduced[kReductions];
};

#define START(r) Reducer##r::start(),
INLINE void start_rows(thread RowState* states) {
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) states[lane] = RowState{EACH_REDUCTION(START) {}};
}

#define ADD_TERMS(r) \
  if (kPassOf##r == pass) { \
    Reducer##r::Term terms[kChunkTerms]; \
    _Pragma("unroll") for (uint j = 0; j < kChunkTerms; ++j) { \
      const Values values = lane_of(chunk.vectors[j / TERM_LANES], lane + j % TERM_LANES); \
      const Reducer##r::Term term = term##r(ARGUMENTS states[lane].reduced, attrs); \
      terms[j] = chunk.has(j / TERM_LANES) ? term : Reducer##r::padding(); \
    } \
    states[lane].reducer##r.join(Reducer##r::of<kChunkTerms>(terms, indices)); \
  }
template <uint pass, typename Index>
INLINE void add_chunk(constant Attributes& attrs, thread const Row<Index>& row,
                      thread const Chunk<Index>& chunk, thread RowState* states) {
  const ChunkIndices indices = {long(chunk.first * TERM_LANES), row.group.size * TERM_LANES,
                                TERM_LANES, chunk.count * TERM_LANES};
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(ADD_TERMS)
  }
}

// Reads this thread's terms for one pass. A reversed scan counts its splits from the row's end.
template <uint pass, typename Index>
INLINE void add_split(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                      thread const Row<Index>& row, thread RowState* states, bool reverse = false) {
  for (Index first = row.first + row.member; first < row.end && first < row.vectors;
       first += CHUNK_VECTORS * REDUCE_WIDTH) {
    add_chunk<pass>(attrs, row, load_chunk(memory, layout, row, first, reverse), states);
  }
}

#define GATHER(r) \
  if (kPassOf##r == pass) { \
    states[lane].reducer##r.gather(group); \
    states[lane].reduced[r] = states[lane].reducer##r.result(); \
  }
template <uint pass>
INLINE void gather_pass(ReduceGroup group, thread RowState* states) {
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(GATHER)
  }
}

#define STORE_ROW(i) \
  memory.out##i[at.of[kInputs + i]] = RESULT##i(evaluate##i(ARGUMENTS states[lane].reduced, attrs));
template <typename Index>
INLINE void store_row_outputs(Memory memory, constant Layout<Index>& layout,
                              constant Attributes& attrs, thread const Row<Index>& row,
                              thread const RowState* states) {
  if (!row.exists || row.member != 0 || row.split != 0) return;
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    // A row output reads only inputs that are constant along the row.
    const Offsets<Index> at = lane == 0 ? row.start : locate_row(layout, row.index + lane);
    const Values values = load(memory, at);
    EACH_ROW_OUTPUT(STORE_ROW)
  }
}

#define RESULTS(i) Vector<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = \
      RESULT##i(evaluate##i(ARGUMENTS states[lane % ROW_LANES].reduced, attrs));
#define STORE_LANES(i) store_lanes(results##i, memory.out##i + chunk.at[k].of[kInputs + i]);
template <typename Index>
INLINE void store_chunk(Memory memory, constant Attributes& attrs,
                        thread const Chunk<Index>& chunk, thread const RowState* states) {
#pragma unroll
  for (uint k = 0; k < CHUNK_VECTORS; ++k) {
    if (!chunk.has(k)) continue;
    EACH_FULL_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kVectorSize; ++lane) {
      const Values values = lane_of(chunk.vectors[k], lane);
      EACH_FULL_OUTPUT(EVALUATE)
    }
    EACH_FULL_OUTPUT(STORE_LANES)
  }
}

template <typename Index>
INLINE void store_outputs(Memory memory, constant Layout<Index>& layout,
                          constant Attributes& attrs, thread const Row<Index>& row,
                          thread const RowState* states) {
  store_row_outputs(memory, layout, attrs, row, states);
  if (kFullOutputs == 0 || !row.exists) return;
  for (Index first = row.first + row.member; first < row.end && first < row.vectors;
       first += CHUNK_VECTORS * REDUCE_WIDTH) {
    store_chunk(memory, attrs, load_chunk(memory, layout, row, first), states);
  }
}

// Rows of any length. Each pass reads them again.
#define STREAMED_PASS(pass) \
  add_split<pass>(memory, layout, attrs, row, states); \
  gather_pass<pass>(row.group, states);
template <typename Index>
static void run_streamed(Memory memory, constant Layout<Index>& layout,
                         constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  start_rows(states);
  EACH_PASS(STREAMED_PASS)
  store_outputs(memory, layout, attrs, row, states);
}

// Rows that are one chunk for each thread. They are read once, and held in registers.
#define HELD_PASS(pass) \
  add_chunk<pass>(attrs, row, held, states); \
  gather_pass<pass>(row.group, states);
template <typename Index>
static void run_held(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                     ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  const Chunk<Index> held = load_chunk(memory, layout, row, Index(row.member));
  RowState states[ROW_LANES];
  start_rows(states);
  EACH_PASS(HELD_PASS)
  store_row_outputs(memory, layout, attrs, row, states);
  if (kFullOutputs > 0 && row.exists) store_chunk(memory, attrs, held, states);
}
