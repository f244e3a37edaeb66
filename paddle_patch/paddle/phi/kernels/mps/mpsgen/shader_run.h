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

#include <algorithm>
#include <map>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/call.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_plan.h"

namespace phi::mpsgen {

// Binds the memory at data, as far as any operand that starts there reaches.
inline Binding BindForShader(const Work& work, char* data) {
  int64_t bytes = 0;
  bool is_read = false;
  bool is_aligned = true;
  for (const Operand& operand : work.operands) {
    if (operand.data != data) continue;
    bytes = std::max(bytes, operand.Bytes(work.shape));
    is_read |= &operand != &work.out();
    is_aligned &= IsAligned(operand);
  }
  const Binding wrapped = is_aligned ? Wrap(work, data, bytes) : Binding{};
  return wrapped.buffer ? wrapped
                        : Stage(work, is_read ? data : nullptr, bytes);
}

// Operands that start at one address, as in place, share one buffer object:
// Metal orders accesses only within a buffer.
inline std::vector<Binding> BindOperands(const Work& work) {
  std::map<char*, Binding> by_address;
  std::vector<Binding> bindings;
  for (const Operand& operand : work.operands) {
    Binding& binding = by_address[operand.data];
    if (!binding.buffer) binding = BindForShader(work, operand.data);
    bindings.push_back(binding);
  }
  return bindings;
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
    Decline(work.kernel,
            "its reduction needs Apple silicon's SIMD width of 32");
  }

  // Bound first: an encoder that is dropped before endEncoding aborts.
  const std::vector<Binding> bindings = BindOperands(work);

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
