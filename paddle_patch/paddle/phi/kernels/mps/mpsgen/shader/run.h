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

struct Pass {
  DispatchPlan plan;
  ShaderDispatch dispatch;
};

inline Pass PlanPass(const LaunchArgs& launch,
                     const Schedule& schedule,
                     const char* formula,
                     Planner planner) {
  int64_t max_threads = 1024;
  DispatchPlan plan;
  id<MTLComputePipelineState> pipeline;
  do {
    plan = planner(launch, max_threads);
    pipeline = FindPipeline(launch, schedule, formula, plan.variant);
    max_threads = std::min<int64_t>(max_threads,
                                    [pipeline maxTotalThreadsPerThreadgroup]);
  } while (plan.group > max_threads);
  if (plan.reduce_width > 1 && [pipeline threadExecutionWidth] != kSimd) {
    Decline(launch.kernel,
            "its reduction needs Apple silicon's SIMD width of 32");
  }
  ShaderDispatch dispatch = {Retained(pipeline), {}, plan.threads, plan.group};
  dispatch.constants = {
      plan.is_wide ? AsBytes(LayoutWords<uint64_t>(launch, plan))
                   : AsBytes(LayoutWords<uint32_t>(launch, plan)),
      launch.attributes.empty() ? std::vector<char>(4) : launch.attributes};
  if (plan.reduce_width > 0) dispatch.shared_bytes = kGroup * sizeof(int64_t);
  return {plan, dispatch};
}

inline Command ShaderCommand(const LaunchArgs& launch,
                             const std::vector<Pass>& passes) {
  std::vector<MemoryRange> ranges;
  for (size_t i = 0; i < launch.operands.size(); ++i)
    ranges.push_back(RangeOf(launch, i));
  std::vector<ShaderDispatch> shaders;
  for (const Pass& pass : passes) shaders.push_back(pass.dispatch);
  return CommandOf(launch, ranges, shaders);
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
  const std::shared_ptr<char[]> partials = NewMemory(bytes);
  command.ranges.push_back(
      {partials.get(), bytes, /*is_read=*/false, /*is_written=*/true});
  RunCommand(command);
}

inline bool CanWrite(const LaunchArgs& launch, const Operand& output) {
  if (output.IsDense(launch.shape)) return true;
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
    if (!launch.operands[i].RunsForward()) scratch.MakeInputDense(i);
  }
  for (size_t i = 0; i < launch.output_count; ++i) {
    const Operand& output = launch.out(i);
    if (!CanWrite(launch, output) ||
        scratch.ClobbersInput(output, /*may_run_in_place=*/true))
      scratch.RedirectOutput(i);
  }
  Dispatch(Collapsed(launch), schedule, formula);
  scratch.CopyBack();
}

// The Runner of a stage's shader.
template <Schedule (*schedule)(), const char* formula>
void ByShader(const LaunchArgs& launch) {
  if (launch.formula_out) {
    launch.formula_out->shader = formula;
    return;
  }
  RunShader(launch, schedule(), formula);
}

}  // namespace phi::mpsgen
