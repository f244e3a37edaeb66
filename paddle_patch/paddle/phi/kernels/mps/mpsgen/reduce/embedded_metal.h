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

inline constexpr char kBroadcastSumSource[] = R"METAL(
// Makes an elementwise formula the term of a sum, as the gradient of a broadcast input needs.

typedef Sum<WIDE_RESULT0> Reducer0;
typedef Reducer0::Result Reduced;
enum { kPassOf0 = 0 };
#define EACH_PASS(X) X(0)
#define EACH_REDUCTION(X) X(0)
#define EACH_FULL_OUTPUT(X)
#define EACH_ROW_OUTPUT(X) X(0)

#define PARAMETER(i) INPUT##i of##i,
#define FORWARD(i) of##i,
static Reduced term0(EACH_INPUT(PARAMETER) thread const Reduced*, constant Attributes& attrs) {
  return evaluate0(EACH_INPUT(FORWARD) attrs);
}

static Reduced evaluate0(EACH_INPUT(PARAMETER) thread const Reduced* reduced,
                         constant Attributes&) {
  return reduced[0];
}
)METAL";

inline constexpr char kReduceRowsSource[] = R"METAL(
// The schedule for reductions.
//
// For reduction r, a formula supplies Reducer<r>, term<r> and kPassOf<r>. A term may read the
// reductions of earlier passes. The formula lists its passes in EACH_PASS, its reductions in
// EACH_REDUCTION, and its outputs in EACH_FULL_OUTPUT and EACH_ROW_OUTPUT.

// What a thread knows of each of its rows.
#define REDUCER(r) Reducer##r reducer##r;
struct RowState {
  EACH_REDUCTION(REDUCER)
  Reduced reduced[kReductions];
};

#define START(r) Reducer##r::start(),
INLINE void start_rows(thread RowState* states) {
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) states[lane] = RowState{EACH_REDUCTION(START) {}};
}

#define ADD_TERMS(r) \
  if (kPassOf##r == pass) { \
    Reducer##r::Term terms[kChunkTerms]; \
    _Pragma("unroll") for (uint j = 0; j < kChunkTerms; ++j) { \
      const Values values = lane_of(chunk.vectors[j / TERM_LANES], lane + j % TERM_LANES); \
      const Reducer##r::Term term = term##r(ARGUMENTS states[lane].reduced, attrs); \
      terms[j] = chunk.has(j / TERM_LANES) ? term : Reducer##r::padding(); \
    } \
    states[lane].reducer##r.join(Reducer##r::of<kChunkTerms>(terms, indices)); \
  }
template <uint pass, typename Index>
INLINE void add_chunk(constant Attributes& attrs, thread const Row<Index>& row,
                      thread const Chunk<Index>& chunk, thread RowState* states) {
  const ChunkIndices indices = {long(chunk.first * TERM_LANES), row.group.size * TERM_LANES,
                                TERM_LANES, chunk.count * TERM_LANES};
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(ADD_TERMS)
  }
}

// Reads this thread's terms for one pass. A reversed scan counts its splits from the row's end.
template <uint pass, typename Index>
INLINE void add_split(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                      thread const Row<Index>& row, thread RowState* states, bool reverse = false) {
  for (Index first = row.first + row.member; first < row.end && first < row.vectors;
       first += CHUNK_VECTORS * REDUCE_WIDTH) {
    add_chunk<pass>(attrs, row, load_chunk(memory, layout, row, first, reverse), states);
  }
}

#define GATHER(r) \
  if (kPassOf##r == pass) { \
    states[lane].reducer##r.gather(group); \
    states[lane].reduced[r] = states[lane].reducer##r.result(); \
  }
template <uint pass>
INLINE void gather_pass(ReduceGroup group, thread RowState* states) {
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(GATHER)
  }
}

#define STORE_ROW(i) \
  memory.out##i[at.of[kInputs + i]] = RESULT##i(evaluate##i(ARGUMENTS states[lane].reduced, attrs));
template <typename Index>
INLINE void store_row_outputs(Memory memory, constant Layout<Index>& layout,
                              constant Attributes& attrs, thread const Row<Index>& row,
                              thread const RowState* states) {
  if (!row.exists || row.member != 0 || row.split != 0) return;
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    // A row output reads only inputs that are constant along the row.
    const Offsets<Index> at = lane == 0 ? row.start : locate_row(layout, row.index + lane);
    const Values values = load(memory, at);
    EACH_ROW_OUTPUT(STORE_ROW)
  }
}

