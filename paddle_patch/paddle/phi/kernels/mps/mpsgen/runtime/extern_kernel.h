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

// An extern kernel is a hand-written graph or shader, such as a convolution.
//
// Unlike a Stage, its operands share no iteration shape: each has its own shape
// and strides. Its parameters are one struct from its family's params.h, which
// the host fills in and the graph builder or the shader reads.

#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/graph/run.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/run.h"
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"

namespace phi::mpsgen {

// An extern kernel's shader, just before it is compiled and encoded.
struct ExternDispatch {
  LaunchArgs launch;
  Schedule schedule;
  std::vector<MemoryRange> ranges;
  // The elements in a plane, if each thread keeps to one. Otherwise 0.
  int64_t plane_size;
};

// Adds elementwise work to the shader that writes `result`: see
// shader/epilogue.metal.
struct Epilogue {
  View result;
  std::function<void(ExternDispatch*)> append;
};

// The operands of one graph or one dispatch. Every view has its memory.
struct ExternArgs {
  const char* kernel;
  void* device;
  Views inputs;
  Views outputs;
  const Epilogue* epilogue = nullptr;
  // Whether the outputs hold values already, of which only some are replaced.
  bool updates_outputs = false;

  Views operands() const {
    Views all = inputs;
    all.insert(all.end(), outputs.begin(), outputs.end());
    return all;
  }
};

class ExternKernel : public PlanNode {
 public:
  // It may launch any number of graphs and shaders.
  using Launcher = std::function<void(const ExternArgs&)>;

  ExternKernel(Views inputs, Views outputs, Launcher launch)
      : PlanNode(std::move(inputs), std::move(outputs)),
        launch_(std::move(launch)) {}

  void Run(const char* kernel, void* device) const override {
    launch_({kernel, device, inputs_, outputs_});
  }

  // If it runs as a graph or has several results, it leaves the epilogue out.
  void Run(const char* kernel, void* device, const Epilogue& epilogue) const {
    if (outputs_.size() > 1) return Run(kernel, device);
    launch_({kernel, device, inputs_, outputs_, &epilogue});
  }

