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

// The schedule for a single reduction whose outputs are all for whole rows.
//
// With few rows, a threadgroup for each would leave most of a GPU idle. So it
// is a split reduction: one pass reduces splits of the rows, and a second
// combines the partial results, always in the same order.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/reduce/rows.h"

namespace phi::mpsgen {

// A shorter row is not split.
constexpr int64_t kLongestWholeRow = 16384;

inline DispatchPlan PlanRowsOrSplit(const LaunchArgs& launch,
                                    int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  const size_t last = launch.shape.size() - 1;
  const bool is_large = !plan.is_wide && plan.count * plan.terms >= kLargeWork;
  if (is_large && !launch.IsReduced(last) && plan.terms >= 64 &&
      HasWholeVectors(launch, last)) {
    const int64_t vectors = plan.count / kLanes;
    plan.variant = "split_columns";
    plan.splits = std::min(CeilDiv(kEnoughThreads, vectors), plan.terms / 16);
    plan.threads = vectors * plan.splits;
    return plan;
  }
  // Many rows that lie side by side are better read by a thread each.
  if (!is_large || plan.terms <= kLongestWholeRow ||
      WithDefaultReduceGroups(launch, plan).reduce_width == 1)
    return PlanRows(launch, max_threads);
  plan.variant =
      HasVectorizableRows(launch, plan) ? "split_vectorized" : "split_strided";
  plan.splits = std::min(CeilDiv(4 * kEnoughThreads, plan.count * kSimd),
                         CeilDiv(plan.terms, kSimd * kLongRowVectors * kLanes));
  plan.reduce_width = plan.group = kSimd;
  plan.threads = plan.count * plan.splits * kSimd;
  return plan;
}

inline DispatchPlan PlanCombine(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  plan.variant = "split_combine";
  plan.splits = PlanRowsOrSplit(launch, max_threads).splits;
  int64_t reduce_width = PowerOfTwoFrom(plan.splits / 4);
  while (reduce_width > max_threads) reduce_width /= 2;
  return WithReduceGroups(plan, reduce_width);
}

inline Schedule OneReductionSchedule() {
  Schedule schedule = RowsSchedule();
  schedule.after.push_back(kSplitSource);
  const auto add = [&](const char* name,
                       const char* function,
                       bool has_shared_memory,
                       const char* source) {
    schedule.variants.push_back({name,
                                 function,
                                 false,
                                 has_shared_memory,
                                 source,
                                 /*has_scratch=*/true});
  };
  add("split_vectorized", "run_split_rows<true>", true, kSplitRowsSource);
  add("split_strided", "run_split_rows<false>", true, kSplitRowsSource);
  add("split_columns", "run_split_columns", false, kSplitColumnsSource);
  add("split_combine", "run_split_combine", true, kSplitCombineSource);
  schedule.plan = PlanRowsOrSplit;
  schedule.plan_combine = PlanCombine;
  return schedule;
}

}  // namespace phi::mpsgen