#define RESULTS(i) Vector<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = \
      RESULT##i(evaluate##i(ARGUMENTS states[lane % ROW_LANES].reduced, attrs));
#define STORE_LANES(i) store_lanes(results##i, memory.out##i + chunk.at[k].of[kInputs + i]);
template <typename Index>
INLINE void store_chunk(Memory memory, constant Attributes& attrs,
                        thread const Chunk<Index>& chunk, thread const RowState* states) {
#pragma unroll
  for (uint k = 0; k < CHUNK_VECTORS; ++k) {
    if (!chunk.has(k)) continue;
    EACH_FULL_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kVectorSize; ++lane) {
      const Values values = lane_of(chunk.vectors[k], lane);
      EACH_FULL_OUTPUT(EVALUATE)
    }
    EACH_FULL_OUTPUT(STORE_LANES)
  }
}

template <typename Index>
INLINE void store_outputs(Memory memory, constant Layout<Index>& layout,
                          constant Attributes& attrs, thread const Row<Index>& row,
                          thread const RowState* states) {
  store_row_outputs(memory, layout, attrs, row, states);
  if (kFullOutputs == 0 || !row.exists) return;
  for (Index first = row.first + row.member; first < row.end && first < row.vectors;
       first += CHUNK_VECTORS * REDUCE_WIDTH) {
    store_chunk(memory, attrs, load_chunk(memory, layout, row, first), states);
  }
}

// Rows of any length. Each pass reads them again.
#define STREAMED_PASS(pass) \
  add_split<pass>(memory, layout, attrs, row, states); \
  gather_pass<pass>(row.group, states);
template <typename Index>
static void run_streamed(Memory memory, constant Layout<Index>& layout,
                         constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  start_rows(states);
  EACH_PASS(STREAMED_PASS)
  store_outputs(memory, layout, attrs, row, states);
}

// Rows that are one chunk for each thread. They are read once, and held in registers.
#define HELD_PASS(pass) \
  add_chunk<pass>(attrs, row, held, states); \
  gather_pass<pass>(row.group, states);
template <typename Index>
static void run_held(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                     ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  const Chunk<Index> held = load_chunk(memory, layout, row, Index(row.member));
  RowState states[ROW_LANES];
  start_rows(states);
  EACH_PASS(HELD_PASS)
  store_row_outputs(memory, layout, attrs, row, states);
  if (kFullOutputs > 0 && row.exists) store_chunk(memory, attrs, held, states);
}
)METAL";

inline constexpr char kReducersSource[] = R"METAL(
// The accumulator of each reduction: what a thread keeps while it reads a row.
//
// `of` reduces a chunk of terms in registers, and `join` merges another reducer into this one.
// After `gather`, each thread of the group holds the whole group's result. A scan also needs
// `with`, which is the result if one more term were taken.

// Where a chunk's terms lie in their row: in vectors of `lanes` terms, `step` terms apart. Only
// the first `count` terms exist. The others have the reducer's `padding` as their value.
struct ChunkIndices {
  long first;
  uint step;
  uint lanes;
  uint count;
};

// Combines values as a balanced tree, which rounds less than a chain, and is not as deep.
template <typename Operation, uint size>
struct Pairwise {
  template <typename T>
  static T of(thread const T* values) {
    return Operation::combine(Pairwise<Operation, size / 2>::of(values),
                              Pairwise<Operation, size - size / 2>::of(values + size / 2));
  }
};

template <typename Operation>
struct Pairwise<Operation, 1> {
  template <typename T>
  static T of(thread const T* values) { return values[0]; }
};

static float lowest(float) { return -INFINITY; }
static int lowest(int) { return -0x7fffffff - 1; }
static long lowest(long) { return -0x7fffffffffffffffL - 1; }
static float highest(float) { return INFINITY; }
static int highest(int) { return 0x7fffffff; }
static long highest(long) { return 0x7fffffffffffffffL; }

struct Multiplying {
  static NUMBER identity() { return 1; }
  static NUMBER combine(NUMBER a, NUMBER b) { return a * b; }
};

