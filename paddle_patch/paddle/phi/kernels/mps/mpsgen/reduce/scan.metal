// A running sum along rows of any length and stride. A formula supplies term0 and evaluate0.

// Each thread sums one chunk of the row, adds up the totals of the chunks before it, and then
// scans its own chunk.
template <typename Index>
static void run_scan(Memory memory, constant Layout<Index>& layout,
                     constant Attributes& attrs, ThreadIds ids) {
  const bool exclusive = CONFIG0;
  const bool reverse = CONFIG1;
  const Row<Index> row = row_of(layout, ids);
  const Index chunk = (row.terms + row.group.size - 1) / row.group.size;
  const Index first = row.member * chunk;
  const Index end = first + chunk < row.terms ? first + chunk : row.terms;
  Reduced reduced[1] = {};

  RowSum own = RowSum::start();
  for (Index k = first; k < end && row.group.size > 1; ++k) {
    const Index term = reverse ? row.terms - 1 - k : k;
    const Values values = load(memory, locate_term(layout, row, term));
    own.add(term0(ARGUMENTS reduced, attrs), 0);
  }
  threadgroup NUMBER* totals = reinterpret_cast<threadgroup NUMBER*>(ids.shared);
  totals[ids.tid] = own.total;
  threadgroup_barrier(mem_flags::mem_threadgroup);

  RowSum running = RowSum::start();
  for (uint other = ids.tid - uint(row.member); other < ids.tid; ++other) {
    running.add(totals[other], 0);
  }
  for (Index k = first; k < end; ++k) {
    const Index term = reverse ? row.terms - 1 - k : k;
    const Offsets<Index> at = locate_term(layout, row, term);
    const Values values = load(memory, at);
    const NUMBER before = running.total;
    running.add(term0(ARGUMENTS reduced, attrs), 0);
    reduced[0] = exclusive ? before : running.total;
    memory.out0[at.of[kInputs]] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
  }
}
