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

inline constexpr char kCombineSource[] = R"METAL(
// Combines the values that a scatter has for one element.

typedef WIDE_RESULT0 Number;

struct Total {
  Number value;
  // The rounding error of a sum.
  Number lost;
  int count;
};

// Most scatters are sums, so those have shaders of their own, which test no mode.
static int mode_of(constant Combining& how) { return kIsSum ? int(kAdd) : how.mode; }

static Total start_total(device const RESULT0* target, constant Combining& how) {
  return Total{how.includes_self ? Number(*target) : Number(0), Number(0), how.includes_self};
}

// As on Paddle's CPU, an extreme skips a NaN that comes after its first value.
static void combine(thread Total& total, Number value, constant Combining& how) {
  if (total.count++ == 0) {
    total.value = value;
  } else if (mode_of(how) == kMultiply) {
    total.value = total.value * value;
  } else if (mode_of(how) == kMaximum) {
    total.value = value > total.value ? value : total.value;
  } else if (mode_of(how) == kMinimum) {
    total.value = value < total.value ? value : total.value;
  } else {
    total.value = extend_sum(total.value, value, total.lost);
  }
}

static float mean_of(float total, int count) { return total / float(count); }

// Integers round down.
template <typename Integer>
static Integer mean_of(Integer total, int count) {
  return Integer(total / count - (total % count < 0));
}

static RESULT0 result_of(Total total, constant Combining& how) {
  return RESULT0(mode_of(how) == kMean ? mean_of(total.value, total.count) : total.value);
}
)METAL";

inline constexpr char kScatterSortedSource[] = R"METAL(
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
)METAL";

inline constexpr char kScatterTilesSource[] = R"METAL(
// A scatter in one launch. Each threadgroup takes a tile of values, and no other tile has any of
// its targets.
//
// A hash table in threadgroup memory finds the values that have the same target. The order within
// a bucket depends on timing, so those values are then linked in the index's order, and one thread
// combines them. That gives the same bits every time.

typedef TileScatterParams Attributes;

enum { kNoValue = kScatterTile };

// PlanScatterTiles in tiles.h states its size.
struct Tile {
  Number values[kScatterTile];
  int targets[kScatterTile];
  // The first value in each bucket, and for each value the one that follows it there.
  atomic_int buckets[kScatterTile];
  short next_in_bucket[kScatterTile];
  // Among the values with the same target.
  short next[kScatterTile];
  bool is_first[kScatterTile];
};

// Neighbouring targets get different buckets. Fibonacci hashing of the high bits spreads those that
// are a large stride apart.
static uint bucket_of(int target) {
  const uint high = (uint(target) >> kScatterTileBits) * 2654435769u >> (32 - kScatterTileBits);
  return (uint(target) + high) % kScatterTile;
}

static void link_in_order(threadgroup Tile& tile, int i) {
  const int target = tile.targets[i];
  int next = kNoValue;
  bool is_first = true;
  int other = atomic_load_explicit(&tile.buckets[bucket_of(target)], memory_order_relaxed);
  for (; other != kNoValue; other = tile.next_in_bucket[other]) {
    if (tile.targets[other] != target) continue;
    if (other < i) is_first = false;
    if (other > i && other < next) next = other;
  }
  tile.next[i] = short(next);
  tile.is_first[i] = is_first;
}

static void run_scatter_tiles(Memory memory, constant Layout<uint>&, constant TileScatterParams& p,
                              ThreadIds ids) {
  threadgroup Tile& tile = *reinterpret_cast<threadgroup Tile*>(ids.shared);
  device const INPUT0* values = memory.in0;
  const int first = ids.group * p.tile;
  const int count = p.count - first < p.tile ? p.count - first : p.tile;

  for (int i = ids.tid; i < kScatterTile; i += ids.group_size) {
    atomic_store_explicit(&tile.buckets[i], kNoValue, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int i = ids.tid; i < count; i += ids.group_size) {
    const LoopOffsets at = offsets_in(p.index.loop, uint(first + i));
    const Number value = Number(values[at.value]);
    const int target = selected_offset(memory.in1, memory.out1, p.index, at);
    tile.values[i] = value;
    tile.targets[i] = target;
    tile.next_in_bucket[i] =
        short(atomic_exchange_explicit(&tile.buckets[bucket_of(target)], i, memory_order_relaxed));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int i = ids.tid; i < count; i += ids.group_size) link_in_order(tile, i);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int i = ids.tid; i < count; i += ids.group_size) {
    // A bad index has no target.
    if (tile.targets[i] < 0) continue;
    device RESULT0* out = memory.out0 + tile.targets[i];
    if (mode_of(p.combining) == kSet) {
      // The value is read again, since a conversion to Number may change its bits.
      if (tile.next[i] == kNoValue) {
        *out = RESULT0(values[offsets_in(p.index.loop, uint(first + i)).value]);
      }
    } else if (tile.is_first[i]) {
      Total total = start_total(out, p.combining);
      for (int k = i; k != kNoValue; k = tile.next[k]) combine(total, tile.values[k], p.combining);
      *out = result_of(total, p.combining);
    }
  }
}
)METAL";

inline constexpr char kScatterParamsSource[] = R"METAL(
enum ScatterMode { kSet, kAdd, kMultiply, kMean, kMaximum, kMinimum };

struct Combining {
  // A ScatterMode.
  int mode;
  // Whether the target's old value counts too.
  int includes_self;
};

struct SortedScatterParams {
  // A thread for each value. Its index offset is one into the sorted offsets.
  Loop threads;
  // Over the values that may have the same target.
  Loop rivals;
  // How many offsets there are.
  int count;
  // From one of a thread's elements to the next.
  int x_step, value_step;
  Combining combining;
};

// The most values that one threadgroup takes.
enum { kScatterTileBits = 10, kScatterTile = 1 << kScatterTileBits };

struct TileScatterParams {
  IndexParams index;
  // How many values there are in all, and in one tile.
  int count, tile;
  Combining combining;
};
)METAL";

}  // namespace phi::mpsgen