// Larger and Smaller propagate NaN.
struct Larger {
  static NUMBER identity() { return lowest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a > b || a != a ? a : b; }
};

struct Smaller {
  static NUMBER identity() { return highest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a < b || a != a ? a : b; }
};

template <typename Operation>
struct Fold {
  typedef Operation Combining;
  typedef NUMBER Term;
  typedef NUMBER Result;
  NUMBER value;

  static Term padding() { return Operation::identity(); }
  static Fold start() { return Fold{padding()}; }

  template <uint size>
  static Fold of(thread const Term* terms, ChunkIndices) {
    return Fold{Pairwise<Operation, size>::of(terms)};
  }

  void join(Fold other) { value = Operation::combine(value, other.value); }
  void gather(ReduceGroup group) { value = across<Operation>(group, value); }
  Result result() { return value; }
  Result with(Term term) { return Operation::combine(value, term); }
};

typedef Fold<Multiplying> RowProduct;
typedef Fold<Larger> RowMax;
typedef Fold<Smaller> RowMin;

template <typename T>
struct Sum {
  typedef Adding Combining;
  typedef T Term;
  typedef T Result;
  T total;
  T lost;

  static Term padding() { return T{}; }
  static Sum start() { return Sum{T{}, T{}}; }

  template <uint size>
  static Sum of(thread const Term* terms, ChunkIndices) {
    return Sum{Pairwise<Adding, size>::of(terms), T{}};
  }

  void join(Sum other) { total = extend_sum(total, other.total, lost); }
  void gather(ReduceGroup group) { total = across<Adding>(group, total); }
  Result result() { return total; }
  Result with(Term term) { return total + (term - lost); }
};

typedef Sum<NUMBER> RowSum;

// The sum of squared deviations from the mean, in one pass, by Chan's formula. The mean is kept
// as an offset from one of the terms, so that a large mean does not round the deviations away.
struct RowSquaredDeviations {
  typedef float Term;
  typedef float Result;
  float count;
  float pivot;
  float offset;
  float squares;

  static Term padding() { return 0; }
  static RowSquaredDeviations start() { return RowSquaredDeviations{0, 0, 0, 0}; }

  template <uint size>
  static RowSquaredDeviations of(thread const Term* terms, ChunkIndices indices) {
    float parts[size];
#pragma unroll
    for (uint j = 0; j < size; ++j) parts[j] = j < indices.count ? terms[j] - terms[0] : 0;
    const float count = float(indices.count);
    const float offset = Pairwise<Adding, size>::of(parts) / count;
#pragma unroll
    for (uint j = 0; j < size; ++j) {
      parts[j] = j < indices.count ? (parts[j] - offset) * (parts[j] - offset) : 0;
    }
    return RowSquaredDeviations{count, terms[0], offset, Pairwise<Adding, size>::of(parts)};
  }

  void join(RowSquaredDeviations other) {
    if (other.count == 0) return;
    if (count == 0) pivot = other.pivot;
    const float gap = (other.pivot - pivot) + (other.offset - offset);
    const float shift = gap * (other.count / (count + other.count));
    squares += other.squares + gap * (shift * count);
    offset += shift;
    count += other.count;
  }

  void gather(ReduceGroup group) {
    const RowSquaredDeviations own = *this;
    count = across<Adding>(group, own.count);
    pivot = across<Larger>(group, own.count == 0 ? -INFINITY : own.pivot);
    const float own_offset = own.count == 0 ? 0 : (own.pivot - pivot) + own.offset;
    offset = across<Adding>(group, own.count * own_offset) / count;
    const float gap = own.count == 0 ? 0 : own_offset - offset;
    squares = across<Adding>(group, own.squares + own.count * gap * gap);
  }

  Result result() { return squares; }
};

// The first index of the largest term. The terms hold no NaN.
struct RowArgMax {
  typedef NUMBER Term;
  typedef long Result;
  NUMBER largest;
  long first;

  static Term padding() { return Larger::identity(); }
  static RowArgMax start() { return RowArgMax{padding(), highest(0L)}; }

  template <uint size>
  static RowArgMax of(thread const Term* terms, ChunkIndices indices) {
    NUMBER largest = terms[0];
    uint distance = 0;
#pragma unroll
    for (uint j = 1; j < size; ++j) {
      if (terms[j] > largest) {
        largest = terms[j];
        distance = j / indices.lanes * indices.step + j % indices.lanes;
      }
    }
    return indices.count == 0 ? start() : RowArgMax{largest, indices.first + distance};
  }

