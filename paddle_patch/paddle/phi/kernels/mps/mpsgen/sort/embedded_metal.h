// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// Generated from this folder's .metal files and params.h, in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kKeysSource[] = R"METAL(
// Elements are sorted by integer keys, in ascending order.

typedef SortParams Attributes;

// As on Paddle's CPU, the two zeros are equal, and NaN is above everything.
static int key_of(float value) {
  const int bits = as_type<int>(value);
  const int size = bits & 0x7fffffff;
  if (size > 0x7f800000) return 0x7fffffff;
  return bits < 0 ? -size : size;
}

static int key_of(int value) { return value; }
static long key_of(long value) { return value; }

static int offset_of(constant SortParams& p, int row, int position, int length) {
  return (row / p.inner * length + position) * p.inner + row % p.inner;
}
)METAL";

inline constexpr char kMergeRunsSource[] = R"METAL(
// A later pass of a sort. Each thread finds one element's rank in the other runs of its group.

static void compute_element(device const INPUT0* positions, device const INPUT1* keys,
                            device RESULT0* merged_positions, device RESULT1* merged_keys,
                            constant SortParams& p, int element) {
  const int row = element / p.inner / p.length * p.inner + element % p.inner;
  const int position = element / p.inner % p.length;
  const int own = position / p.run;
  const int group = own / p.ways;
  const INPUT1 key = keys[element];
  int rank = position - own * p.run;
  for (int run = group * p.ways; run < (group + 1) * p.ways; ++run) {
    const int left = p.length - run * p.run;
    if (left <= 0 || rank >= p.merged_run) break;
    if (run == own) continue;
    rank += count_before(keys + offset_of(p, row, run * p.run, p.length),
                         left < p.run ? left : p.run, p.inner, key, run < own);
  }
  if (rank >= p.merged_run) return;
  const int at = offset_of(p, row, group * p.merged_run + rank, p.merged_length);
  merged_positions[at] = positions[element];
  merged_keys[at] = key;
}
)METAL";

inline constexpr char kSearchSource[] = R"METAL(
// How many of a run's keys go before this one. To keep the sort stable, equal keys do if their
// run is the earlier one.
template <typename Keys, typename Key>
static int count_before(Keys run, int length, int stride, Key key, bool is_earlier) {
  int low = 0;
  int high = length;
  while (low < high) {
    const int middle = (low + high) / 2;
    const Key other = run[middle * stride];
    const bool goes_before = other < key || (is_earlier && other == key);
    low = goes_before ? middle + 1 : low;
    high = goes_before ? high : middle;
  }
  return low;
}
)METAL";

inline constexpr char kSortTilesSource[] = R"METAL(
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
)METAL";

inline constexpr char kSortParamsSource[] = R"METAL(
// One pass merges groups of sorted runs. Its input has the shape [outer,
// length, inner], where a row lies along the middle axis.
struct SortParams {
  int rows, inner;
  // The elements in a row and in a run. Only a row's last run may be shorter.
  int length, run;
  // The runs in a group.
  int ways;
  // The same for the output. A merged run is cut to the number that is wanted.
  int merged_length, merged_run;
  int descending;
  // The elements that one threadgroup sorts, in the first pass.
  int tile;
};
)METAL";

}  // namespace phi::mpsgen
