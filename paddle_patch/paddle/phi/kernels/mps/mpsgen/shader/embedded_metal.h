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

inline constexpr char kCopySource[] = R"METAL(
// The formula that copies an element and converts it to the output's dtype.

#if defined(COMPLEX_DOMAIN)
static float2 evaluate0(float2 x, constant Attributes&) { return x; }
#else
static WIDE_RESULT0 evaluate0(NUMBER x, constant Attributes&) {
  return WIDE_RESULT0(x);
}
#endif
)METAL";

inline constexpr char kElementwiseSource[] = R"METAL(
// The elementwise schedule. A formula supplies evaluate0, evaluate1 and so on, one for each output.

// A fused chain defines HAS_CHAIN, and computes all its outputs at once.
#ifdef HAS_CHAIN
static Results evaluate(Values values, constant Attributes& attrs) {
  return evaluate_chain(ARGUMENTS attrs);
}
#else
#define RESULT_FIELD(i) RESULT##i of##i;
struct Results {
  EACH_OUTPUT(RESULT_FIELD)
};

#define EVALUATE(i) RESULT##i(evaluate##i(ARGUMENTS attrs)),
static Results evaluate(Values values, constant Attributes& attrs) {
  return Results{EACH_OUTPUT(EVALUATE)};
}
#endif

enum Repeats { kNothing, kScalars, kRowsOrColumns };

#define LOAD_VECTOR(i) load_vector(memory.in##i, vec_index),
#define LOAD_OR_REPEAT(i) \
  load_or_repeat(memory.in##i, vec_index, layout.strides[i][0]),
#define LOAD_FROM_ROW(i) \
  load_or_repeat(memory.in##i + row * layout.strides[i][0], column, \
                 layout.strides[i][1]),
template <Repeats repeats>
static InputVectors load_vectors(Memory memory, constant Layout<uint>& layout, uint vec_index) {
  if (repeats == kNothing) return InputVectors{EACH_INPUT(LOAD_VECTOR)};
  if (repeats == kScalars) return InputVectors{EACH_INPUT(LOAD_OR_REPEAT)};
  const uint row = vec_index / (layout.shape[1] / kLanes);
  const uint column = vec_index % (layout.shape[1] / kLanes);
  return InputVectors{EACH_INPUT(LOAD_FROM_ROW)};
}

#define STORE(i) memory.out##i[at.of[kInputs + i]] = results.of##i;
template <typename Index>
static void run_one(Memory memory, Offsets<Index> at, constant Attributes& attrs) {
  const Results results = evaluate(load(memory, at), attrs);
  EACH_OUTPUT(STORE)
}

#define RESULTS(i) Vector<RESULT##i> results##i;
#define SET_LANE(i) results##i.lanes[lane] = results.of##i;
#define STORE_VECTOR(i) store_vector(results##i, memory.out##i, vec_index);
template <Repeats repeats>
static void run_vectorized(Memory memory, constant Layout<uint>& layout,
                           constant Attributes& attrs, ThreadIds ids) {
  const uint first = ids.group * ids.group_size * kVectorsPerThread + ids.tid;
  const uint vec_count = layout.count / kLanes;
  // All loads come first, so that they are in flight together.
  InputVectors held[kVectorsPerThread];
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index < vec_count) held[k] = load_vectors<repeats>(memory, layout, vec_index);
  }
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index >= vec_count) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Results results = evaluate(lane_of(held[k], lane), attrs);
      EACH_OUTPUT(SET_LANE)
    }
    EACH_OUTPUT(STORE_VECTOR)
  }
  if (first < layout.count % kLanes) {
    Offsets<uint> at;
    for (uint i = 0; i < kOperands; ++i) {
      at.of[i] = (vec_count * kLanes + first) * layout.strides[i][0];
    }
    run_one(memory, at, attrs);
  }
}

template <typename Index>
static void run_strided(Memory memory, constant Layout<Index>& layout,
                        constant Attributes& attrs, ThreadIds ids) {
  // Here, terms is how many elements a thread takes.
  const Index first = Index(ids.group) * ids.group_size * layout.terms + ids.tid;
  for (uint k = 0; k < layout.terms; ++k) {
    const Index element = first + k * ids.group_size;
    if (element >= layout.count) return;
    run_one(memory, locate(layout, element, uint(layout.rank)), attrs);
  }
}
)METAL";

