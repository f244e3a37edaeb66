// The offsets are sorted, so values with the same target form a run, in the index's order. One
// thread of each run combines them. That needs no atomics, and gives the same bits every time.
//
// Where an index selects a wide slice, a thread takes kSliceElements of its elements.

typedef SortedScatterParams Attributes;

// Where the value lies that was sorted to that position.
static int value_offset(device const int* order, constant SortedScatterParams& p, int position) {
  return p.rivals.rank == 0 ? 0 : offsets_in(p.rivals, uint(order[position])).value;
}

static void compute_element(device const INPUT0* values, device const int* offsets,
                            device const int* order, device RESULT0* out,
                            constant SortedScatterParams& p, int element) {
  const LoopOffsets at = offsets_in(p.threads, uint(element));
  const int target = offsets[at.index];
  // A bad index has no target.
  if (target < 0) return;
  values += at.value;
  out += target + at.x;
  int position = at.index;
  if (mode_of(p.combining) == kSet) {
    if (position + 1 < p.count && offsets[position + 1] == target) return;
    values += value_offset(order, p, position);
#pragma unroll
    for (int k = 0; k < kSliceElements; ++k) out[k * p.x_step] = RESULT0(values[k * p.value_step]);
    return;
  }
  if (position > 0 && offsets[position - 1] == target) return;
  Total totals[kSliceElements];
#pragma unroll
  for (int k = 0; k < kSliceElements; ++k) totals[k] = start_total(out + k * p.x_step, p.combining);
  for (; position < p.count && offsets[position] == target; ++position) {
    const int first = value_offset(order, p, position);
    // All loads come first, so that they overlap.
    Number loaded[kSliceElements];
#pragma unroll
    for (int k = 0; k < kSliceElements; ++k) loaded[k] = Number(values[first + k * p.value_step]);
#pragma unroll
    for (int k = 0; k < kSliceElements; ++k) combine(totals[k], loaded[k], p.combining);
  }
#pragma unroll
  for (int k = 0; k < kSliceElements; ++k) out[k * p.x_step] = result_of(totals[k], p.combining);
}
