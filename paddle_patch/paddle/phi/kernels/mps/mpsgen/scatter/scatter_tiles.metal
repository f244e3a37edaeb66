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
