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

// A generated shader's pipeline, compiled once for each combination of dtypes.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/runtime/pipeline_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/source.h"

namespace phi::mpsgen {

// The pipeline lives at least until the autorelease pool drains.
inline id<MTLComputePipelineState> FindPipeline(const LaunchArgs& launch,
                                                const Schedule& schedule,
                                                const char* formula,
                                                const DispatchPlan& plan) {
  const Variant* separate = SeparateVariant(schedule, plan.variant);
  Extents key = {reinterpret_cast<intptr_t>(formula),
                 separate ? separate - schedule.variants.data() : -1,
                 static_cast<int64_t>(schedule.variants.size()),
                 static_cast<int64_t>(launch.dtype)};
  for (const Operand& operand : launch.operands)
    key.push_back(static_cast<int64_t>(operand.dtype));
  key.insert(key.end(), launch.config.begin(), launch.config.end());
  for (const auto& [name, value] : plan.macros) key.push_back(value);
  // A separate variant has the index type that its plan needs.
  Variant own = separate ? *separate : Variant{};
  own.is_wide = separate && plan.is_wide;
  key.push_back(own.is_wide);
  return ShaderCache::Instance().Find(launch, key, plan.variant, [&] {
    LibrarySource source = {
        ShaderSource(launch, schedule, formula, separate ? &own : nullptr),
        ShaderMacros(launch)};
    for (const auto& [name, value] : plan.macros)
      source.macros[name] = std::to_string(value);
    return source;
  });
}

}  // namespace phi::mpsgen
