// The first pass of a split reduction along long rows. Each threadgroup is one SIMD group, so it
// needs no barrier, and reduces one split.

#define HOLD_OF_SPLIT(i) \
  load_or_repeat(memory.in##i + split.row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static Reducer0 reduce_vectors(Memory memory, constant Layout<uint>& layout,
                               constant Attributes& attrs, thread const Split& split, uint first) {
  Reducer0 reducer = Reducer0::start();
  InputVectors held[kLongRowVectors];
#pragma unroll
  for (uint k = 0; k < kLongRowVectors; ++k) {
    const uint vec_index = first + k * kSimd;
    if (vec_index < split.end / kLanes) held[k] = InputVectors{EACH_INPUT(HOLD_OF_SPLIT)};
  }
#pragma unroll
  for (uint k = 0; k < kLongRowVectors; ++k) {
    const uint vec_index = first + k * kSimd;
    if (vec_index >= split.end / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term0::of(lane_of(held[k], lane), nullptr, attrs);
    }
    reducer.add_vector(terms, long(vec_index * kLanes));
  }
  return reducer;
}

template <bool is_vectorized>
static void run_split_rows(Memory memory, constant Layout<uint>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const uint split_index = ids.group % layout.splits;
  const Split split = split_of(layout, ids.group / layout.splits, split_index);
  Reducer0 reducer = Reducer0::start();
  if (is_vectorized) {
    for (uint vec_index = split.first / kLanes + ids.tid; vec_index < split.end / kLanes;
         vec_index += kLongRowVectors * kSimd) {
      reducer.join(reduce_vectors(memory, layout, attrs, split, vec_index));
    }
  } else {
#pragma unroll 8
    for (uint term = split.first + ids.tid; term < split.end; term += kSimd) {
      const Values values = load(memory, locate_term(layout, split.row, term));
      reducer.add(Term0::of(values, nullptr, attrs), long(term));
    }
  }
  reducer.gather(ReduceGroup{kSimd, ids.tid, ids.shared});
  if (ids.tid == 0) *partial_result(ids, layout, split.row.index, split_index) = reducer;
}
