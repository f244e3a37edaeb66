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

#define STORE(i) \
  memory.out##i[at.of[kInputs + i]] = RESULT##i(evaluate##i(ARGUMENTS attrs));
template <typename Index>
static void run_one(Memory memory, Offsets<Index> at, constant Attributes& attrs) {
  const Values values = load(memory, at);
  EACH_OUTPUT(STORE)
}

#define RESULTS(i) Vector<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = RESULT##i(evaluate##i(ARGUMENTS attrs));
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
      const Values values = lane_of(held[k], lane);
      EACH_OUTPUT(EVALUATE)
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
    run_one(memory, locate(layout, element), attrs);
  }
}
)METAL";

inline constexpr char kEpilogueSource[] = R"METAL(
// An epilogue is elementwise work that the fuser appends to an extern kernel's shader. Each thread
// does it for the elements that it has just written.
//
// The fuser's source defines HAS_EPILOGUE and the macros below, and adds operands after the
// kernel's own. Without it, all operands are the kernel's.

#ifndef HAS_EPILOGUE
#define EACH_KERNEL_INPUT EACH_INPUT
#define EACH_KERNEL_OUTPUT EACH_OUTPUT
// For the element at that index of the first output, which lies in that plane.
#define RUN_EPILOGUE(index, plane)
#endif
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
static Offsets<Index> locate(constant Layout<Index>& layout, Index element) {
  Offsets<Index> at = {};
  for (uint d = uint(layout.rank) - 1; d > 0; --d) {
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
  RUN_EPILOGUE(index, 0);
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
// The schedule for an extern kernel whose outputs have the shape [planes, rows, columns], where
// each thread computes kBlockRows rows of one column.
//
// The kernel's shader names its parameter struct Attributes, and supplies
//   out_rows(params) and out_columns(params)
//   compute_block(inputs..., outputs..., params, plane, row, column)
// Each output pointer is at the block's first element.

#define INPUT_START(i) memory.in##i,
#define BLOCK_START(i) memory.out##i + (plane * rows + row) * columns + column,
static void run_register_blocked(Memory memory, constant Layout<uint>& layout,
                                 constant Attributes& params, ThreadIds ids) {
  const uint global_tid = ids.group * ids.group_size + ids.tid;
  if (global_tid >= layout.count) return;
  const int rows = out_rows(params);
  const int columns = out_columns(params);
  const uint blocks = (uint(rows) + kBlockRows - 1) / kBlockRows;
  const uint line = global_tid / uint(columns);
  const int column = global_tid - line * columns;
  const int plane = line / blocks;
  const int row = (line - plane * blocks) * kBlockRows;
  compute_block(EACH_KERNEL_INPUT(INPUT_START) EACH_KERNEL_OUTPUT(BLOCK_START) params, plane, row,
                column);
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < rows) RUN_EPILOGUE((plane * rows + row + k) * columns + column, plane);
  }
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
  const Offsets<uint> at = locate(layout, (plane * height + row) * width + column);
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
      results.lanes[lane] = RESULT0(evaluate0(columns[lane].lanes[k], attrs));
    }
    store_vector(results, memory.out0 + at.of[1] + k * layout.strides[1][last - 1], 0);
  }
}
)METAL";

inline constexpr char kVectorizedViewSource[] = R"METAL(
// Elementwise work on views of any rank. Along the last axis, each operand is contiguous and
// aligned for vector loads, or is broadcast.

#define LOAD_AT(i) \
  load_or_repeat(memory.in##i + at[k].of[i], 0, layout.strides[i][layout.rank - 1]),
#define STORE_AT(i) store_vector(results##i, memory.out##i + at[k].of[kInputs + i], 0);
static void run_vectorized_view(Memory memory, constant Layout<uint>& layout,
                                constant Attributes& attrs, ThreadIds ids) {
  const uint first = ids.group * ids.group_size * kVectorsPerThread + ids.tid;
  const uint vec_count = layout.count / kLanes;
  Offsets<uint> at[kVectorsPerThread];
  InputVectors held[kVectorsPerThread];
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    const uint vec_index = first + k * ids.group_size;
    if (vec_index >= vec_count) continue;
    at[k] = locate(layout, vec_index * kLanes);
    held[k] = InputVectors{EACH_INPUT(LOAD_AT)};
  }
#pragma unroll
  for (uint k = 0; k < kVectorsPerThread; ++k) {
    if (first + k * ids.group_size >= vec_count) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_OUTPUT(EVALUATE)
    }
    EACH_OUTPUT(STORE_AT)
  }
}
)METAL";

}  // namespace phi::mpsgen
