// What the passes of a split reduction share. The first pass reduces each split of each row to a
// partial result in scratch memory, and the second combines those.

static device Reducer0* partial_result(ThreadIds ids, constant Layout<uint>& layout,
                                       uint row, uint split_index) {
  return reinterpret_cast<device Reducer0*>(ids.scratch) + split_index * layout.count + row;
}

// The terms of a row from first up to end.
struct Split {
  Row<uint> row;
  uint first;
  uint end;
};

static Split split_of(constant Layout<uint>& layout, uint row, uint split_index) {
  // A split is a whole number of vectors, so the last few may be empty.
  const uint terms = ((layout.terms - 1) / layout.splits / kLanes + 1) * kLanes;
  Split split;
  split.row.index = row;
  split.row.terms = layout.terms;
  split.row.start = locate(layout, row * layout.terms);
  split.first = split_index * terms;
  split.end = split.first + terms < layout.terms ? split.first + terms : layout.terms;
  return split;
}
