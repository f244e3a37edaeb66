// How a thread finds its rows, and loads and stores their elements.
//
// tiling.h explains the terms, and defines these macros for a specialized variant. The general
// variant has the values below.
#ifndef REDUCE_WIDTH
#define REDUCE_WIDTH uint(layout.reduce_width)
#define RANK uint(layout.rank)
#define KEPT_RANK uint(layout.kept_rank)
#define ROW_LANES 1
#define TERM_LANES 1
#define TILE_COLUMNS 1
#define CHUNK_VECTORS 4
#define IS_SPLIT 0
// How many vectors at the start of every chunk are known to lie within the row.
#define UNGUARDED_VECTORS 0
// A bit for each operand that has stride 1 along the last reduced dimension; that has it along
// the last kept one; and that is constant along a row.
#define CONTIGUOUS_TERMS 0
#define CONTIGUOUS_ROWS 0
#define CONSTANT_ALONG_ROWS 0
#endif

#define HAS_BIT(mask, i) (((mask) >> (i) & 1) != 0)
// Without it, a compiler may keep a function's arrays in memory rather than in registers.
#define INLINE static inline __attribute__((always_inline))

#define ONE_MORE(i) +1
enum {
  kReductions = 0 EACH_REDUCTION(ONE_MORE),
  kFullOutputs = 0 EACH_FULL_OUTPUT(ONE_MORE),
  kVectorSize = ROW_LANES * TERM_LANES,
  kChunkTerms = CHUNK_VECTORS * TERM_LANES
};

// A thread's share of ROW_LANES neighbouring rows. A thread past the last row repeats that row's
// work and stores nothing, so that all threads reach each barrier.
template <typename Index>
struct Row {
  bool exists;
  Index index;
  Index split;
  uint member;  // This thread's index within the group.
  Index vectors;  // In the whole row.
  Index first, end;  // The vectors of its split.
  Offsets<Index> start;
  ReduceGroup group;
};

template <typename Index>
INLINE Index stride_of(constant Layout<Index>& layout, uint operand, uint d) {
  if (d >= KEPT_RANK && HAS_BIT(CONSTANT_ALONG_ROWS, operand)) return 0;
  if (d + 1 == RANK && HAS_BIT(CONTIGUOUS_TERMS, operand)) return 1;
  if (d + 1 == KEPT_RANK && HAS_BIT(CONTIGUOUS_ROWS, operand)) return 1;
  return layout.strides[operand][d];
}

// Moves by a flat index into the dimensions from `first` up to `end`.
template <typename Index>
INLINE Offsets<Index> advance(constant Layout<Index>& layout, Offsets<Index> at, Index index,
                              uint first, uint end) {
  for (uint d = end; d-- > first;) {
    Index position = index;
    if (d > first) {
      index /= layout.shape[d];
      position -= index * layout.shape[d];
    }
#pragma unroll
    for (uint i = 0; i < kOperands; ++i) at.of[i] += position * stride_of(layout, i, d);
  }
  return at;
}

template <typename Index>
INLINE Offsets<Index> locate_row(constant Layout<Index>& layout, Index row) {
  return advance(layout, Offsets<Index>{}, row, 0, KEPT_RANK);
}

template <typename Index>
INLINE Offsets<Index> locate_vector(constant Layout<Index>& layout, thread const Row<Index>& row,
                                    Index vec_index) {
  return advance(layout, row.start, vec_index * TERM_LANES, KEPT_RANK, RANK);
}

template <typename Index>
INLINE Row<Index> row_of(constant Layout<Index>& layout, ThreadIds ids) {
  const Index global_tid = Index(ids.group) * ids.group_size + ids.tid;
  const Index tiles = (layout.count - 1) / (TILE_COLUMNS * ROW_LANES) + 1;
  Index tile = global_tid / (TILE_COLUMNS * REDUCE_WIDTH);
  Row<Index> row;
  row.group = ReduceGroup{REDUCE_WIDTH, TILE_COLUMNS, ids.tid, ids.shared};
  row.member = ids.tid / TILE_COLUMNS & (REDUCE_WIDTH - 1);
  row.split = IS_SPLIT ? tile / tiles : 0;
  tile -= row.split * tiles;
  row.index = (tile * TILE_COLUMNS + ids.tid % TILE_COLUMNS) * ROW_LANES;
  row.exists = row.index < layout.count && row.split < layout.splits;
  if (!row.exists) {
    row.index = layout.count - ROW_LANES;
    row.split = 0;
  }
  row.vectors = layout.terms / TERM_LANES;
  row.first = row.split * layout.split_vectors;
  row.end = IS_SPLIT ? row.first + layout.split_vectors : row.vectors;
  row.start = locate_row(layout, row.index);
  return row;
}

// The vectors that a thread loads together: from `first` on, REDUCE_WIDTH apart. In place of
// those past the row's end it holds the last one, so that no load needs a branch.
template <typename Index>
struct Chunk {
  Index first;
  uint count;  // Of the vectors that lie within the row.
  InputVectors vectors[CHUNK_VECTORS];
  Offsets<Index> at[CHUNK_VECTORS];

  bool has(uint k) const { return int(k) < UNGUARDED_VECTORS || k < count; }
};

#define IS_VECTOR(operand) \
  (kVectorSize > 1 && HAS_BIT(ROW_LANES > 1 ? CONTIGUOUS_ROWS : CONTIGUOUS_TERMS, operand))
#define LOAD_OF_CHUNK(i) load_or_repeat(memory.in##i + chunk.at[k].of[i], 0, IS_VECTOR(i)),
template <typename Index>
INLINE Chunk<Index> load_chunk(Memory memory, constant Layout<Index>& layout,
                               thread const Row<Index>& row, Index first, bool reverse = false) {
  Chunk<Index> chunk;
  chunk.first = first;
  const Index left = first < row.vectors ? (row.vectors - 1 - first) / REDUCE_WIDTH + 1 : 0;
  chunk.count = left < CHUNK_VECTORS ? uint(left) : CHUNK_VECTORS;
#pragma unroll
  for (uint k = 0; k < CHUNK_VECTORS; ++k) {
    const Index position = chunk.has(k) ? first + k * REDUCE_WIDTH : row.vectors - 1;
    chunk.at[k] = locate_vector(layout, row, reverse ? row.vectors - 1 - position : position);
    chunk.vectors[k] = InputVectors{EACH_INPUT(LOAD_OF_CHUNK)};
  }
  return chunk;
}

template <typename T>
INLINE void store_lanes(Vector<T> values, device T* to) {
  if (kVectorSize > 1) return store_vector(values, to, 0);
  *to = values.lanes[0];
}
