// The first pass of a sort. Each threadgroup sorts a tile in threadgroup memory: several short
// rows, or a part of a long one. In each round, every element finds its rank in the next run.

typedef RESULT1 Key;

static void run_sort_tiles(Memory memory, constant Layout<uint>&, constant SortParams& p,
                           ThreadIds ids) {
  // Each round reads one half of these, and writes the other.
  threadgroup Key* keys = reinterpret_cast<threadgroup Key*>(ids.shared);
  threadgroup int* positions = reinterpret_cast<threadgroup int*>(keys + 2 * p.tile);
  const int groups_in_row = (p.length + p.ways - 1) / p.ways;
  const int first_group = ids.group * (p.tile / p.ways);
  const Key padding = sizeof(Key) == 4 ? Key(0x7fffffff) : Key(0x7fffffffffffffffL);

  for (int i = ids.tid; i < p.tile; i += ids.group_size) {
    const int group = first_group + i / p.ways;
    const int row = group / groups_in_row;
    const int position = group % groups_in_row * p.ways + i % p.ways;
    Key key = padding;
    if (row < p.rows && position < p.length) {
      key = key_of(NUMBER(memory.in0[offset_of(p, row, position, p.length)]));
      if (p.descending) key = ~key;
    }
    keys[i] = key;
    positions[i] = position;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  int from = 0;
  for (int run = 1; run < p.ways; run *= 2) {
    const int to = p.tile - from;
    for (int i = ids.tid; i < p.tile; i += ids.group_size) {
      const Key key = keys[from + i];
      const int other = (i ^ run) & -run;
      const int target = (i & ~run) + count_before(keys + from + other, run, 1, key, other < i);
      keys[to + target] = key;
      positions[to + target] = positions[from + i];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    from = to;
  }

  for (int i = ids.tid; i < p.tile; i += ids.group_size) {
    const int group = first_group + i / p.ways;
    const int row = group / groups_in_row;
    const int rank = i % p.ways;
    if (row >= p.rows || rank >= p.merged_run || positions[from + i] >= p.length) continue;
    const int at = offset_of(p, row, group % groups_in_row * p.merged_run + rank, p.merged_length);
    memory.out0[at] = positions[from + i];
    memory.out1[at] = keys[from + i];
  }
}
