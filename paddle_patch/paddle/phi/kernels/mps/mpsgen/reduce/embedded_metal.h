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

inline constexpr char kReduceRowsSource[] = R"METAL(
// The schedule for reductions. One ReduceGroup reduces each row.
//
// For reduction r, a formula supplies Reducer<r> and term<r>, which may read the reductions before
// it. It lists them in EACH_REDUCTION, and its outputs in EACH_FULL_OUTPUT and EACH_ROW_OUTPUT.

#define ONE_MORE(i) +1
enum {
  kReductions = 0 EACH_REDUCTION(ONE_MORE),
  kFullOutputs = 0 EACH_FULL_OUTPUT(ONE_MORE)
};

#define TERM(r) \
  struct Term##r { \
    static NUMBER of(Values values, thread const Reduced* reduced, \
                     constant Attributes& attrs) { \
      return term##r(ARGUMENTS reduced, attrs); \
    } \
  };
EACH_REDUCTION(TERM)

#define STORE(i) \
  memory.out##i[at.of[kInputs + i]] = \
      RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
template <typename Index>
static void store_row(Memory memory, thread const Row<Index>& row,
                      thread const Reduced* reduced, constant Attributes& attrs) {
  if (!row.exists || row.member != 0) return;
  // A row's own outputs read no element.
  const Values values = {};
  const Offsets<Index> at = row.start;
  EACH_ROW_OUTPUT(STORE)
}

// Any axes and any length. Each reduction reads the row again.
template <typename Reducer, typename Term, typename Index>
static Reduced reduce_any(Memory memory, constant Layout<Index>& layout,
                          constant Attributes& attrs, thread const Row<Index>& row,
                          thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
  for (Index term = row.member; term < row.terms; term += row.group.size) {
    const Values values = load(memory, locate_term(layout, row, term));
    reducer.add(Term::of(values, reduced, attrs), long(term));
  }
  reducer.gather(row.group);
  return reducer.result();
}

#define REDUCE_ANY(r) \
  reduced[r] = reduce_any<Reducer##r, Term##r>(memory, layout, attrs, row, reduced);
template <typename Index>
static void run_any_axis(Memory memory, constant Layout<Index>& layout,
                         constant Attributes& attrs, ThreadIds ids) {
  const Row<Index> row = row_of(layout, ids);
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_ANY)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
  for (Index term = row.member; term < row.terms; term += row.group.size) {
    const Offsets<Index> at = locate_term(layout, row, term);
    const Values values = load(memory, at);
    EACH_FULL_OUTPUT(STORE)
  }
}

// Contiguous rows, each read once and held in registers.
template <typename Reducer, typename Term, uint count>
static Reduced reduce_held(thread const InputVectors* held, constant Attributes& attrs,
                           thread const Row<uint>& row, thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index >= row.terms / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term::of(lane_of(held[k], lane), reduced, attrs);
    }
    reducer.add_vector(terms, long(vec_index * kLanes));
  }
  reducer.gather(row.group);
  return reducer.result();
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
#define REDUCE_HELD(r) \
  reduced[r] = reduce_held<Reducer##r, Term##r, count>(held, attrs, row, reduced);
#define RESULTS(i) Vector<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
#define STORE_VECTOR(i) \
  store_vector(results##i, memory.out##i + row.start.of[kInputs + i], vec_index);
template <uint count>
static void run_held_rows(Memory memory, constant Layout<uint>& layout,
                          constant Attributes& attrs, ThreadIds ids) {
  const Row<uint> row = row_of(layout, ids);
  InputVectors held[count];
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index < row.terms / kLanes) held[k] = InputVectors{EACH_INPUT(HOLD)};
  }
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_HELD)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint vec_index = row.member + k * row.group.size;
    if (vec_index >= row.terms / kLanes) continue;
    EACH_FULL_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_FULL_OUTPUT(EVALUATE)
    }
    EACH_FULL_OUTPUT(STORE_VECTOR)
  }
}
)METAL";

inline constexpr char kReducersSource[] = R"METAL(
// The accumulator of each reduction: what a thread keeps while it reads a row.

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
  static NUMBER combine(NUMBER a, NUMBER b) { return a > b || a != a ? a : b; }
};

struct Smaller {
  static NUMBER identity() { return highest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a < b || a != a ? a : b; }
};

