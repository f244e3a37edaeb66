// The second pass of a split reduction. It combines each row's partial results in a fixed order.

static void run_split_combine(Memory memory, constant Layout<uint>& layout,
                              constant Attributes& attrs, ThreadIds ids) {
  const Row<uint> row = row_of(layout, ids);
  const uint splits = row.exists ? layout.splits : 0;
  Reducer0 reducer = Reducer0::start();
#pragma unroll 8
  for (uint split = row.member; split < splits; split += row.group.size) {
    reducer.join(*partial_result(ids, layout, row.index, split));
  }
  reducer.gather(row.group);
  const Reduced reduced[1] = {reducer.result()};
  store_row(memory, row, reduced, attrs);
}
