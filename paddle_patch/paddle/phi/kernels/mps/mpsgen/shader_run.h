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

// Runs a shader as one dispatch, on the tensors' own memory.

#pragma once

#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/call.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_plan.h"

namespace phi::mpsgen {

inline Binding BindForShader(const Work& work, const Operand& operand) {
  const int64_t bytes = operand.Bytes(work.shape);
  const Binding wrapped = Wrap(work, operand.data, bytes);
  return wrapped.buffer
             ? wrapped
             : Stage(work,
                     &operand == &work.out() ? nullptr : operand.data,
                     bytes);
}

template <typename Word>
void SetBytes(id<MTLComputeCommandEncoder> encoder,
              const std::vector<Word>& words,
              NSUInteger index) {
  if (!words.empty())
    [encoder setBytes:words.data()
               length:words.size() * sizeof(Word)
              atIndex:index];
}

inline void Dispatch(const Work& work, const char* source) {
  const AutoreleasePool pool;
  int64_t most_threads = 1024;
  Plan plan;
  id<MTLComputePipelineState> pipeline;
  do {
    plan = PlanShader(work, most_threads);
    pipeline = ShaderCache::Instance().Find(work, source, plan.variant);
    most_threads = std::min<int64_t>(most_threads,
                                     [pipeline maxTotalThreadsPerThreadgroup]);
  } while (plan.group > most_threads);
  if (plan.team > 1 && [pipeline threadExecutionWidth] != kSimd) {
    ThrowUnavailable(work.kernel,
                     "its reduction needs Apple silicon's SIMD width of 32");
  }

  // Bound first: an encoder that is dropped before endEncoding aborts.
  std::vector<Binding> bindings;
  for (const Operand& operand : work.operands)
    bindings.push_back(BindForShader(work, operand));

  id<MTLCommandBuffer> commands = [QueueOf(work) commandBuffer];
  id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
  [encoder setComputePipelineState:pipeline];
  NSUInteger index = 0;
  for (const Binding& binding : bindings)
    [encoder setBuffer:binding.buffer offset:binding.offset atIndex:index++];
  if (plan.is_wide) {
    SetBytes(encoder, LayoutWords<uint64_t>(work, plan), index);
  } else {
    SetBytes(encoder, LayoutWords<uint32_t>(work, plan), index);
  }
  SetBytes(encoder, work.attributes, index + 1);
  if (plan.team > 0)
    [encoder setThreadgroupMemoryLength:kSimd * sizeof(float) atIndex:0];
  [encoder
       dispatchThreadgroups:MTLSizeMake(CeilDiv(plan.threads, plan.group), 1, 1)
      threadsPerThreadgroup:MTLSizeMake(plan.group, 1, 1)];
  [encoder endEncoding];
  Finish(work, commands);
  CopyBack(work, bindings.back());
}

inline void RunShader(const Call& call, const char* source) {
  const Abilities abilities{/*reads_strides=*/true, /*reduces_in_place=*/true};
  call.Execute(abilities,
               [source](const Work& work) { Dispatch(work, source); });
}

}  // namespace phi::mpsgen
