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

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/scratch.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/stream.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/cache.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/elementwise.h"

namespace phi::mpsgen {

template <typename Index>
std::vector<char> AsBytes(const std::vector<Index>& words) {
  const char* start = reinterpret_cast<const char*>(words.data());
  return {start, start + words.size() * sizeof(Index)};
}

// One dispatch.
struct Pass {
  std::shared_ptr<void> pipeline;
  DispatchPlan plan;
  std::vector<char> layout;
};

inline Pass PlanPass(const LaunchArgs& launch,
                     const Schedule& schedule,
                     const char* formula,
                     Planner planner) {
  int64_t most_threads = 1024;
  DispatchPlan plan;
  id<MTLComputePipelineState> pipeline;
  do {
    plan = planner(launch, most_threads);
    pipeline = FindPipeline(launch, schedule, formula, plan.variant);
    most_threads = std::min<int64_t>(most_threads,
                                     [pipeline maxTotalThreadsPerThreadgroup]);
  } while (plan.group > most_threads);
  if (plan.reduce_width > 1 && [pipeline threadExecutionWidth] != kSimd) {
    Decline(launch.kernel,
            "its reduction needs Apple silicon's SIMD width of 32");
  }
  return {Retained(pipeline),
          plan,
          plan.is_wide ? AsBytes(LayoutWords<uint64_t>(launch, plan))
                       : AsBytes(LayoutWords<uint32_t>(launch, plan))};
}

inline void EncodePass(const LaunchArgs& launch,
                       const Pass& pass,
                       const std::vector<Binding>& bindings,
                       id<MTLComputeCommandEncoder> encoder) {
  const DispatchPlan& plan = pass.plan;
  [encoder setComputePipelineState:static_cast<id>(pass.pipeline.get())];
  NSUInteger index = 0;
  for (const Binding& binding : bindings)
    [encoder setBuffer:binding.buffer offset:binding.offset atIndex:index++];
  const std::vector<char> none(4);
  for (const std::vector<char>* bytes :
       {&pass.layout, launch.attributes.empty() ? &none : &launch.attributes})
    [encoder setBytes:bytes->data() length:bytes->size() atIndex:index++];
  if (plan.reduce_width > 0)
    [encoder setThreadgroupMemoryLength:kGroup * sizeof(int64_t) atIndex:0];
  [encoder
       dispatchThreadgroups:MTLSizeMake(CeilDiv(plan.threads, plan.group), 1, 1)
      threadsPerThreadgroup:MTLSizeMake(plan.group, 1, 1)];
  ++launches;
}

inline Command ShaderCommand(const LaunchArgs& launch,
                             const std::vector<Pass>& passes) {
  std::vector<MemoryRange> ranges;
  for (size_t i = 0; i < launch.operands.size(); ++i)
    ranges.push_back(RangeOf(launch, i));
  const auto encode = [passes](const LaunchArgs& launch,
                               const std::vector<Binding>& bindings,
                               CommandBuffer* commands) {
    for (const Pass& pass : passes)
      EncodePass(launch, pass, bindings, commands->Encoder());
  };
  return {launch, ranges, encode};
}

inline void Dispatch(const LaunchArgs& launch,
                     const Schedule& schedule,
                     const char* formula) {
  const AutoreleasePool pool;
  const Pass pass = PlanPass(launch, schedule, formula, schedule.plan);
  if (pass.plan.splits == 0) return RunCommand(ShaderCommand(launch, {pass}));
  Command command = ShaderCommand(
      launch,
      {pass, PlanPass(launch, schedule, formula, schedule.plan_combine)});
  const int64_t bytes = pass.plan.count * pass.plan.splits * kPartialBytes;
  const std::shared_ptr<char[]> parts = NewMemory(bytes);
  command.ranges.push_back(
      {parts.get(), bytes, /*is_read=*/false, /*is_written=*/true});
  RunCommand(command);
}

inline bool CanWrite(const LaunchArgs& launch, const Operand& output) {
  if (output.strides == output.DenseStrides(launch.shape)) return true;
  return !launch.IsSummed() && output.RunsForward();
}

inline void RunShader(const LaunchArgs& described,
                      const Schedule& schedule,
                      const char* formula) {
  LaunchArgs launch = Collapsed(described);
  if (launch.shape.size() > kMaxRank)
    Decline(launch.kernel,
            "its shader walks at most " + std::to_string(kMaxRank) + " axes");
  Scratch scratch(&launch);
  for (size_t i = 0; i < launch.input_count(); ++i) {
    const Operand& input = launch.operands[i];
    if (!input.RunsForward())
      scratch.CopyInput(i, input.DenseStrides(launch.shape));
  }
  for (size_t i = 0; i < launch.output_count; ++i) {
    const Operand& output = launch.out(i);
    if (!CanWrite(launch, output) ||
        scratch.ClobbersInput(output, /*may_run_in_place=*/true))
      scratch.RedirectOutput(i, output.dtype);
  }
  Dispatch(Collapsed(launch), schedule, formula);
  scratch.Deliver();
}

inline void RunShader(const LaunchArgs& launch,
                      Schedule (*schedule)(),
                      const char* formula) {
  RunShader(launch, schedule(), formula);
}

// The Runner of a stage's shader.
template <Schedule (*schedule)(), const char* formula>
void ByShader(const LaunchArgs& launch) {
  RunShader(launch, schedule, formula);
}

}  // namespace phi::mpsgen
