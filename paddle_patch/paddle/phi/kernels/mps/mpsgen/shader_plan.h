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

// Chooses a shader's variant and its grid. The constants here and the layout
// of LayoutWords match the shader source in each kernel file.

#pragma once

#include <algorithm>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/device.h"

namespace phi::mpsgen {

constexpr int64_t kMaxRank = 9;
constexpr int64_t kLanes = 4;  // Elements in a pack, which is one load.
constexpr int64_t kPacks = 2;  // Packs for each thread.
constexpr int64_t kGroup = 128;
constexpr int64_t kSimd = 32;

struct Plan {
  const char* variant;
  bool is_wide;
  // The dimensions in the order that the shader walks them.
  std::vector<size_t> order;
  // Results, or rows; and how many elements a team reduces for each.
  int64_t count;
  int64_t terms;
  // Threads in a team, or 0 if they work alone; in a threadgroup; in all.
  int64_t team;
  int64_t group;
  int64_t threads;
};

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

inline int64_t PowerOfTwoFrom(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

// Whether each row can be read as aligned packs, or as one repeated value.
inline bool IsPacked(const Work& work, size_t along) {
  for (const Operand& operand : work.operands) {
    if (operand.strides[along] == 0) continue;
    const int64_t alignment =
        std::min<int64_t>(kLanes * BytesOf(operand.dtype), 16);
    if (operand.strides[along] != 1 ||
        PageOffset(operand.data) % alignment != 0)
      return false;
    if (along > 0 && operand.strides[along - 1] % kLanes != 0) return false;
  }
  return true;
}

inline Plan PlanElementwise(const Work& work, Plan plan) {
  const size_t rank = work.shape.size();
  const bool packed = !plan.is_wide && IsPacked(work, rank - 1);
  bool repeats = false;
  for (const Operand& operand : work.operands)
    repeats |= operand.strides.back() == 0;
  const bool broadcasts = work.input_count() > 1;
  if (packed && rank == 1 && (broadcasts || !repeats)) {
    plan.variant = repeats ? "scalar" : "contiguous";
  } else if (packed && rank == 2 && broadcasts) {
    plan.variant = "rows";
  } else {
    plan.variant = plan.is_wide ? "strided_wide" : "strided";
  }
  plan.threads = CeilDiv(plan.count, kLanes * kPacks);
  plan.group = std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
  return plan;
}

inline Plan WithTeams(Plan plan, int64_t team) {
  plan.team = team;
  plan.threads = plan.count * team;
  // A team that is wider than a SIMD group has its threadgroup to itself.
  plan.group = team > kSimd
                   ? team
                   : std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
  return plan;
}

// most_threads bounds a threadgroup. Each pipeline has its own such limit.
inline Plan PlanReduction(const Work& work, Plan plan, int64_t most_threads) {
  const auto is_kept = [&](size_t d) {
    return work.along_axis ? d != 1 : !work.IsSummed(d);
  };
  std::stable_partition(plan.order.begin(), plan.order.end(), is_kept);
  for (size_t d : plan.order) {
    if (!is_kept(d)) plan.terms *= work.shape[d];
  }
  plan.count /= plan.terms;

  if (work.along_axis && !plan.is_wide && IsPacked(work, 1)) {
    // Rows that fit in registers are read once.
    const int64_t packs = plan.terms / kLanes;
    const int64_t each = packs <= 4 * kSimd ? 4 : 8;
    const int64_t team = PowerOfTwoFrom(CeilDiv(packs, each));
    plan.variant = each == 4 ? "short_rows" : "long_rows";
    if (team <= most_threads) return WithTeams(plan, team);
  }
  if (work.along_axis) {
    plan.variant = plan.is_wide ? "any_axis_wide" : "any_axis";
  } else {
    plan.variant = plan.is_wide ? "summed_wide" : "summed";
  }
  // With many results side by side, a thread for each reads memory in order.
  const bool side_by_side =
      plan.count >= 4096 && (work.along_axis ? work.shape[2] >= kSimd
                                             : is_kept(work.shape.size() - 1));
  return WithTeams(
      plan,
      side_by_side ? 1 : std::min(plan.group, PowerOfTwoFrom(plan.terms / 8)));
}

inline Plan PlanShader(const Work& work, int64_t most_threads) {
  const int64_t count = Product(work.shape);
  Plan plan{nullptr, count > limits.narrow_index, {}, count, 1, 0, kGroup, 0};
  while (plan.group > most_threads) plan.group /= 2;
  for (const Operand& operand : work.operands)
    plan.is_wide |= operand.Span(work.shape) > limits.narrow_index;
  for (size_t d = 0; d < work.shape.size(); ++d) plan.order.push_back(d);
  return work.along_axis || work.IsSummed()
             ? PlanReduction(work, plan, most_threads)
             : PlanElementwise(work, plan);
}

// The shader's Layout struct: count, terms, team, rank, shape, strides.
template <typename Index>
std::vector<Index> LayoutWords(const Work& work, const Plan& plan) {
  std::vector<Index> words = {static_cast<Index>(plan.count),
                              static_cast<Index>(plan.terms),
                              static_cast<Index>(plan.team),
                              static_cast<Index>(plan.order.size())};
  const auto append = [&](const Extents& extents) {
    for (size_t d : plan.order) words.push_back(static_cast<Index>(extents[d]));
    words.resize(words.size() + kMaxRank - plan.order.size());
  };
  append(work.shape);
  for (const Operand& operand : work.operands) append(operand.strides);
  return words;
}

}  // namespace phi::mpsgen
