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
#include "paddle/phi/kernels/mps/mpsgen/shader/views.h"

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

inline DispatchPlan PlanElementwise(const LaunchArgs& launch,
                                    int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  if (launch.IsSummed()) {
    plan.variant = plan.is_wide ? "summed_wide" : "summed";
    return WithDefaultReduceGroups(launch, plan);
  }
  plan.variant = plan.is_wide ? "strided_wide" : VectorizedVariant(launch);
  if (!plan.variant) plan.variant = "strided";
  plan.terms = kLanes * kVectorsPerThread;
  plan.threads = CeilDiv(plan.count, plan.terms);
  plan.group = std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
  if (std::string_view(plan.variant) != "strided") return plan;
  if (const std::optional<DispatchPlan> vectorized =
          PlanLargeView(launch, plan))
    return *vectorized;
  // Each load is waited for, so small work is spread over more threads.
  plan.terms = std::clamp<int64_t>(plan.count / kEnoughThreads, 1, plan.terms);
  plan.threads = CeilDiv(plan.count, plan.terms);
  return plan;
}

// A formula takes the first of these that serves it, since each variant costs
// time to compile.
enum class Operands { kOne, kSeveral, kSeveralAndSummed };

inline Schedule ElementwiseSchedule(Operands operands) {
  Schedule schedule{{},
                    {kElementwiseSource},
                    {{"contiguous", "run_vectorized<kNothing>", false, false},
                     {"strided", "run_strided", false, false},
                     {"strided_wide", "run_strided", true, false},
                     {"vectorized_view",
                      "run_vectorized_view",
                      false,
                      false,
                      kVectorizedViewSource},
                     {"tiled_transpose",
                      "run_tiled_transpose",
                      false,
                      false,
                      kTiledTransposeSource}},
                    PlanElementwise};
  if (operands == Operands::kOne) return schedule;
  schedule.variants.push_back(
      {"scalar", "run_vectorized<kScalars>", false, false});
  schedule.variants.push_back(
      {"rows", "run_vectorized<kRowsOrColumns>", false, false});
  if (operands == Operands::kSeveral) return schedule;
  schedule.before.push_back(kReduceGroupSource);
  schedule.after.push_back(kBroadcastSumSource);
  schedule.variants.push_back({"summed", "run_summed", false, true});
  schedule.variants.push_back({"summed_wide", "run_summed", true, true});
  return schedule;
}

inline Schedule UnarySchedule() { return ElementwiseSchedule(Operands::kOne); }
inline Schedule BroadcastSchedule() {
  return ElementwiseSchedule(Operands::kSeveral);
}
inline Schedule SummedSchedule() {
  return ElementwiseSchedule(Operands::kSeveralAndSummed);
}

}  // namespace phi::mpsgen
