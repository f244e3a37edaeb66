// How a thread finds its row, and the terms in it.

// A thread's share of a row. Past the last row, it has no terms.
template <typename Index>
struct Row {
  bool exists;
  Index index;
  Index member;  // This thread's index within the group.
  Index terms;
  Offsets<Index> start;
  ReduceGroup group;
};

template <typename Index>
static Row<Index> row_of(constant Layout<Index>& layout, ThreadIds ids) {
  const Index global_tid = Index(ids.group) * ids.group_size + ids.tid;
  Row<Index> row;
  row.group = ReduceGroup{uint(layout.reduce_width), ids.tid, ids.shared};
  row.index = global_tid / layout.reduce_width;
  row.member = global_tid & (layout.reduce_width - 1);
  row.exists = row.index < layout.count;
  row.terms = row.exists ? layout.terms : 0;
  row.start = locate(layout, row.index * (layout.terms ? layout.terms : 1));
  return row;
}

template <typename Index>
static Offsets<Index> locate_term(constant Layout<Index>& layout,
                                  thread const Row<Index>& row, Index term) {
  const uint last = uint(layout.rank) - 1;
  if (row.terms != layout.shape[last]) {
    return locate(layout, row.index * row.terms + term);
  }
  Offsets<Index> at = row.start;
  for (uint i = 0; i < kOperands; ++i) at.of[i] += term * layout.strides[i][last];
  return at;
}