inline constexpr char kEpilogueSource[] = R"METAL(
// An epilogue is elementwise work that the fuser appends to an extern kernel's shader. Each thread
// does it for the elements that it has just computed.
//
// The fuser's source defines HAS_EPILOGUE and all that is below, and adds operands after the
// kernel's own. Without it, all operands are the kernel's.

#ifndef HAS_EPILOGUE
#define EACH_KERNEL_INPUT EACH_INPUT
#define EACH_KERNEL_OUTPUT EACH_OUTPUT

// All that is stored for one element.
typedef RESULT0 Finished;

// For the element at that index of the first output, which lies in that plane.
static Finished finish(Memory, constant Attributes&, RESULT0 value, uint index, uint plane) {
  return value;
}

static void store(Memory memory, Finished finished, uint index) { memory.out0[index] = finished; }
#endif
)METAL";

inline constexpr char kExternReductionSource[] = R"METAL(
// The schedule for an extern kernel whose tasks are reductions, such as the sum for one output
// element. A group of threads shares each task. A long one is split among several groups, whose
// partial results a second dispatch combines.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   reduce(inputs..., outputs..., params, task, share)
// Every thread calls it, so it may reduce across the group.

#define INPUT_START(i) memory.in##i,
#define OUTPUT_START(i) memory.out##i,
template <bool combines>
static void run_reduction(Memory memory, constant Layout<uint>& layout, constant Attributes& params,
                          ThreadIds ids) {
  const uint width = layout.reduce_width;
  const uint groups_per_task = combines ? 1 : layout.splits;
  const uint number = ids.group * (ids.group_size / width) + ids.tid / width;
  const bool is_spare = number >= layout.count * groups_per_task;
  const uint task = is_spare ? 0 : number / groups_per_task;
  Share share;
  share.split = number % groups_per_task;
  share.splits = layout.splits;
  share.member = share.split * width + ids.tid % width;
  share.members = groups_per_task * width;
  share.group = ReduceGroup{width, 1, ids.tid, ids.shared};
  share.writes = !is_spare && ids.tid % width == 0;
  reduce(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(OUTPUT_START) params, int(task), share);
#ifdef HAS_EPILOGUE
  if (share.writes) store(memory, finish(memory, params, memory.out0[task], task, 0), task);
#endif
}
)METAL";

inline constexpr char kOperandsSource[] = R"METAL(
// How every schedule reads and writes its operands.
//
// ShaderSource (source.h) defines the constants, and EACH_INPUT(X) as X(0) X(1) and so on.
// ShaderMacros defines the types: INPUT0, RESULT0 and so on, and NUMBER to compute in.

// LayoutWords in dispatch_plan.h writes it.
template <typename Index>
struct Layout {
  Index count;
  Index terms;
  Index reduce_width;
  Index rank;
  Index shape[kMaxRank];
  Index strides[kOperands][kMaxRank];
  Index kept_rank;
  Index splits;
  Index split_vectors;
};

// A thread's position, and the memory that it shares with other threads.
struct ThreadIds {
  uint group;
  uint group_size;
  uint tid;  // Within the threadgroup.
  threadgroup uint* shared;
  device char* scratch;
};

#define INPUT_POINTER(i) device const INPUT##i* in##i;
#define OUTPUT_POINTER(i) device RESULT##i* out##i;
struct Memory {
  EACH_INPUT(INPUT_POINTER)
  EACH_OUTPUT(OUTPUT_POINTER)
};

// For one element of the common shape, its offset in each operand.
template <typename Index>
struct Offsets {
  Index of[kOperands];
};

template <typename Index>
static Offsets<Index> locate(constant Layout<Index>& layout, Index element, uint rank) {
  Offsets<Index> at = {};
  for (uint d = rank - 1; d > 0; --d) {
    const Index position = element % layout.shape[d];
    element /= layout.shape[d];
    for (uint i = 0; i < kOperands; ++i) {
      at.of[i] += position * layout.strides[i][d];
    }
  }
  for (uint i = 0; i < kOperands; ++i) {
    at.of[i] += element * layout.strides[i][0];
  }
  return at;
}

