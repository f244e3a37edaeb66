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

inline constexpr char kCheckIndicesSource[] = R"METAL(
// Checks indices, and flattens each to an offset. One thread for each index.

#include <metal_stdlib>
using namespace metal;

// A bad coordinate counts as 0, so that later launches stay within bounds.
kernel void check_indices(device const ELEMENT* indices [[buffer(0)]],
                          device int* offsets [[buffer(1)]],
                          device int* error_flag [[buffer(2)]],
                          constant IndexCheck& check [[buffer(3)]],
                          uint group [[threadgroup_position_in_grid]],
                          uint group_size [[threads_per_threadgroup]],
                          uint tid [[thread_position_in_threadgroup]]) {
  const uint row = group * group_size + tid;
  if (row >= uint(check.count)) return;
  int offset = 0;
  for (int d = 0; d < check.depth; ++d) {
    const int size = check.sizes[d];
    const long index = indices[row * check.depth + d];
    const bool is_bad = index < (check.wraps ? -size : 0) || index >= size;
    if (is_bad) error_flag[0] = 1;
    offset = offset * size + (is_bad ? 0 : int(index < 0 ? index + size : index));
  }
  offsets[row] = offset;
}
)METAL";

inline constexpr char kScatterAddSource[] = R"METAL(
// The gradient of a gather. One thread for each output element adds its terms in a fixed order,
// without atomics; MPSGraph's scatter promises no order. The terms have the shape
// [outer, count, inner], and the output [outer, size, inner].

typedef TakeParams Attributes;

static void compute_element(device const INPUT0* terms, device const INPUT1* lists,
                            device RESULT0* out, constant TakeParams& p, int index) {
  const int row = index / p.inner;
  const int target = row % p.size;
  terms += row / p.size * p.count * p.inner + index % p.inner;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = lists[target]; k < lists[target + 1]; ++k) {
    total = extend_sum(total, NUMBER(terms[lists[k] * p.inner]), lost);
  }
  out[index] = RESULT0(total);
}
)METAL";

inline constexpr char kTakeSource[] = R"METAL(
// A gather. x has the shape [outer, size, inner], and the output [outer, count, inner].

typedef TakeParams Attributes;

static void compute_element(device const INPUT0* x, device const INPUT1* offsets,
                            device RESULT0* out, constant TakeParams& p, int index) {
  const int row = index / p.inner;
  const INPUT0 value =
      x[(row / p.count * p.size + offsets[row % p.count]) * p.inner + index % p.inner];
  out[index] = RESULT0(value);
}
)METAL";

inline constexpr char kTakeGridSource[] = R"METAL(
// An image's pixels at some of its rows and some of its columns, with register blocking.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const int* rows,
                          device const int* columns, thread RESULT0* results,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width + columns[column];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) results[k] = RESULT0(image[rows[row + k] * p.width]);
  }
}
)METAL";

inline constexpr char kIndexParamsSource[] = R"METAL(
// The indexed tensor has the shape [outer, size, inner], and what is gathered
// from it [outer, count, inner].
struct TakeParams {
  int size, inner, count;
};

// For `count` indices of `depth` coordinates each.
struct IndexCheck {
  int count, depth;
  // Whether a negative coordinate counts from the end of its axis.
  int wraps;
  // Whether a bad one is a ValueError in Python, and not an IndexError.
  int value_error;
  // The size of each indexed axis. Paddle's tensors have at most 9.
  int sizes[9];
};

struct TakeGridParams {
  // The size of the output, and that of the image.
  int rows, columns;
  int height, width;
};
)METAL";

}  // namespace phi::mpsgen