// A reducer adds a row's terms in order of their indices, one or a vector at a time. `join` merges
// another reducer into it. After `gather`, each thread of the group holds the whole row's result.
template <typename Operation>
struct Fold {
  typedef NUMBER Result;
  NUMBER value;

  static Fold start() { return Fold{Operation::identity()}; }
  void add(NUMBER term, long) { value = Operation::combine(value, term); }

  void add_vector(thread const NUMBER* terms, long index) {
    add(Operation::combine(Operation::combine(terms[0], terms[1]),
                           Operation::combine(terms[2], terms[3])), index);
  }

  void join(Fold other) { add(other.value, 0); }
  void gather(ReduceGroup group) { value = across<Operation>(group, value); }
  Result result() { return value; }
};

typedef Fold<Multiplying> RowProduct;
typedef Fold<Larger> RowMax;
typedef Fold<Smaller> RowMin;

struct RowSum {
  typedef NUMBER Result;
  NUMBER total;
  NUMBER lost;

  static RowSum start() { return RowSum{0, 0}; }
  void add(NUMBER term, long) { total = extend_sum(total, term, lost); }

  // A thread adds so few vectors that it needs no compensation.
  void add_vector(thread const NUMBER* terms, long) {
    total += (terms[0] + terms[1]) + (terms[2] + terms[3]);
  }

  void join(RowSum other) { add(other.total, 0); }
  void gather(ReduceGroup group) { total = across<Adding>(group, total); }
  Result result() { return total; }
};

// The first index of the largest term. The terms hold no NaN.
struct RowArgMax {
  typedef long Result;
  NUMBER largest;
  long first;

  static RowArgMax start() { return RowArgMax{Larger::identity(), highest(0L)}; }

  void add(NUMBER term, long index) {
    if (term > largest || first == highest(0L)) {
      largest = term;
      first = index;
    }
  }

  void add_vector(thread const NUMBER* terms, long index) {
    for (uint lane = 0; lane < kLanes; ++lane) add(terms[lane], index + lane);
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
)METAL";

inline constexpr char kScanSource[] = R"METAL(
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
)METAL";

inline constexpr char kSplitSource[] = R"METAL(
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
)METAL";

inline constexpr char kSplitColumnsSource[] = R"METAL(
// The first pass of a split reduction down columns. Neighbouring rows of the reduction are
// adjacent in memory, so each thread reduces one split of kLanes rows with vector loads.

#define HOLD_ACROSS(i) \
  load_or_repeat(memory.in##i + at.of[i], 0, beside.of[i] - split.row.start.of[i]),
static void run_split_columns(Memory memory, constant Layout<uint>& layout,
                              constant Attributes& attrs, ThreadIds ids) {
  const uint vec_count = layout.count / kLanes;
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint split_index = global_tid / vec_count;
  if (split_index >= layout.splits) return;
  const Split split = split_of(layout, global_tid % vec_count * kLanes, split_index);
  const Offsets<uint> beside = locate(layout, (split.row.index + 1) * layout.terms);
  Reducer0 reducers[kLanes];
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) reducers[lane] = Reducer0::start();
  for (uint first = split.first; first < split.end; first += kLongRowVectors) {
    InputVectors held[kLongRowVectors];
#pragma unroll
    for (uint k = 0; k < kLongRowVectors; ++k) {
      const Offsets<uint> at = locate_term(layout, split.row, first + k);
      if (first + k < split.end) held[k] = InputVectors{EACH_INPUT(HOLD_ACROSS)};
    }
#pragma unroll
    for (uint k = 0; k < kLongRowVectors; ++k) {
      if (first + k >= split.end) continue;
#pragma unroll
      for (uint lane = 0; lane < kLanes; ++lane) {
        reducers[lane].add(Term0::of(lane_of(held[k], lane), nullptr, attrs), long(first + k));
      }
    }
  }
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) {
    *partial_result(ids, layout, split.row.index + lane, split_index) = reducers[lane];
  }
}
)METAL";

inline constexpr char kSplitCombineSource[] = R"METAL(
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
)METAL";

inline constexpr char kSplitRowsSource[] = R"METAL(
// The first pass of a split reduction along long rows. Each threadgroup is one SIMD group, so it
// needs no barrier, and reduces one split.

