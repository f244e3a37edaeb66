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

// Plans for elementwise work on large views, with vector loads and stores.

#pragma once

#include <algorithm>
#include <optional>

#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/embedded_metal.h"

namespace phi::mpsgen {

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

// Replaces a plan that would move one element at a time.
inline std::optional<DispatchPlan> PlanLargeView(const LaunchArgs& launch,
                                                 DispatchPlan strided) {
  if (strided.count < kLargeWork) return std::nullopt;
  if (!HasWholeVectors(launch, launch.shape.size() - 1))
    return PlanTranspose(launch, strided);
  strided.variant = "vectorized_view";
  return strided;
}

}  // namespace phi::mpsgen
