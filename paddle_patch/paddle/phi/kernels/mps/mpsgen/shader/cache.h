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
                                                const char* variant) {
  const Variant* separate = SeparateVariant(schedule, variant);
  Extents key = {reinterpret_cast<intptr_t>(formula),
                 separate ? separate - schedule.variants.data() : -1,
                 static_cast<int64_t>(schedule.variants.size()),
                 static_cast<int64_t>(launch.dtype)};
  for (const Operand& operand : launch.operands)
    key.push_back(static_cast<int64_t>(operand.dtype));
  key.insert(key.end(), launch.config.begin(), launch.config.end());
  return ShaderCache::Instance().Find(launch, key, variant, [&] {
    return LibrarySource{ShaderSource(launch, schedule, formula, separate),
                         ShaderMacros(launch)};
  });
}

}  // namespace phi::mpsgen
