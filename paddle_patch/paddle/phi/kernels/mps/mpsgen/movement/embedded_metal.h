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

inline constexpr char kConcatSource[] = R"METAL(
// The schedule of a concatenation. Each thread copies a few units of the output, from whichever
// parts they lie in.

static RESULT0 converted(INPUT0 value) { return RESULT0(value); }

static Vector<RESULT0> converted(Vector<INPUT0> values) {
  Vector<RESULT0> results;
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) results.lanes[lane] = RESULT0(values.lanes[lane]);
  return results;
}

#define FIND_PART(i)                                           \
  if (column >= uint(p.starts[i])) {                           \
    part = memory.in##i;                                       \
    start = p.starts[i];                                       \
    end = p.starts[i + 1];                                     \
  }
template <typename From, typename To>
static void copy_units(Memory memory, constant ConcatParams& p, ThreadIds ids) {
  const uint columns = p.starts[kInputs];
  const uint first = ids.group * ids.group_size * kUnitsPerThread + ids.tid;
  From held[kUnitsPerThread];
  uint targets[kUnitsPerThread];
#pragma unroll
  for (uint k = 0; k < kUnitsPerThread; ++k) {
    const uint unit = first + k * ids.group_size;
    if (unit >= p.rows * columns) break;
    const uint row = unit / columns;
    const uint column = unit % columns;
    device const INPUT0* part = memory.in0;
    uint start = 0;
    uint end = 0;
    EACH_INPUT(FIND_PART)
    held[k] = reinterpret_cast<device const From*>(part)[row * (end - start) + column - start];
    targets[k] = row * p.out_columns + p.first_column + column;
  }
#pragma unroll
  for (uint k = 0; k < kUnitsPerThread; ++k) {
    if (first + k * ids.group_size >= p.rows * columns) break;
    reinterpret_cast<device To*>(memory.out0)[targets[k]] = converted(held[k]);
  }
}

static void run_concat(Memory memory, constant Layout<uint>&, constant ConcatParams& p,
                       ThreadIds ids) {
  if (p.has_vectors) {
    copy_units<Vector<INPUT0>, Vector<RESULT0>>(memory, p, ids);
  } else {
    copy_units<INPUT0, RESULT0>(memory, p, ids);
  }
}
)METAL";

inline constexpr char kGridSumSource[] = R"METAL(
typedef GridSumParams Attributes;

static void reduce(device const INPUT0* grid, device RESULT0* out, constant GridSumParams& p,
                   int index, Share share) {
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int term = share.member; term < p.terms; term += share.members) {
    const int offset = (term / p.inner * p.size + index) * p.inner + term % p.inner;
    total = extend_sum(total, NUMBER(grid[offset]), lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
)METAL";

inline constexpr char kPadSource[] = R"METAL(
// Writes each element once: that of x, or the value to pad with.

typedef PadParams Attributes;

static int out_rows(constant PadParams& p) { return p.axes[p.rank - 2].padded_size; }
static int out_columns(constant PadParams& p) { return p.axes[p.rank - 1].padded_size; }

// An offset in x, moved to that position of the output along one axis. In the padding it is -1.
static int moved(int offset, int position, constant PadAxis& axis) {
  const int index = position - axis.before;
  return offset >= 0 && index >= 0 && index < axis.size ? offset + index * axis.stride : -1;
}

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* value,
                          thread RESULT0* results, constant PadParams& p, int plane, int row,
                          int column) {
  int start = moved(0, column, p.axes[p.rank - 1]);
  for (int d = p.rank - 3; d >= 0; --d) {
    const int outer = d > 0 ? plane / p.axes[d].padded_size : 0;
    start = moved(start, plane - outer * p.axes[d].padded_size, p.axes[d]);
    plane = outer;
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    const int offset = moved(start, row + k, p.axes[p.rank - 2]);
    results[k] = *(offset < 0 ? value : x + offset);
  }
}
)METAL";

inline constexpr char kMovementParamsSource[] = R"METAL(
// The output and each part are matrices with the same number of rows. Columns
// are counted in units, which are vectors or else elements.
struct ConcatParams {
  int has_vectors;
  int rows, out_columns;
  // The columns of the output that this dispatch writes start here.
  int first_column;
  // From there, where each part starts, and where the last one ends.
  int starts[17];
};

struct PadAxis {
  int padded_size, before;
  // Of x.
  int size, stride;
};

// There are at least two axes. Paddle's tensors have at most 9.
struct PadParams {
  int rank;
  PadAxis axes[9];
};

// A grid is seen as [outer, size, inner], and each sum has outer * inner terms.
struct GridSumParams {
  int size, inner, terms;
};
)METAL";

}  // namespace phi::mpsgen
