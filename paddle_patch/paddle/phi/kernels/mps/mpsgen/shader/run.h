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

struct PlannedDispatches {
  std::vector<ShaderDispatch> shaders;
  int64_t scratch_bytes;
};

inline PlannedDispatches PlanDispatches(const LaunchArgs& launch,
                                        const Schedule& schedule,
                                        const char* formula,
                                        int64_t max_threads = 1024) {
  const DispatchPlan first = schedule.plan(launch, max_threads);
  std::vector<const DispatchPlan*> plans = {&first};
  for (const DispatchPlan& plan : first.later) plans.push_back(&plan);
  PlannedDispatches planned = {{}, first.scratch_bytes};
  for (const DispatchPlan* plan : plans) {
    id<MTLComputePipelineState> pipeline =
        FindPipeline(launch, schedule, formula, *plan);
    const int64_t limit = [pipeline maxTotalThreadsPerThreadgroup];
    // A limit such as 896 is no power of two, which a reduce group must be.
    if (plan->group > limit)
      return PlanDispatches(
          launch, schedule, formula, PowerOfTwoFrom(limit + 1) / 2);
    if (plan->reduce_width > 1 && [pipeline threadExecutionWidth] != kSimd) {
      Decline(launch.kernel,
              "its reduction needs Apple silicon's SIMD width of 32");
    }
    planned.shaders.push_back(
        {Retained(pipeline),
         {plan->is_wide ? AsBytes(LayoutWords<uint64_t>(launch, *plan))
                        : AsBytes(LayoutWords<uint32_t>(launch, *plan)),
          launch.attributes.empty() ? std::vector<char>(4) : launch.attributes},
         plan->threads,
         plan->group,
         plan->shared_bytes});
  }
  return planned;
}

inline void Dispatch(const LaunchArgs& launch,
                     const Schedule& schedule,
                     const char* formula) {
  if (schedule.when_summed && launch.IsSummed())
    return Dispatch(launch, schedule.when_summed(), formula);
  const AutoreleasePool pool;
  const auto [shaders, bytes] = PlanDispatches(launch, schedule, formula);
  std::vector<MemoryRange> ranges;
  for (size_t i = 0; i < launch.operands.size(); ++i)
    ranges.push_back(RangeOf(launch, i));
  const std::shared_ptr<char[]> scratch = bytes ? NewMemory(bytes) : nullptr;
  if (scratch)
    ranges.push_back(
        {scratch.get(), bytes, /*is_read=*/false, /*is_written=*/true});
  RunCommand(CommandOf(launch, ranges, shaders));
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
