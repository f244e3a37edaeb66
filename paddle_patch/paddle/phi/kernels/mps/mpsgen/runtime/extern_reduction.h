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

// Runs an extern kernel's shader whose tasks are reductions: see
// shader/extern_reduction.metal.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

// Each task has `splits` groups of `width` threads, which is a power of two.
struct Tasks {
  int64_t count, width, splits;
};

// For reductions of that many terms each. Both numbers are powers of two.
inline Tasks ShareOut(int64_t count, int64_t terms) {
  // A thread takes at least this many terms, to pay for finding its task.
  constexpr int64_t kFewestTerms = 128;
  constexpr int64_t kMostTerms = 1024;
  const int64_t wanted =
      std::max({2 * kEnoughThreads / count, terms / kMostTerms, kSimd});
  const int64_t threads =
      PowerOfTwoFrom(std::min(CeilDiv(terms, kFewestTerms), wanted));
  const int64_t width = std::min(threads, kGroup);
  return {count, width, threads / width};
}

// The launch's shape is the fields of Tasks.
template <bool combines>
DispatchPlan PlanExternReduction(const LaunchArgs& launch,
                                 int64_t max_threads) {
  DispatchPlan plan = {combines ? "reduction_combine" : "reduction"};
  while (plan.group > max_threads) plan.group /= 2;
  plan.count = launch.shape[0];
  plan.reduce_width = std::min(launch.shape[1], plan.group);
  plan.splits = launch.shape[2];
  plan.threads = plan.count * plan.reduce_width * (combines ? 1 : plan.splits);
  // A group that is wider than a SIMD group is a whole threadgroup.
  if (plan.reduce_width > kSimd) plan.group = plan.reduce_width;
  plan.shared_bytes = kGroup / kSimd * sizeof(int64_t);
  return plan;
}

template <bool combines, typename Params>
void DispatchReduction(const ExternArgs& args,
                       const Params& params,
                       ExternShader shader,
                       const Tasks& tasks) {
  const Variant variant = {
      combines ? "reduction_combine" : "reduction",
      combines ? "run_reduction<true>" : "run_reduction<false>",
      /*is_wide=*/false,
      /*has_shared_memory=*/true};
  const Schedule schedule = {{},
                             {kEpilogueSource, kExternReductionSource},
                             {variant},
                             PlanExternReduction<combines>};
  shader.libraries.insert(shader.libraries.begin(), kShareSource);
  DispatchExtern(
      args, params, shader, schedule, {tasks.count, tasks.width, tasks.splits});
}

// The first dispatch of a split reduction. It returns the partial results, with
// the shape [output elements, splits].
template <typename Params>
View ReduceSplits(const ExternArgs& args,
                  const Params& params,
                  const ExternShader& shader,
                  const Tasks& tasks) {
  const View& out = args.outputs[0];
  const View partials =
      ScratchView({Product(out.shape), tasks.splits}, NumberType(out.dtype()));
  DispatchReduction<false>({args.kernel, args.device, args.inputs, {partials}},
                           params,
                           shader,
                           tasks);
  return partials;
}

// The second dispatch. Its last input is the partial results.
template <typename Params>
void CombineSplits(const ExternArgs& args,
                   const Params& params,
                   const ExternShader& shader) {
  const Extents& shape = args.inputs.back().shape;
  const int64_t width = std::min(PowerOfTwoFrom(shape[1] / 2), kGroup);
  DispatchReduction<true>(args, params, shader, {shape[0], width, shape[1]});
}

template <typename Params>
void RunSplitSum(ExternArgs args,
                 const Params& params,
                 const ExternShader& shader,
                 const Tasks& tasks) {
  args.inputs = {ReduceSplits(args, params, shader, tasks)};
  CombineSplits(args, /*params=*/0, {kSumSplitsSource});
}

// Each element of the output is a sum of that many terms.
template <typename Params>
void RunSums(const ExternArgs& args,
             const Params& params,
             const ExternShader& shader,
             int64_t terms) {
  const Tasks tasks = ShareOut(Product(args.outputs[0].shape), terms);
  if (tasks.splits > 1) return RunSplitSum(args, params, shader, tasks);
  DispatchReduction<false>(args, params, shader, tasks);
}

}  // namespace phi::mpsgen