  void join(RowArgMax other) {
    if (other.largest > largest || (other.largest == largest && other.first < first)) {
      largest = other.largest;
      first = other.first;
    }
  }

  void gather(ReduceGroup group) {
    const NUMBER own = largest;
    largest = across<Larger>(group, own);
    first = across<Smaller>(group, own == largest ? first : highest(0L));
  }

  Result result() { return first == highest(0L) ? 0 : first; }
};
)METAL";

inline constexpr char kRowSource[] = R"METAL(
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
)METAL";

inline constexpr char kScanSource[] = R"METAL(
// A running sum or product. A formula supplies Reducer0, term0 and evaluate0. A tile lies within
// one SIMD group, so it needs no barrier.

#define IS_SCAN
enum { kIsExclusive = CONFIG0, kIsReversed = CONFIG1 };

static NUMBER combine(NUMBER a, NUMBER b) { return Reducer0::Combining::combine(a, b); }

// The exclusive scan across a group. `value` becomes the group's total.
INLINE NUMBER scan_across(ReduceGroup group, thread NUMBER& value) {
  NUMBER before = Reducer0::padding();
  for (uint mask = group.stride; mask < group.stride * group.size; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (group.tid & mask) before = combine(before, other);
    value = combine(value, other);
  }
  return before;
}

// Scans one row's lanes of a vector. `carried` holds all the terms before the group's.
INLINE void scan_vector(constant Attributes& attrs, ReduceGroup group, InputVectors inputs,
                        bool exists, uint row_lane, thread Reducer0& carried,
                        thread Vector<RESULT0>& results) {
  Reduced reduced[1] = {};
  NUMBER own[TERM_LANES + 1] = {Reducer0::padding()};
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const Values values = lane_of(inputs, row_lane + (kIsReversed ? TERM_LANES - 1 - step : step));
    const NUMBER term = exists ? term0(ARGUMENTS reduced, attrs) : Reducer0::padding();
    own[step + 1] = combine(own[step], term);
  }
  NUMBER total = own[TERM_LANES];
  const NUMBER before = scan_across(group, total);
#pragma unroll
  for (uint step = 0; step < TERM_LANES; ++step) {
    const uint lane = row_lane + (kIsReversed ? TERM_LANES - 1 - step : step);
    const Values values = lane_of(inputs, lane);
    reduced[0] = carried.with(combine(before, own[kIsExclusive ? step : step + 1]));
    results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
  }
  carried.join(Reducer0{total});
}

// All splits have the same length here, since a SIMD group's threads must shuffle together.
template <typename Index>
INLINE void scan_split(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                       thread const Row<Index>& row, thread RowState* before) {
  Reducer0 carried[ROW_LANES];
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    carried[lane] = Reducer0{before[lane].reducer0.result()};
  }
  for (Index first = row.first; first < row.end; first += CHUNK_VECTORS * REDUCE_WIDTH) {
    const Chunk<Index> chunk = load_chunk(memory, layout, row, first + row.member, kIsReversed);
#pragma unroll
    for (uint k = 0; k < CHUNK_VECTORS; ++k) {
      Vector<RESULT0> results;
#pragma unroll
      for (uint lane = 0; lane < ROW_LANES; ++lane) {
        scan_vector(attrs, row.group, chunk.vectors[k], chunk.has(k), lane, carried[lane], results);
      }
      if (row.exists && chunk.has(k)) store_lanes(results, memory.out0 + chunk.at[k].of[kInputs]);
    }
  }
}

template <typename Index>
static void run_scan(Memory memory, constant Layout<Index>& layout, constant Attributes& attrs,
                     ThreadIds ids) {
  RowState states[ROW_LANES];
  start_rows(states);
  scan_split(memory, layout, attrs, row_of(layout, ids), states);
}
)METAL";

inline constexpr char kSplitSource[] = R"METAL(
// A split reduction. Each pass is a dispatch, which leaves a partial result for each split of each
// row in scratch memory. Later dispatches join those, always in the same order.
//
// The plan defines PASS, and PARTIALS_ARE_COMBINED if run_split_combine follows each pass.

