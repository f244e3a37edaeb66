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
#include "paddle/phi/kernels/mps/mpsgen/shader_elementwise.h"

namespace phi::mpsgen {

// Binds the memory at data, as far as any operand that starts there reaches.
inline Binding BindForShader(const Work& work, char* data) {
  int64_t bytes = 0;
  bool is_read = false;
  bool is_aligned = true;
  for (size_t i = 0; i < work.operands.size(); ++i) {
    const Operand& operand = work.operands[i];
    if (operand.data != data) continue;
    bytes = std::max(bytes, operand.Bytes(work.shape));
    // The gaps of an output are copied back too, and so must be filled.
    is_read |= i < work.input_count() ||
               operand.strides != operand.DenseStrides(work.shape);
    is_aligned &= IsAligned(operand);
  }
  const Binding wrapped = is_aligned ? Wrap(work, data, bytes) : Binding{};
  return wrapped.buffer ? wrapped
                        : StagedBuffer(work, is_read ? data : nullptr, bytes);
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
  [encoder setBytes:words.data()
             length:words.size() * sizeof(Word)
            atIndex:index];
}

inline void Dispatch(const Work& work,
                     const Schedule& schedule,
                     const char* formula) {
  const AutoreleasePool pool;
  int64_t most_threads = 1024;
  Plan plan;
  id<MTLComputePipelineState> pipeline;
  do {
    plan = schedule.plan(work, most_threads);
    pipeline =
        ShaderCache::Instance().Find(work, schedule, formula, plan.variant);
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
  SetBytes(encoder,
           work.attributes.empty() ? std::vector<char>(4) : work.attributes,
           index + 1);
  if (plan.team > 0)
    [encoder setThreadgroupMemoryLength:kGroup * sizeof(int64_t) atIndex:0];
  [encoder
       dispatchThreadgroups:MTLSizeMake(CeilDiv(plan.threads, plan.group), 1, 1)
      threadsPerThreadgroup:MTLSizeMake(plan.group, 1, 1)];
  [encoder endEncoding];
  Finish(work, commands);
  for (size_t i = work.input_count(); i < bindings.size(); ++i)
    CopyBack(work, work.operands[i], bindings[i]);
}

// Only the shared schedules write through strides.
inline bool CanWrite(const Work& work,
                     const Schedule& schedule,
                     const Operand& output) {
  if (output.strides == output.DenseStrides(work.shape)) return true;
  return !schedule.variants.empty() && !work.IsSummed() && output.RunsForward();
}

inline void RunShader(const Work& described,
                      const Schedule& schedule,
                      const char* formula) {
  Work work = Collapsed(described);
  if (work.shape.size() > kMaxRank)
    Decline(work.kernel,
            "its shader walks at most " + std::to_string(kMaxRank) + " axes");
  Scratch scratch(&work);
  for (size_t i = 0; i < work.input_count(); ++i) {
    const Operand& input = work.operands[i];
    if (!input.RunsForward())
      scratch.CopyInput(i, input.DenseStrides(work.shape));
  }
  for (size_t i = 0; i < work.output_count; ++i) {
    const Operand& output = work.out(i);
    if (!CanWrite(work, schedule, output) ||
        scratch.ClobbersInput(output, /*may_run_in_place=*/true))
      scratch.RedirectOutput(i, output.dtype);
  }
  Dispatch(Collapsed(work), schedule, formula);
  scratch.Deliver();
}

inline void RunShader(const Work& work,
                      Schedule (*schedule)(),
                      const char* formula) {
  RunShader(work, schedule(), formula);
}

inline void RunShader(const Call& call,
                      Schedule (*schedule)(),
                      const char* formula) {
  call.Execute([=](const Work& work) { RunShader(work, schedule, formula); });
}

}  // namespace phi::mpsgen