// One element of each input. A formula's functions take them as ARGUMENTS.
#define VALUE(i) INPUT##i of##i;
struct Values {
  EACH_INPUT(VALUE)
};
#define ARGUMENT(i) values.of##i,
#define ARGUMENTS EACH_INPUT(ARGUMENT)

#define LOAD(i) memory.in##i[at.of[i]],
template <typename Index>
static Values load(Memory memory, Offsets<Index> at) {
  return Values{EACH_INPUT(LOAD)};
}

template <typename T>
struct alignas(sizeof(T) < 4 ? sizeof(T) * kLanes : 16) Vector {
  T lanes[kLanes];
};

template <typename T>
static Vector<T> load_vector(device const T* from, uint vec_index) {
  return reinterpret_cast<device const Vector<T>*>(from)[vec_index];
}

template <typename T>
static Vector<T> load_or_repeat(device const T* from, uint vec_index, uint stride) {
  if (stride != 0) return load_vector(from, vec_index);
  const T value = *from;
  return Vector<T>{{value, value, value, value}};
}

template <typename T>
static void store_vector(Vector<T> values, device T* to, uint vec_index) {
  reinterpret_cast<device Vector<T>*>(to)[vec_index] = values;
}

// One vector of each input.
#define VECTOR(i) Vector<INPUT##i> of##i;
struct InputVectors {
  EACH_INPUT(VECTOR)
};

#define LANE(i) vectors.of##i.lanes[lane],
static Values lane_of(InputVectors vectors, uint lane) {
  return Values{EACH_INPUT(LANE)};
}
)METAL";

inline constexpr char kPerElementSource[] = R"METAL(
// The schedule for an extern kernel with one thread for each output element.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   compute_element(inputs..., outputs..., params, index)

#define INPUT_START(i) memory.in##i,
#define OUTPUT_START(i) memory.out##i,
static void run_per_element(Memory memory, constant Layout<uint>& layout,
                            constant Attributes& params, ThreadIds ids) {
  const uint index = ids.group * ids.group_size + ids.tid;
  if (index >= layout.count) return;
  compute_element(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(OUTPUT_START) params,
                  int(index));
#ifdef HAS_EPILOGUE
  store(memory, finish(memory, params, memory.out0[index], index, 0), index);
#endif
}
)METAL";

inline constexpr char kReduceGroupSource[] = R"METAL(
// Reductions across threads, and compensated summation.

// The threads that reduce one row. Their number is a power of two, and so is the distance between
// them, which is at most kSimd. Other groups lie in between.
struct ReduceGroup {
  uint size;
  uint stride;
  uint tid;  // Within the threadgroup.
  threadgroup uint* shared;
};

// Metal cannot shuffle a 64-bit integer, so that goes as two halves.
static float shuffle(float value, uint mask) {
  return simd_shuffle_xor(value, ushort(mask));
}

static int shuffle(int value, uint mask) {
  return simd_shuffle_xor(value, ushort(mask));
}

static long shuffle(long value, uint mask) {
  const ulong low = uint(shuffle(int(value), mask));
  const ulong high = uint(shuffle(int(value >> 32), mask));
  return long(high << 32 | low);
}