template <typename Reducer, typename Index>
INLINE device Reducer* partial_result(constant Layout<Index>& layout, ThreadIds ids,
                                      uint reduction, Index split, Index row) {
  device char* all = ids.scratch + reduction * layout.splits * layout.count * kPartialBytes;
  return reinterpret_cast<device Reducer*>(all) + split * layout.count + row;
}

#define PARTIAL(r, split) *partial_result<Reducer##r>(layout, ids, r, split, row.index + lane)
#define STORE_PARTIAL(r) \
  if (kPassOf##r == PASS) PARTIAL(r, row.split) = states[lane].reducer##r;
template <typename Index>
INLINE void store_partials(constant Layout<Index>& layout, ThreadIds ids,
                           thread const Row<Index>& row, thread const RowState* states) {
  if (!row.exists || row.member != 0) return;
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(STORE_PARTIAL)
  }
}

// Gives every thread of the group the result of the splits before `end`.
#define JOIN_PARTIAL(r) \
  if (kPassOf##r == pass) states[lane].reducer##r.join(PARTIAL(r, split));
template <uint pass, typename Index>
INLINE void join_partials(constant Layout<Index>& layout, ThreadIds ids,
                          thread const Row<Index>& row, Index end, thread RowState* states) {
#pragma unroll 4
  for (Index split = row.member; split < end; split += REDUCE_WIDTH) {
#pragma unroll
    for (uint lane = 0; lane < ROW_LANES; ++lane) {
      EACH_REDUCTION(JOIN_PARTIAL)
    }
  }
  gather_pass<pass>(row.group, states);
}

#define LOAD_COMBINED(r) \
  if (kPassOf##r == pass) { \
    Reducer##r combined = PARTIAL(r, Index(0)); \
    states[lane].reduced[r] = combined.result(); \
  }
template <uint pass, typename Index>
INLINE void resume_pass(constant Layout<Index>& layout, ThreadIds ids,
                        thread const Row<Index>& row, thread RowState* states) {
  if (pass >= PASS) return;
  if (!PARTIALS_ARE_COMBINED) return join_partials<pass>(layout, ids, row, layout.splits, states);
#pragma unroll
  for (uint lane = 0; lane < ROW_LANES; ++lane) {
    EACH_REDUCTION(LOAD_COMBINED)
  }
}

// Starts from the results of the passes before this one.
#define RESUME_PASS(pass) resume_pass<pass>(layout, ids, row, states);
template <typename Index>
INLINE void resume_rows(constant Layout<Index>& layout, ThreadIds ids,
                        thread const Row<Index>& row, thread RowState* states) {
  start_rows(states);
  EACH_PASS(RESUME_PASS)
}

template <typename Index>
static void run_split_reduce(Memory memory, constant Layout<Index>& layout,
                             constant Attributes& attrs, ThreadIds ids, bool reverse = false) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  add_split<PASS>(memory, layout, attrs, row, states, reverse);
  gather_pass<PASS>(row.group, states);
  store_partials(layout, ids, row, states);
}

// One group for each row joins the partial results of a pass, and writes the result over the first
// of them. If it is the last dispatch, it writes the row outputs instead.
template <bool is_last, typename Index>
static void run_split_combine(Memory memory, constant Layout<Index>& layout,
                              constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  join_partials<PASS>(layout, ids, row, layout.splits, states);
  if (is_last) return store_row_outputs(memory, layout, attrs, row, states);
  store_partials(layout, ids, row, states);
}

template <typename Index>
static void run_split_store(Memory memory, constant Layout<Index>& layout,
                            constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  resume_rows(layout, ids, row, states);
  store_outputs(memory, layout, attrs, row, states);
}

#ifdef IS_SCAN
template <typename Index>
static void run_split_totals(Memory memory, constant Layout<Index>& layout,
                             constant Attributes& attrs, ThreadIds ids) {
  run_split_reduce(memory, layout, attrs, ids, kIsReversed);
}

// Each split's scan starts from the total of the splits before it.
template <typename Index>
static void run_split_scan(Memory memory, constant Layout<Index>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  RowState states[ROW_LANES];
  start_rows(states);
  join_partials<0>(layout, ids, row, row.split, states);
  scan_split(memory, layout, attrs, row, states);
}
#endif
)METAL";

}  // namespace phi::mpsgen
