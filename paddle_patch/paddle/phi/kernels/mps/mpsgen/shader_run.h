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

// Runs a shader on the tensors' own memory.

#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/call.h"
#include "paddle/phi/kernels/mps/mpsgen/launch.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/shader_elementwise.h"

namespace phi::mpsgen {

template <typename Index>
std::vector<char> AsBytes(const std::vector<Index>& words) {
  const char* start = reinterpret_cast<const char*>(words.data());
  return {start, start + words.size() * sizeof(Index)};
}

// One dispatch.
struct Pass {
  std::shared_ptr<void> pipeline;
  Plan plan;
  std::vector<char> layout;
};

inline Pass PlanPass(const Work& work,
                     const Schedule& schedule,
                     const char* formula,
                     Planner planner) {
  int64_t most_threads = 1024;
  Plan plan;
  id<MTLComputePipelineState> pipeline;
  do {
    plan = planner(work, most_threads);
    pipeline =
        ShaderCache::Instance().Find(work, schedule, formula, plan.variant);
    most_threads = std::min<int64_t>(most_threads,
                                     [pipeline maxTotalThreadsPerThreadgroup]);
  } while (plan.group > most_threads);
  if (plan.team > 1 && [pipeline threadExecutionWidth] != kSimd) {
    Decline(work.kernel,
            "its reduction needs Apple silicon's SIMD width of 32");
  }
  return {Retained(pipeline),
          plan,
          plan.is_wide ? AsBytes(LayoutWords<uint64_t>(work, plan))
                       : AsBytes(LayoutWords<uint32_t>(work, plan))};
}

inline void EncodePass(const Work& work,
                       const Pass& pass,
                       const std::vector<Binding>& bindings,
                       id<MTLComputeCommandEncoder> encoder) {
  const Plan& plan = pass.plan;
  [encoder setComputePipelineState:static_cast<id>(pass.pipeline.get())];
  NSUInteger index = 0;
  for (const Binding& binding : bindings)
    [encoder setBuffer:binding.buffer offset:binding.offset atIndex:index++];
  const std::vector<char> none(4);
  for (const std::vector<char>* bytes :
       {&pass.layout, work.attributes.empty() ? &none : &work.attributes})
    [encoder setBytes:bytes->data() length:bytes->size() atIndex:index++];
  if (plan.team > 0)
    [encoder setThreadgroupMemoryLength:kGroup * sizeof(int64_t) atIndex:0];
  [encoder
       dispatchThreadgroups:MTLSizeMake(CeilDiv(plan.threads, plan.group), 1, 1)
      threadsPerThreadgroup:MTLSizeMake(plan.group, 1, 1)];
}

inline Launch ShaderLaunch(const Work& work, const std::vector<Pass>& passes) {
  std::vector<Region> regions;
  for (size_t i = 0; i < work.operands.size(); ++i)
    regions.push_back(RegionOf(work, i));
  const auto encode = [passes](const Work& work,
                               const std::vector<Binding>& bindings,
                               Commands* commands) {
    for (const Pass& pass : passes)
      EncodePass(work, pass, bindings, commands->Encoder());
  };
  return {work, regions, encode};
}

inline void Dispatch(const Work& work,
                     const Schedule& schedule,
                     const char* formula) {
  const AutoreleasePool pool;
  const Pass pass = PlanPass(work, schedule, formula, schedule.plan);
  if (pass.plan.parts == 0) return RunLaunch(ShaderLaunch(work, {pass}));
  Launch launch = ShaderLaunch(
      work, {pass, PlanPass(work, schedule, formula, schedule.plan_joining)});
  const int64_t bytes = pass.plan.count * pass.plan.parts * kPartBytes;
  const std::shared_ptr<char[]> parts = NewMemory(bytes);
  launch.regions.push_back(
      {parts.get(), bytes, /*is_read=*/false, /*is_written=*/true});
  RunLaunch(launch);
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