// Every thread of the threadgroup must call this. Each gets its group's result.
template <typename Operation, typename T>
static T across(ReduceGroup group, T value) {
  const uint threads = group.size * group.stride;
  for (uint mask = group.stride; mask < threads && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  if (threads <= kSimd) return value;
  // Each SIMD group leaves one value for each of its reduce groups, and then reads them all.
  threadgroup T* partials = reinterpret_cast<threadgroup T*>(group.shared);
  const uint count = threads / kSimd * group.stride;
  const uint lane = group.tid % kSimd;
  if (lane < group.stride) partials[group.tid / kSimd * group.stride + lane] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  value = partials[lane & (count - 1)];
  for (uint next = kSimd; next < count; next += kSimd) {
    value = Operation::combine(value, T(partials[next + lane]));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint mask = group.stride; mask < count && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  return value;
}

template <typename Operation>
static float2 across(ReduceGroup group, float2 value) {
  const float x = across<Operation>(group, value.x);
  return float2(x, across<Operation>(group, value.y));
}

struct Adding {
  template <typename T>
  static T combine(T a, T b) { return a + b; }
  static float2 combine(float2 a, float2 b) { return float2(a.x + b.x, a.y + b.y); }
};

// Kahan summation, so that the error does not grow with the number of terms.
static float extend_sum(float total, float term, thread float& lost) {
  const float corrected = term - lost;
  const float next = total + corrected;
  lost = isfinite(next) ? (next - total) - corrected : 0.0f;
  return next;
}

static float2 extend_sum(float2 total, float2 term, thread float2& lost) {
  float lost_x = lost.x;
  float lost_y = lost.y;
  const float2 next = float2(extend_sum(total.x, term.x, lost_x),
                             extend_sum(total.y, term.y, lost_y));
  lost = float2(lost_x, lost_y);
  return next;
}

template <typename Integer>
static Integer extend_sum(Integer total, Integer term, thread Integer&) {
  return total + term;
}
)METAL";

inline constexpr char kRegisterBlockedSource[] = R"METAL(
// The schedule for an extern kernel whose output has the shape [planes, rows, columns], where each
// thread computes a block: a few rows of one column.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   out_rows(params) and out_columns(params)
//   compute_block<kBlockRows>(inputs..., results, params, plane, row, column)
// The results for rows past the last are not used. If it defines HAS_ERROR_FLAG, its second output
// is that flag, and is passed before the results.

#ifdef HAS_ERROR_FLAG
#define ERROR_FLAG memory.out1,
#else
#define ERROR_FLAG
#endif
#define INPUT_START(i) memory.in##i,
template <int kBlockRows>
static void run_block(Memory memory, constant Attributes& params, uint global_tid) {
  const int rows = out_rows(params);
  const int columns = out_columns(params);
  const uint blocks = (uint(rows) + kBlockRows - 1) / kBlockRows;
  const uint line = global_tid / uint(columns);
  const int column = global_tid - line * columns;
  const int plane = line / blocks;
  const int row = (line - plane * blocks) * kBlockRows;
  RESULT0 results[kBlockRows];
  compute_block<kBlockRows>(EACH_KERNEL_INPUT(INPUT_START) ERROR_FLAG results, params, plane, row,
                            column);
  // The stores come last, so that an epilogue loads its values for the plane only once.
  const int first = (plane * rows + row) * columns + column;
  Finished finished[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (k == 0 || row + k < rows) {
      finished[k] = finish(memory, params, results[k], first + k * columns, plane);
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < rows) store(memory, finished[k], first + k * columns);
  }
}

// One shader has both heights of block, so that a new size compiles nothing.
static void run_register_blocked(Memory memory, constant Layout<uint>& layout,
                                 constant Attributes& params, ThreadIds ids) {
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  if (global_tid >= layout.count) return;
  if (layout.terms == kShortBlock) {
    run_block<kShortBlock>(memory, params, global_tid);
  } else {
    run_block<2 * kShortBlock>(memory, params, global_tid);
  }
}
)METAL";

inline constexpr char kShareSource[] = R"METAL(
// One thread's share of a reduction in an extern kernel: see extern_reduction.metal.
struct Share {
  // Of all `members` threads of the task, this is number `member`.
  int member, members;
  // The group is those of them that work on the same split.
  int split, splits;
  ReduceGroup group;
  // True for one thread of the group.
  bool writes;
};
)METAL";

inline constexpr char kSumSplitsSource[] = R"METAL(
// The second dispatch of an extern kernel's split sum. The partial sums have the shape
// [results, splits], and are added in a fixed order.

typedef int Attributes;

static void reduce(device const INPUT0* partials, device RESULT0* out, constant Attributes&,
                   int index, Share share) {
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int split = share.member; split < share.splits; split += share.members) {
    total = extend_sum(total, partials[index * share.splits + split], lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index] = RESULT0(total);
}
)METAL";

inline constexpr char kTiledTransposeSource[] = R"METAL(
// A transpose. The input is contiguous along the second last axis, and the output along the last.
// Each thread transposes 4 by 4 elements in registers, and 128 threads cover a tile of 64 by 32.

