// A split reduction. Each pass is a dispatch, which leaves a partial result for each split of each
// row in scratch memory. Later dispatches join those, always in the same order.
//
// The plan defines PASS, and PARTIALS_ARE_COMBINED if run_split_combine follows each pass.

template <typename Reducer, typename Index>
INLINE device Reducer* partial_result(constant Layout<Index>& layout, ThreadIds ids,
                                      uint reduction, Index split, Index row) {
  device char* all = ids.scratch + reduction * layout.splits * layout.count * kPartialBytes;
  return reinterpret_cast<device Reducer*>(all) + split * layout.count + row;
}

#define PARTIAL(r, split) *partial_result<Reducer##r>(layout, ids, r, split, row.index + lane)
#define STORE_PARTIAL(r) \
  if (kPassOf##r == PASS) PARTIAL(r, row.split) = states[lane].reducer##r;
template <typename Index>
INLINE void store_partials(constant Layout<Index>& layout, ThreadIds ids,
                           thread const Row<Index>& row, thread const RowState* states) {
  if (!row.exists || row.member != 0) return;
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(STORE_PARTIAL)
  }
}

// Gives every thread of the group the result of the splits before `end`.
#define JOIN_PARTIAL(r) \
  if (kPassOf##r == pass) states[lane].reducer##r.join(PARTIAL(r, split));
template <uint pass, typename Index>
INLINE void join_partials(constant Layout<Index>& layout, ThreadIds ids,
                          thread const Row<Index>& row, Index end, thread RowState* states) {
#pragma unroll 4
  for (Index split = row.member; split < end; split += REDUCE_WIDTH) {
#pragma unroll
    for (uint lane = 0; lane < ROW_LANES; ++lane) {
      EACH_REDUCTION(JOIN_PARTIAL)
    }
  }
  gather_pass<pass>(row.group, states);
}

#define LOAD_COMBINED(r) \
  if (kPassOf##r == pass) { \
    Reducer##r combined = PARTIAL(r, Index(0)); \
    states[lane].reduced[r] = combined.result(); \
  }
template <uint pass, typename Index>
INLINE void resume_pass(constant Layout<Index>& layout, ThreadIds ids,
                        thread const Row<Index>& row, thread RowState* states) {
  if (pass >= PASS) return;
  if (!PARTIALS_ARE_COMBINED) return join_partials<pass>(layout, ids, row, layout.splits, states);
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(LOAD_COMBINED)
  }
}

// Starts from the results of the passes before this one.
#define RESUME_PASS(pass) resume_pass<pass>(layout, ids, row, states);
template <typename Index>
INLINE void resume_rows(constant Layout<Index>& layout, ThreadIds ids,
                        thread const Row<Index>& row, thread RowState* states) {
  start_rows(states);
  EACH_PASS(RESUME_PASS)
}

template <typename Index>
static void run_split_reduce(Memory memory, constant Layout<Index>& layout,
                             constant Attributes& attrs, ThreadIds ids, bool reverse = false) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  add_split<PASS>(memory, layout, attrs, row, states, reverse);
  gather_pass<PASS>(row.group, states);
  store_partials(layout, ids, row, states);
}

// One group for each row joins the partial results of a pass, and writes the result over the first
// of them. If it is the last dispatch, it writes the row outputs instead.
template <bool is_last, typename Index>
static void run_split_combine(Memory memory, constant Layout<Index>& layout,
                              constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  join_partials<PASS>(layout, ids, row, layout.splits, states);
  if (is_last) return store_row_outputs(memory, layout, attrs, row, states);
  store_partials(layout, ids, row, states);
}

template <typename Index>
static void run_split_store(Memory memory, constant Layout<Index>& layout,
                            constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  store_outputs(memory, layout, attrs, row, states);
}

#ifdef IS_SCAN
template <typename Index>
static void run_split_totals(Memory memory, constant Layout<Index>& layout,
                             constant Attributes& attrs, ThreadIds ids) {
  run_split_reduce(memory, layout, attrs, ids, kIsReversed);
}

// Each split's scan starts from the total of the splits before it.
template <typename Index>
static void run_split_scan(Memory memory, constant Layout<Index>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  start_rows(states);
  join_partials<0>(layout, ids, row, row.split, states);
  scan_split(memory, layout, attrs, row, states);
}
#endif
