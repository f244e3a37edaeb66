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

// The Metal source with which several threads reduce one row.

#pragma once

namespace phi::mpsgen {

inline constexpr char kTeamSource[] = R"METAL(
// The threads that reduce one row. Their number is a power of two.
struct Team {
  uint size;
  uint place;
  threadgroup uint* shared;
};

// Metal shuffles no 64-bit integer, and has no references to a vector's parts.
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

// Every thread of the threadgroup must call this. Each gets its team's result.
template <typename Operation, typename T>
static T across(Team team, T value) {
  for (uint mask = 1; mask < team.size && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  if (team.size <= kSimd) return value;
  threadgroup T* partials = reinterpret_cast<threadgroup T*>(team.shared);
  const uint simd_groups = team.size / kSimd;
  if (team.place % kSimd == 0) partials[team.place / kSimd] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  value = partials[team.place & (simd_groups - 1)];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint mask = 1; mask < simd_groups; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  return value;
}

struct Adding {
  template <typename T>
  static T combine(T a, T b) { return a + b; }
};

// Kahan's sum: a long row's error must not grow with its length.
static float extend_sum(float total, float term, thread float& lost) {
  const float corrected = term - lost;
  const float next = total + corrected;
  lost = isfinite(next) ? (next - total) - corrected : 0.0f;
  return next;
}

template <typename Integer>
static Integer extend_sum(Integer total, Integer term, thread Integer&) {
  return total + term;
}
)METAL";

}  // namespace phi::mpsgen
