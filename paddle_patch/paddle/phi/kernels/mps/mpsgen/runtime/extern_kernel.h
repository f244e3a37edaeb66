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

// A routine is a stage with a graph and a shader of its own, written once in a
// family's header. Its operands are dense, and each has its own shape.

#pragma once

#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/graph/run.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/run.h"
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"

namespace phi::mpsgen {

// A view as a routine takes it, copied if it must be.
inline View Dense(LaunchPlan* plan, View x, const Extents& shape) {
  if (!x.IsDense() || x.cast != DataType::UNDEFINED)
    x = plan->DenseCopy(x, x.dtype());
  return Reshape(plan, x, shape);
}

inline bool IsFloat(const View& x) {
  return DomainOf(x.dtype()) == Domain::kFloat;
}

inline const Extents& ShapeAt(const LaunchArgs& launch, size_t index) {
  return *launch.operands[index].own_shape;
}

// Before anything is written: a routine is never cut into pieces.
inline void CheckExternSizes(const Views& inputs, const Extents& result) {
  int64_t count = Product(result);
  for (const View& input : inputs)
    count = std::max(count, Product(input.shape));
  if (count > std::min(limits.narrow_index, limits.graph_bytes / 4))
    Decline(RunningKernel(),
            "a tensor of " + std::to_string(count) +
                " elements is too large for it");
}

inline DispatchPlan PlanEach(const LaunchArgs& launch, int64_t most_threads) {
  const int64_t count = launch.shape[0];
  int64_t group = kGroup;
  while (group > most_threads) group /= 2;
  return {"each", false, {}, count, 1, 0, group, count};
}

// `shared` is source that several of a family's shaders start with.
inline void RunEach(LaunchArgs launch,
                    const char* source,
                    const char* shared = "") {
  // As attributes, new sizes compile nothing.
  for (int64_t number : launch.config)
    AppendAttribute(number, DataType::INT32, &launch.attributes);
  launch.config.clear();
  Dispatch(launch,
           {{kReduceGroupSource, shared},
            {kPerElementSource},
            {{"each", "run_each", false, false}},
            PlanEach},
           source);
}

inline DispatchPlan PlanStrips(const LaunchArgs& launch, int64_t most_threads) {
  DispatchPlan plan = PlanEach(launch, most_threads);
  plan.variant = "strips";
  return plan;
}

// `compiled` becomes CONFIG1 and on, and so must have few possible values.
inline void RunStrips(LaunchArgs launch,
                      int64_t rows,
                      int64_t columns,
                      const Extents& compiled,
                      const char* source,
                      std::vector<const char*> shared = {}) {
  const int64_t strip = rows >= 16 ? 8 : 4;
  launch.shape = {launch.shape[0] / rows * CeilDiv(rows, strip)};
  for (int64_t number : Joined({rows, columns}, launch.config))
    AppendAttribute(number, DataType::INT32, &launch.attributes);
  launch.config = Joined({strip}, compiled);
  Dispatch(launch,
           {shared,
            {kRegisterBlockedSource},
            {{"strips", "run_strips", false, false}},
            PlanStrips},
           source);
}

}  // namespace phi::mpsgen
