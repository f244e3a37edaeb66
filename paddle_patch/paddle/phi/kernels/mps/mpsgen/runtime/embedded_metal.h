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

inline constexpr char kStridedCopySource[] = R"METAL(
// A copy between any two layouts. One thread for each element.

#include <metal_stdlib>
using namespace metal;

// As in runtime/strided_copy.h.
struct StridedCopyParams {
  int count, rank, from_start, to_start;
  int shape[10], from_strides[10], to_strides[10];
};

kernel void strided_copy(device const ELEMENT* from [[buffer(0)]],
                         device ELEMENT* to [[buffer(1)]],
                         constant StridedCopyParams& params [[buffer(2)]],
                         uint group [[threadgroup_position_in_grid]],
                         uint group_size [[threads_per_threadgroup]],
                         uint tid [[thread_position_in_threadgroup]]) {
  uint index = group * group_size + tid;
  if (index >= uint(params.count)) return;
  int from_offset = params.from_start;
  int to_offset = params.to_start;
  for (int d = params.rank - 1; d >= 0; --d) {
    const int position = int(index % uint(params.shape[d]));
    index /= uint(params.shape[d]);
    from_offset += position * params.from_strides[d];
    to_offset += position * params.to_strides[d];
  }
  to[to_offset] = from[from_offset];
}
)METAL";

}  // namespace phi::mpsgen
