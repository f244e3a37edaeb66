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

// The schedules for reductions and scans: their variants, and how one is
// chosen.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/reduce/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/embedded_metal.h"

namespace phi::mpsgen {

// Whether each operand's rows are whole, contiguous vectors, or are broadcast.
inline bool HasVectorizableRows(const LaunchArgs& launch,
                                const DispatchPlan& plan) {
  const size_t along = plan.order.back();
  const bool is_one_run =
      launch.IsReduced(along) && launch.shape[along] == plan.terms;
  const bool repeats_only_input =
      launch.input_count() == 1 && launch.operands[0].strides[along] == 0;
  return is_one_run && plan.terms % kLanes == 0 && !repeats_only_input &&
         IsVectorizable(launch, along);
}

inline DispatchPlan PlanRows(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  if (!plan.is_wide && HasVectorizableRows(launch, plan)) {
    const int64_t vectors = plan.terms / kLanes;
    const bool is_short = vectors <= kShortRowVectors * kSimd;
    const int64_t reduce_width = PowerOfTwoFrom(
        CeilDiv(vectors, is_short ? kShortRowVectors : kLongRowVectors));
    plan.variant = is_short ? "short_rows" : "long_rows";
    if (reduce_width <= max_threads)
      return WithReduceGroups(plan, reduce_width);
  }
  plan.variant = plan.is_wide ? "any_axis_wide" : "any_axis";
  int64_t reduce_width = WithDefaultReduceGroups(launch, plan).reduce_width;
  // With few rows, wider groups give each thread fewer loads to wait for.
  const bool is_large =
      plan.count * plan.terms >= kLargeWork && reduce_width > 1;
  while (is_large && plan.count * reduce_width < 2 * kEnoughThreads &&
         2 * reduce_width <= std::min(plan.terms, max_threads))
    reduce_width *= 2;
  return WithReduceGroups(plan, reduce_width);
}

inline Schedule RowsSchedule() {
  return {{kReduceGroupSource, kReducersSource},
          {kRowSource, kReduceRowsSource},
          {{"short_rows", "run_held_rows<kShortRowVectors>", false, true},
           {"long_rows", "run_held_rows<kLongRowVectors>", false, true},
           {"any_axis", "run_any_axis", false, true},
           {"any_axis_wide", "run_any_axis", true, true}},
          PlanRows};
}

inline DispatchPlan PlanScan(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  const bool is_large =
      plan.count * plan.terms >= kLargeWork && plan.terms >= kSimd;
  if (is_large && !plan.is_wide && max_threads >= kSimd &&
      HasVectorizableRows(launch, plan)) {
    plan.variant = "vectorized_scan";
    return WithReduceGroups(plan, kSimd);
  }
  plan.variant = plan.is_wide ? "scan_wide" : "scan";
  return WithDefaultReduceGroups(launch, plan);
}

// For a running sum. The config holds exclusive and reverse.
inline Schedule ScanSchedule() {
  return {{kReduceGroupSource, kReducersSource},
          {kRowSource, kScanSource},
          {{"scan", "run_scan", false, true},
           {"scan_wide", "run_scan", true, true},
           {"vectorized_scan",
            "run_vectorized_scan",
            false,
            true,
            kVectorizedScanSource}},
          PlanScan};
}

}  // namespace phi::mpsgen
