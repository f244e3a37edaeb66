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

// Generated from the .metal files of this folder in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kCheckIndicesSource[] = R"METAL(
// Checks indices, and flattens each to an offset. One thread for each index.

#include <metal_stdlib>
using namespace metal;

// As in index/check.h.
struct IndexCheck {
  int count, depth, wraps, value_error;
  int sizes[9];
};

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

struct Attributes { int size, inner, count; };

static NUMBER element(device const INPUT0* terms, device const INPUT1* lists,
                      constant Attributes& a, int at) {
  const int row = at / a.inner;
  const int index = row % a.size;
  terms += row / a.size * a.count * a.inner + at % a.inner;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = lists[index]; k < lists[index + 1]; ++k) {
    total = extend_sum(total, NUMBER(terms[lists[k] * a.inner]), lost);
  }
  return total;
}
)METAL";

inline constexpr char kTakeSource[] = R"METAL(
// A gather. x has the shape [outer, size, inner], and the output [outer, count, inner].

struct Attributes { int size, inner, count; };

static INPUT0 element(device const INPUT0* x, device const INPUT1* indices,
                      constant Attributes& a, int at) {
  const int row = at / a.inner;
  return x[(row / a.count * a.size + indices[row % a.count]) * a.inner + at % a.inner];
}
)METAL";

inline constexpr char kTakeGridSource[] = R"METAL(
// An image's pixels at some of its rows and some of its columns, with register blocking.

struct Attributes { int rows, columns, height, width; };

static void strip(device const INPUT0* image, device const int* rows,
                  device const int* columns, device RESULT0* out, constant Attributes& a,
                  int plane, int row, int column) {
  image += plane * a.height * a.width + columns[column];
  INPUT0 cells[CONFIG0];
#pragma unroll
  for (int k = 0; k < CONFIG0; ++k) {
    if (row + k < a.rows) cells[k] = image[rows[row + k] * a.width];
  }
#pragma unroll
  for (int k = 0; k < CONFIG0; ++k) {
    if (row + k < a.rows) out[k * a.columns] = RESULT0(cells[k]);
  }
}
)METAL";

}  // namespace phi::mpsgen