#define HOLD_OF_SPLIT(i) \
  load_or_repeat(memory.in##i + split.row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static Reducer0 reduce_vectors(Memory memory, constant Layout<uint>& layout,
                               constant Attributes& attrs, thread const Split& split, uint first) {
  Reducer0 reducer = Reducer0::start();
  InputVectors held[kLongRowVectors];
#pragma unroll
  for (uint k = 0; k < kLongRowVectors; ++k) {
    const uint vec_index = first + k * kSimd;
    if (vec_index < split.end / kLanes) held[k] = InputVectors{EACH_INPUT(HOLD_OF_SPLIT)};
  }
#pragma unroll
  for (uint k = 0; k < kLongRowVectors; ++k) {
    const uint vec_index = first + k * kSimd;
    if (vec_index >= split.end / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term0::of(lane_of(held[k], lane), nullptr, attrs);
    }
    reducer.add_vector(terms, long(vec_index * kLanes));
  }
  return reducer;
}

template <bool is_vectorized>
static void run_split_rows(Memory memory, constant Layout<uint>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const uint split_index = ids.group % layout.splits;
  const Split split = split_of(layout, ids.group / layout.splits, split_index);
  Reducer0 reducer = Reducer0::start();
  if (is_vectorized) {
    for (uint vec_index = split.first / kLanes + ids.tid; vec_index < split.end / kLanes;
         vec_index += kLongRowVectors * kSimd) {
      reducer.join(reduce_vectors(memory, layout, attrs, split, vec_index));
    }
  } else {
#pragma unroll 8
    for (uint term = split.first + ids.tid; term < split.end; term += kSimd) {
      const Values values = load(memory, locate_term(layout, split.row, term));
      reducer.add(Term0::of(values, nullptr, attrs), long(term));
    }
  }
  reducer.gather(ReduceGroup{kSimd, ids.tid, ids.shared});
  if (ids.tid == 0) *partial_result(ids, layout, split.row.index, split_index) = reducer;
}
)METAL";

inline constexpr char kVectorizedScanSource[] = R"METAL(
// A running sum along contiguous rows. One SIMD group scans each row, a vector for each thread
// at a time.

// The exclusive prefix sum across a SIMD group. `value` becomes the group's total.
static NUMBER sum_before(uint member, thread NUMBER& value) {
  NUMBER before = 0;
#pragma unroll
  for (uint mask = 1; mask < kSimd; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (member & mask) before += other;
    value += other;
  }
  return before;
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], vec_index, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static void run_vectorized_scan(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const bool exclusive = CONFIG0;
  const bool reverse = CONFIG1;
  const Row<uint> row = row_of(layout, ids);
  const uint vec_count = row.terms / kLanes;
  RowSum carried = RowSum::start();
  for (uint first = 0; first < vec_count; first += kSimd * kShortRowVectors) {
    InputVectors held[kShortRowVectors] = {};
#pragma unroll
    for (uint k = 0; k < kShortRowVectors; ++k) {
      const uint position = first + k * kSimd + row.member;
      const uint vec_index = reverse ? vec_count - 1 - position : position;
      if (position < vec_count) held[k] = InputVectors{EACH_INPUT(HOLD)};
    }
#pragma unroll
    for (uint k = 0; k < kShortRowVectors; ++k) {
      if (first + k * kSimd >= vec_count) continue;
      const uint position = first + k * kSimd + row.member;
      Reduced reduced[1] = {};
      NUMBER sums[kLanes + 1] = {};
#pragma unroll
      for (uint step = 0; step < kLanes; ++step) {
        const Values values = lane_of(held[k], reverse ? kLanes - 1 - step : step);
        sums[step + 1] = sums[step] + (position < vec_count ? term0(ARGUMENTS reduced, attrs) : 0);
      }
      NUMBER total = sums[kLanes];
      const NUMBER before = sum_before(row.member, total) - carried.lost;
      if (position < vec_count) {
        Vector<RESULT0> results;
#pragma unroll
        for (uint step = 0; step < kLanes; ++step) {
          const uint lane = reverse ? kLanes - 1 - step : step;
          const Values values = lane_of(held[k], lane);
          reduced[0] = carried.total + (before + sums[exclusive ? step : step + 1]);
          results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
        }
        const uint vec_index = reverse ? vec_count - 1 - position : position;
        store_vector(results, memory.out0 + row.start.of[kInputs], vec_index);
      }
      carried.add(total, 0);
    }
  }
}
)METAL";

}  // namespace phi::mpsgen
