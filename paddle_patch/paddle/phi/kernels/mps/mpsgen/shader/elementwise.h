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

// The schedules for elementwise work: their variants, and how one is chosen.

#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/embedded_metal.h"

namespace phi::mpsgen {

inline const char* VectorizedVariant(const LaunchArgs& launch) {
  const size_t rank = launch.shape.size();
  if (rank > 2 || !IsVectorizable(launch, rank - 1)) return nullptr;
  for (size_t i = 0; i < launch.output_count; ++i) {
    if (launch.out(i).strides != FullStrides(launch.shape)) return nullptr;
  }
  bool repeats = false;
  for (const Operand& operand : launch.operands)
    repeats |= operand.strides.back() == 0;
  if (rank == 1 && !repeats) return "contiguous";
  if (launch.input_count() == 1) return nullptr;
  return rank == 1 ? "scalar" : "rows";
}

inline LaunchArgs OnlyOperand(LaunchArgs launch, size_t index) {
  launch.operands = {launch.operands[index]};
  return launch;
}

inline std::optional<DispatchPlan> PlanTranspose(const LaunchArgs& launch,
                                                 DispatchPlan plan) {
  if (launch.operands.size() != 2) return std::nullopt;
  const Extents& strides = launch.operands[0].strides;
  const size_t down =
      std::find(strides.begin(), strides.end(), 1) - strides.begin();
  const size_t across = launch.shape.size() - 1;
  if (down >= across ||
      std::min(launch.shape[down], launch.shape[across]) < 16 ||
      !HasWholeVectors(OnlyOperand(launch, 0), down) ||
      !HasWholeVectors(OnlyOperand(launch, 1), across))
    return std::nullopt;
  plan.variant = "tiled_transpose";
  std::rotate(plan.order.begin() + down,
              plan.order.begin() + down + 1,
              plan.order.end() - 1);
  const int64_t planes = plan.count / launch.shape[down] / launch.shape[across];
  plan.threads = planes * CeilDiv(launch.shape[down], 64) *
                 CeilDiv(launch.shape[across], 32) * 128;
  return plan;
}

// See vectorized_view.metal.
inline std::optional<DispatchPlan> PlanVectorizedView(const LaunchArgs& launch,
                                                      DispatchPlan plan) {
  int64_t repeating = 0;
  int64_t streamed = 0;
  for (size_t i = 0; i < launch.operands.size(); ++i) {
    const Operand& operand = launch.operands[i];
    const bool is_input = i < launch.input_count();
    if (!is_input && operand.strides != launch.out().strides)
      return std::nullopt;
    if (is_input && operand.strides.back() == 0) {
      repeating |= int64_t{1} << i;
    } else if (operand.strides.back() == 1 && StartsAligned(operand)) {
      streamed += is_input;
    } else {
      return std::nullopt;
    }
  }
  // More vectors share a row's setup, but each input's take registers.
  const int64_t held = streamed <= 2 ? 3 : streamed <= 6 ? 2 : 1;
  plan.variant = "vectorized_view";
  plan.macros = {{"RANK", launch.shape.size()},
                 {"REPEATING", repeating},
                 {"HELD_VECTORS", held}};
  const int64_t length = launch.shape.back();
  const bool has_little_setup =
      launch.input_count() <= 2 && BytesOf(launch.out().dtype) >= 4;
  // A row keeps six threads, so that they write whole cache sectors together.
  // Small work is spread over more threads too.
  const int64_t vectors = std::min({has_little_setup ? kVectorsPerThread : held,
                                    length / kLanes / 6,
                                    plan.count / kLanes / kEnoughThreads});
  plan.terms =
      CeilDiv(std::max(length, kLanes) / kLanes, std::max<int64_t>(vectors, 1));
  plan.threads = plan.count / length * plan.terms;
  return plan;
}

// The plan for a variant that is compiled separately, if one serves the launch.
inline std::optional<DispatchPlan> PlanView(const LaunchArgs& launch,
                                            int64_t max_threads) {
  const DispatchPlan plan = StartPlan(launch, max_threads);
  if (plan.is_wide) return std::nullopt;
  const auto vectorized = PlanVectorizedView(launch, plan);
  return vectorized || plan.count < kLargeWork ? vectorized
                                               : PlanTranspose(launch, plan);
}

inline DispatchPlan PlanElementwise(const LaunchArgs& launch,
                                    int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  plan.variant = plan.is_wide ? "strided_wide" : VectorizedVariant(launch);
  if (!plan.variant) plan.variant = "strided";
  plan.terms = kLanes * kVectorsPerThread;
  plan.threads = CeilDiv(plan.count, plan.terms);
  plan.group = std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
  if (std::string_view(plan.variant) != "strided") return plan;
  if (plan.count >= kLargeWork && launch.shape.back() >= kLanes) {
    if (const auto view = PlanView(launch, max_threads)) return *view;
  }
  // Each load is waited for, so small work is spread over more threads.
  plan.terms = std::clamp<int64_t>(plan.count / kEnoughThreads, 1, plan.terms);
  plan.threads = CeilDiv(plan.count, plan.terms);
  return plan;
}

// A formula takes the first of these schedules that serves it, since each
// variant costs time to compile.
inline Schedule UnarySchedule() {
  const std::vector<Variant> variants = {
      {"contiguous", "run_vectorized<kNothing>"},
      {"strided", "run_strided"},
      {"strided_wide", "run_strided", /*is_wide=*/true},
      {"vectorized_view",
       "run_vectorized_view",
       false,
       false,
       kVectorizedViewSource},
      {"tiled_transpose",
       "run_tiled_transpose",
       false,
       false,
       kTiledTransposeSource}};
  return {{}, {kElementwiseSource}, variants, PlanElementwise};
}

inline Schedule BroadcastSchedule() {
  Schedule schedule = UnarySchedule();
  schedule.variants.push_back({"scalar", "run_vectorized<kScalars>"});
  schedule.variants.push_back({"rows", "run_vectorized<kRowsOrColumns>"});
  return schedule;
}

}  // namespace phi::mpsgen
