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

// What every shader schedule has in common: its variants, and a plan to launch
// one of them.

#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_args.h"

namespace phi::mpsgen {

constexpr int64_t kMaxRank = 9;
constexpr int64_t kLanes = 4;  // Elements in a vector, which is one load.
constexpr int64_t kVectorsPerThread = 2;
constexpr int64_t kGroup = 128;
constexpr int64_t kSimd = 32;
// With fewer elements, a launch takes longer than its work, whatever the
// variant.
constexpr int64_t kLargeWork = 32768;
// About how many threads it takes to keep a large GPU busy.
constexpr int64_t kEnoughThreads = 65536;
// Room for the partial result of any reducer.
constexpr int64_t kPartialBytes = 16;

struct DispatchPlan {
  const char* variant = nullptr;
  bool is_wide = false;
  // The dimensions in the shader's order of iteration.
  std::vector<size_t> order;
  // How many of them are not reduced.
  size_t kept_rank = 0;
  // How many results or rows there are, and how many elements each reduces.
  int64_t count = 1;
  int64_t terms = 1;
  // Threads that reduce one row together, or 0 if there is no reduction.
  int64_t reduce_width = 0;
  // Threads in a threadgroup, and in the whole dispatch.
  int64_t group = kGroup;
  int64_t threads = 0;
  // Bytes of threadgroup memory, and of device memory for partial results.
  int64_t shared_bytes = 0;
  int64_t scratch_bytes = 0;
  // The splits in each row, and the vectors in each split.
  int64_t splits = 1;
  int64_t split_vectors = 0;
  // What a separately compiled variant is specialized for.
  std::map<std::string, int64_t> macros = {};
  // Dispatches that follow this one, with the same buffers.
  std::vector<DispatchPlan> later = {};
};

inline int64_t PowerOfTwoFrom(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

// One kernel function of a shader. Each calls a function of its schedule.
struct Variant {
  const char* name;
  const char* function;
  bool is_wide = false;
  bool has_shared_memory = false;
  // Only large work needs a variant that has source of its own, so each such
  // variant is compiled separately, on its first use.
  const char* own_source = nullptr;
  bool has_scratch = false;
};

// max_threads bounds a threadgroup. Each pipeline has its own such limit.
using Planner = DispatchPlan (*)(const LaunchArgs& launch, int64_t max_threads);

// How threads divide the work. It names no op: a formula has the arithmetic.
struct Schedule {
  // Metal source that goes before the formula, and after it.
  std::vector<const char*> before;
  std::vector<const char*> after;
  std::vector<Variant> variants;
  Planner plan;
  // The schedule to use instead if the output is summed.
  using Maker = Schedule (*)();
  Maker when_summed = nullptr;
};

// What every plan starts from. The reduced dimensions come last.
inline DispatchPlan StartPlan(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan;
  plan.is_wide = Product(launch.shape) > limits.narrow_index;
  while (plan.group > max_threads) plan.group /= 2;
  for (const Operand& operand : launch.operands)
    plan.is_wide |= operand.Span(launch.shape) > limits.narrow_index;
  for (size_t d = 0; d < launch.shape.size(); ++d) {
    plan.order.push_back(d);
    (launch.IsReduced(d) ? plan.terms : plan.count) *= launch.shape[d];
    plan.kept_rank += !launch.IsReduced(d);
  }
  std::stable_partition(plan.order.begin(), plan.order.end(), [&](size_t d) {
    return !launch.IsReduced(d);
  });
  if (launch.has_empty_rows) plan.terms = 0;
  return plan;
}

inline bool StartsAligned(const Operand& operand) {
  const int64_t alignment =
      std::min<int64_t>(kLanes * BytesOf(operand.dtype), 16);
  return PageOffset(operand.data) % alignment == 0;
}

// Whether, along one dimension, each operand is aligned vectors or is
// broadcast.
inline bool IsVectorizable(const LaunchArgs& launch, size_t along) {
  for (const Operand& operand : launch.operands) {
    if (operand.strides[along] == 0) continue;
    if (operand.strides[along] != 1 || !StartsAligned(operand)) return false;
    for (size_t d = 0; d < launch.shape.size(); ++d) {
      if (d != along && launch.shape[d] != 1 &&
          operand.strides[d] % kLanes != 0)
        return false;
    }
  }
  return true;
}

inline bool HasWholeVectors(const LaunchArgs& launch, size_t along) {
  return launch.shape[along] % kLanes == 0 && IsVectorizable(launch, along);
}

// The Layout struct of operands.metal.
template <typename Index>
std::vector<Index> LayoutWords(const LaunchArgs& launch,
                               const DispatchPlan& plan) {
  std::vector<Index> words = {static_cast<Index>(plan.count),
                              static_cast<Index>(plan.terms),
                              static_cast<Index>(plan.reduce_width),
                              static_cast<Index>(plan.order.size())};
  const auto append = [&](const Extents& extents) {
    for (size_t d : plan.order) words.push_back(static_cast<Index>(extents[d]));
    words.resize(words.size() + kMaxRank - plan.order.size());
  };
  append(launch.shape);
  for (const Operand& operand : launch.operands) append(operand.strides);
  words.push_back(static_cast<Index>(plan.kept_rank));
  words.push_back(static_cast<Index>(plan.splits));
  words.push_back(static_cast<Index>(plan.split_vectors));
  return words;
}

}  // namespace phi::mpsgen