static void run_tiled_transpose(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const uint last = layout.rank - 1;
  const uint height = layout.shape[last - 1];
  const uint width = layout.shape[last];
  const uint tiles_across = (width + 31) / 32;
  const uint tiles_down = (height + 63) / 64;
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint tile = global_tid / 128;
  const uint column = tile % tiles_across * 32 + global_tid % 8 * kLanes;
  const uint row = tile / tiles_across % tiles_down * 64 + global_tid / 8 % 16 * kLanes;
  const uint plane = tile / tiles_across / tiles_down;
  if (row >= height || column >= width) return;
  const Offsets<uint> at = locate(layout, (plane * height + row) * width + column, last + 1);
  Vector<INPUT0> columns[kLanes];
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    columns[k] = load_vector(memory.in0 + at.of[0] + k * layout.strides[0][last], 0);
  }
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    Vector<RESULT0> results;
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      results.lanes[lane] = evaluate(Values{columns[lane].lanes[k]}, attrs).of0;
    }
    store_vector(results, memory.out0 + at.of[1] + k * layout.strides[1][last - 1], 0);
  }
}
)METAL";

inline constexpr char kVectorizedViewSource[] = R"METAL(
// Elementwise work on views and broadcasts of any rank. A row is a run along the last axis, where
// each operand is contiguous, or is an input that repeats one value.
//
// A thread keeps to one row. So it finds its offsets and loads the repeated values once, and the
// compiler hoists the arithmetic that needs only those.
//
// PlanVectorizedView defines RANK, HELD_VECTORS, and REPEATING, whose bit i is set if input i repeats.

#define REPEATS(i) ((REPEATING >> i & 1) != 0)

// The outputs decide where a row's vectors start, so an input's may be misaligned.
template <typename T>
static Vector<T> load_lanes(device const T* from, uint offset) {
  if (offset % kLanes == 0) return load_vector(from, offset / kLanes);
  return Vector<T>{{from[offset], from[offset + 1], from[offset + 2], from[offset + 3]}};
}

#define LOAD_REPEATED(i) if (REPEATS(i)) repeated.of##i = memory.in##i[row.of[i]];
#define LOAD_LANES(i) if (!REPEATS(i)) held[k].of##i = load_lanes(memory.in##i, row.of[i] + column);
#define LANE_OR_REPEATED(i) REPEATS(i) ? repeated.of##i : held[k].of##i.lanes[lane],
#define ONE_OR_REPEATED(i) REPEATS(i) ? repeated.of##i : memory.in##i[row.of[i] + column],
#define STORE_LANES(i) store_vector(results##i, memory.out##i, (start + column) / kLanes);
#define STORE_ONE(i) memory.out##i[start + column] = results.of##i;
static void run_vectorized_view(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  // Here, terms is how many threads share a row.
  const uint threads = layout.terms;
  const uint length = layout.shape[RANK - 1];
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  const uint member = global_tid % threads;
  if (global_tid / threads * length >= layout.count) return;
  const Offsets<uint> row = locate(layout, global_tid / threads, RANK > 1 ? RANK - 1 : 1);
  Values repeated;
  EACH_INPUT(LOAD_REPEATED)

  // The whole vectors lie from `head` to `tail`. All outputs have the same strides.
  const uint start = row.of[kInputs];
  const uint to_aligned = (kLanes - start % kLanes) % kLanes;
  const uint head = to_aligned < length ? to_aligned : length;
  const uint tail = length - (length - head) % kLanes;
  InputVectors held[HELD_VECTORS];
#pragma unroll
  for (uint k = 0; k < HELD_VECTORS; ++k) {
    const uint column = head + (member + k * threads) * kLanes;
    if (column >= tail) break;
    EACH_INPUT(LOAD_LANES)
  }
#pragma unroll
  for (uint k = 0; k < HELD_VECTORS; ++k) {
    const uint column = head + (member + k * threads) * kLanes;
    if (column >= tail) break;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Results results = evaluate(Values{EACH_INPUT(LANE_OR_REPEATED)}, attrs);
      EACH_OUTPUT(SET_LANE)
    }
    EACH_OUTPUT(STORE_LANES)
  }
  for (uint edge = member; edge < head + length - tail; edge += threads) {
    const uint column = edge < head ? edge : tail + edge - head;
    const Results results = evaluate(Values{EACH_INPUT(ONE_OR_REPEATED)}, attrs);
    EACH_OUTPUT(STORE_ONE)
  }
}
)METAL";

}  // namespace phi::mpsgen
