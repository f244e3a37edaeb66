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

inline constexpr char kScatterSource[] = R"METAL(
// The offsets are sorted, so values with the same target form a run, in the index's order. One
// thread of each run combines them. That needs no atomics, and gives the same bits every time.

typedef ScatterParams Attributes;
typedef WIDE_RESULT0 Number;

// As on Paddle's CPU, an extreme skips a NaN that comes after its first value.
static Number combine(Number total, Number value, thread Number& lost) {
  if (int(kMode) == kMultiply) return total * value;
  if (int(kMode) == kMaximum) return value > total ? value : total;
  if (int(kMode) == kMinimum) return value < total ? value : total;
  return extend_sum(total, value, lost);
}

static float mean_of(float total, int count) { return total / float(count); }

// Integers round down.
template <typename Integer>
static Integer mean_of(Integer total, int count) {
  return Integer(total / count - (total % count < 0));
}

static INPUT0 value_at(device const INPUT0* values, device const int* order,
                       constant ScatterParams& p, int k) {
  return values[p.rivals.rank == 0 ? 0 : offsets_in(p.rivals, uint(order[k])).value];
}

static void compute_element(device const INPUT0* values, device const int* offsets,
                            device const int* order, device RESULT0* out,
                            constant ScatterParams& p, int element) {
  const LoopOffsets at = offsets_in(p.threads, uint(element));
  const int target = offsets[at.index];
  // A bad index has no target.
  if (target < 0) return;
  values += at.value;
  out += target + at.x;
  int k = at.index;
  if (int(kMode) == kSet) {
    if (k + 1 == p.count || offsets[k + 1] != target) *out = RESULT0(value_at(values, order, p, k));
    return;
  }
  if (k > 0 && offsets[k - 1] == target) return;
  Number total = p.includes_self ? Number(*out) : Number(value_at(values, order, p, k++));
  Number lost = 0;
  for (; k < p.count && offsets[k] == target; ++k) {
    total = combine(total, Number(value_at(values, order, p, k)), lost);
  }
  *out = RESULT0(int(kMode) == kMean ? mean_of(total, k - at.index + p.includes_self) : total);
}
)METAL";

inline constexpr char kScatterParamsSource[] = R"METAL(
enum ScatterMode { kSet, kAdd, kMultiply, kMean, kMaximum, kMinimum };

struct ScatterParams {
  // A thread for each value. Its index offset is one into the sorted offsets.
  Loop threads;
  // Over the values that may have the same target.
  Loop rivals;
  // How many offsets there are.
  int count;
  // Whether the target's old value counts too.
  int includes_self;
};
)METAL";

}  // namespace phi::mpsgen
