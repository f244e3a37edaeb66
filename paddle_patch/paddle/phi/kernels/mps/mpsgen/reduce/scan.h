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

// The schedule for a running sum. The config holds exclusive and reverse.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/reduce/rows.h"

namespace phi::mpsgen {

inline DispatchPlan PlanScan(const LaunchArgs& launch, int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  const bool is_large =
      plan.count * plan.terms >= kLargeWork && plan.terms >= kSimd;
  if (is_large && !plan.is_wide && most_threads >= kSimd &&
      HasVectorizableRows(launch, plan)) {
    plan.variant = "vectorized_scan";
    return WithReduceGroups(plan, kSimd);
  }
  plan.variant = plan.is_wide ? "scan_wide" : "scan";
  return WithDefaultReduceGroups(launch, plan);
}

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
