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

// Runs the runtime's own small Metal kernels, which both lowerings use.

#pragma once

#include <algorithm>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/command.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/pipeline_cache.h"

namespace phi::mpsgen {

// A thread for each of `count` elements. The kernel function takes a buffer for
// each range, and then `params`. The macro ELEMENT is defined as `element`.
template <typename Params>
Command UtilityCommand(const LaunchArgs& origin,
                       const char* source,
                       const char* function,
                       const char* element,
                       const std::vector<MemoryRange>& ranges,
                       const Params& params,
                       int64_t count) {
  const AutoreleasePool pool;
  const LaunchArgs launch = {origin.kernel, origin.device};
  const Extents key = {reinterpret_cast<intptr_t>(source),
                       reinterpret_cast<intptr_t>(element)};
  id<MTLComputePipelineState> pipeline =
      ShaderCache::Instance().Find(launch, key, function, [&] {
        return LibrarySource{source, {{"ELEMENT", element}}};
      });
  const int64_t group =
      std::min<int64_t>(128, [pipeline maxTotalThreadsPerThreadgroup]);
  const ShaderDispatch shader = {
      Retained(pipeline), {AsBytes<Params>({params})}, count, group};
  return CommandOf(launch, ranges, {shader});
}

}  // namespace phi::mpsgen