 private:
  Launcher launch_;
};

inline bool IsFloat(const View& x) {
  return DomainOf(x.dtype()) == Domain::kFloat;
}

// The view with no gaps and no cast. It is copied only if it must be.
inline View Dense(LaunchPlan* plan, const View& x) {
  if (x.IsDense() && x.cast == DataType::UNDEFINED) return x;
  return plan->DenseCopy(x, x.dtype());
}

inline View Dense(LaunchPlan* plan, const View& x, const Extents& shape) {
  return Reshape(plan, Dense(plan, x), shape);
}

// Extern kernels index with 32 bits, and their work is never split.
inline bool FitsExternKernel(int64_t count) {
  return count <= std::min(limits.narrow_index, limits.graph_bytes / 4);
}

inline void CheckExternSize(int64_t count) {
  if (!FitsExternKernel(count))
    Decline(RunningKernel(),
            "a tensor of " + std::to_string(count) +
                " elements is too large for it");
}

// A view keeps its strides, unless one is negative or it has a cast.
inline View Readable(LaunchPlan* plan, const View& x) {
  const Operand layout{nullptr, x.dtype(), x.strides};
  if (layout.RunsForward() && x.cast == DataType::UNDEFINED) return x;
  return plan->DenseCopy(x, x.dtype());
}

// The outputs are temporaries, and none is empty.
inline void AddExternKernel(LaunchPlan* plan,
                            Views inputs,
                            const Views& outputs,
                            ExternKernel::Launcher launch) {
  for (View& input : inputs) {
    input = Readable(plan, input);
    CheckDeviceType(RunningKernel(), input.dtype());
    CheckExternSize(input.Span());
  }
  for (const View& output : outputs) CheckExternSize(output.Span());
  plan->AddNode(std::make_unique<ExternKernel>(
      std::move(inputs), outputs, std::move(launch)));
}

// For a launcher: a dense view of scratch memory, which is `data`, or else new.
// The memory stays alive until the launches that use it have run.
inline View ScratchView(const Extents& shape,
                        DataType dtype,
                        std::shared_ptr<char[]> data = nullptr) {
  if (!data) data = NewMemory(Product(shape) * BytesOf(dtype));
  const auto release = [data](Memory* memory) {
    KeepUntilDone(data);
    delete memory;
  };
  return {{new Memory{data.get(), dtype, Product(shape)}, release},
          shape,
          FullStrides(shape)};
}

inline std::vector<MemoryRange> RangesOf(const ExternArgs& args) {
  std::vector<MemoryRange> ranges;
  for (const View& view : args.operands()) {
    const int64_t size = BytesOf(view.dtype());
    const bool is_input = ranges.size() < args.inputs.size();
    ranges.push_back({view.data(),
                      view.Span() * size,
                      /*is_read=*/is_input || args.updates_outputs,
                      /*is_written=*/!is_input,
                      /*takes_offset=*/PageOffset(view.data()) % size == 0});
  }
  return ranges;
}

// What a graph or a shader is compiled for: the dtypes of the operands. The
// arithmetic is that of the first input.
inline LaunchArgs SignatureOf(const ExternArgs& args) {
  LaunchArgs launch{args.kernel, args.device, args.inputs[0].dtype(), {1}};
  for (const View& view : args.operands())
    launch.operands.push_back({view.data(), view.dtype(), {1}});
  launch.output_count = args.outputs.size();
  return launch;
}

using GraphTensors = std::vector<MPSGraphTensor*>;

// The inputs must be dense. `build` returns the last output, and gives any
// others to GraphArgs::Store. A graph is compiled for each set of shapes and
// parameters.
template <typename Params>
void RunExternGraph(const ExternArgs& args,
                    const Params& params,
                    MPSGraphTensor* (*build)(GraphArgs*,
                                             const GraphTensors& inputs,
                                             const Params&)) {
  const AutoreleasePool pool;
  LaunchArgs launch = SignatureOf(args);
  int32_t fields[sizeof(Params) / sizeof(int32_t)];
  std::memcpy(fields, &params, sizeof(fields));
  launch.config.assign(std::begin(fields), std::end(fields));
  const std::vector<MemoryRange> ranges = RangesOf(args);
  std::vector<GraphOperand> operands;
  for (const View& view : args.operands()) {
    Require(view.IsDense(), "a graph takes only dense operands");
    operands.push_back({ranges[operands.size()], view.shape, view.dtype()});
    launch.config =
        Joined(launch.config, Joined({Length(view.shape)}, view.shape));
  }
  const auto build_on_inputs = [&](MPSGraph*, GraphArgs* graph_args) {
    GraphTensors inputs;
    for (const View& input : args.inputs)
      inputs.push_back(
          graph_args->Feed(inputs.size(), input.shape, input.dtype()));
    return build(graph_args, inputs, params);
  };
  const auto graph = GraphCache::Instance().Find(
      launch, reinterpret_cast<intptr_t>(build), build_on_inputs);
  RunCompiledGraph(launch, graph, operands);
}

struct ExternShader {
  // Its own source, and the sources that it builds on, in order.
  const char* source;
  std::vector<const char*> libraries;
  // Compile-time constants, by name. Each set of values is compiled separately,
  // so there must be few.
  std::map<std::string, int64_t> constants = {};
};

// An extern launch's shape is the number of threads, and the rows that each
// computes.
inline DispatchPlan PlanPerElement(const LaunchArgs& launch,
                                   int64_t max_threads) {
  DispatchPlan plan = {"per_element"};
  plan.count = plan.threads = launch.shape[0];
  plan.terms = launch.shape[1];
  while (plan.group > max_threads) plan.group /= 2;
  return plan;
}

inline DispatchPlan PlanRegisterBlocked(const LaunchArgs& launch,
                                        int64_t max_threads) {
  DispatchPlan plan = PlanPerElement(launch, max_threads);
  plan.variant = "register_blocked";
  return plan;
}

// The parameters are passed as bytes, so new sizes compile nothing.
template <typename Params>
void DispatchExtern(const ExternArgs& args,
                    const Params& params,
                    const ExternShader& shader,
                    Schedule schedule,
                    const Extents& shape,
                    int64_t plane_size = 0) {
  const AutoreleasePool pool;
  LaunchArgs launch = SignatureOf(args);
  launch.shape = shape;
  launch.attributes = AsBytes(std::vector<Params>{params});
  std::string constants;
  for (const auto& [name, value] : shader.constants) {
    constants += "enum { " + name + " = " + std::to_string(value) + " };\n";
    launch.config.push_back(value);
  }
  schedule.before = {constants.c_str(), kReduceGroupSource};
  schedule.before.insert(
      schedule.before.end(), shader.libraries.begin(), shader.libraries.end());
  ExternDispatch all = {launch, schedule, RangesOf(args), plane_size};
  // A shader that updates only some elements would miss the others.
  if (args.epilogue && !args.updates_outputs &&
      args.epilogue->result.memory == args.outputs[0].memory)
    args.epilogue->append(&all);
  const PlannedDispatches planned =
      PlanDispatches(all.launch, all.schedule, shader.source);
  RunCommand(CommandOf(all.launch, all.ranges, planned.shaders));
}

// That many threads: see shader/per_element.metal.
template <typename Params>
void RunThreads(const ExternArgs& args,
                const Params& params,
                const ExternShader& shader,
                int64_t count) {
  const Variant variant = {"per_element", "run_per_element"};
  const Schedule schedule = {
      {}, {kEpilogueSource, kPerElementSource}, {variant}, PlanPerElement};
  DispatchExtern(args, params, shader, schedule, {count, 1});
}

// A thread for each element of the first output.
template <typename Params>
void RunPerElement(const ExternArgs& args,
                   const Params& params,
                   const ExternShader& shader) {
  RunThreads(args, params, shader, Product(args.outputs[0].shape));
}

// For an output of planes of that size, a thread for a few rows of one column:
// see shader/register_blocked.metal. Each block starts at a multiple of
// `row_multiple`.
template <typename Params>
void RunRegisterBlocked(const ExternArgs& args,
                        const Params& params,
                        ExternShader shader,
                        int64_t rows,
                        int64_t columns,
                        int64_t row_multiple = 1) {
  const int64_t count = Product(args.outputs[0].shape);
  const int64_t short_block =
      std::max<int64_t>(4 / row_multiple, 1) * row_multiple;
  // Taller blocks share more loads, but small work needs its threads.
  const bool is_tall = rows > short_block && count >= 8 * kEnoughThreads;
  const int64_t block_rows = is_tall ? 2 * short_block : short_block;
  shader.constants["kShortBlock"] = short_block;
  const Variant variant = {"register_blocked", "run_register_blocked"};
  const Schedule schedule = {{},
                             {kEpilogueSource, kRegisterBlockedSource},
                             {variant},
                             PlanRegisterBlocked};
  const int64_t threads = count / rows * CeilDiv(rows, block_rows);
  DispatchExtern(
      args, params, shader, schedule, {threads, block_rows}, rows * columns);
}

}  // namespace phi::mpsgen
