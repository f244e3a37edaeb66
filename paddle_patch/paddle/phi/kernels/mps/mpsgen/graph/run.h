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

// Binds tensors to a compiled graph and runs it.

#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/graph/cache.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/scratch.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/stream.h"

namespace phi::mpsgen {

// Smaller tensors are copied: wrapping memory has a fixed cost in the kernel.
constexpr int64_t kSmallestWrappedBytes = 64 * 1024;

inline bool GraphTakesOffsets() {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  if (@available(macOS 15.0, *)) {
    return true;
  }
#endif
  return false;
}

// A dense tensor that a graph reads or writes.
struct GraphOperand {
  MemoryRange range;
  Extents shape;
  DataType dtype;
};

inline MPSGraphTensorData* TensorData(const LaunchArgs& launch,
                                      const Binding& binding,
                                      const GraphOperand& operand) {
  MPSShape* shape = GraphShape(operand.shape);
  const MPSDataType type = GraphType(launch, operand.dtype);
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  if (@available(macOS 15.0, *)) {
    if (binding.offset != 0) {
      MPSNDArrayDescriptor* descriptor =
          [MPSNDArrayDescriptor descriptorWithDataType:type shape:shape];
      [descriptor setPreferPackedRows:true];
      MPSNDArray* array =
          [[[MPSNDArray alloc] initWithBuffer:binding.buffer
                                       offset:binding.offset
                                   descriptor:descriptor] autorelease];
      return
          [[[MPSGraphTensorData alloc] initWithMPSNDArray:array] autorelease];
    }
  }
#endif
  return [[[MPSGraphTensorData alloc] initWithMTLBuffer:binding.buffer
                                                  shape:shape
                                               dataType:type] autorelease];
}

// Encoding a graph may commit command buffers of its own, whose errors the
// last buffer does not show. Only the graph's completion handler gets them.
inline MPSGraphExecutableExecutionDescriptor* ReportingTo(
    std::shared_ptr<Failure> failure) {
  MPSGraphExecutableExecutionDescriptor* descriptor =
      [[[MPSGraphExecutableExecutionDescriptor alloc] init] autorelease];
  [descriptor
      setCompletionHandler:^(NSArray<MPSGraphTensorData*>*, NSError* error) {
        auto& [mutex, cause] = *failure;
        const std::lock_guard<std::mutex> lock(mutex);
        if (error) cause = Describe(error);
      }];
  return descriptor;
}

inline id<MTLCommandBuffer> GraphCommandBuffer(id<MTLCommandQueue> queue) {
  return [MPSCommandBuffer commandBufferFromCommandQueue:queue];
}

// The operands are the launch's inputs, its attributes, and then its outputs.
inline void RunCompiledGraph(const LaunchArgs& launch,
                             const std::shared_ptr<CompiledGraph>& graph,
                             const std::vector<GraphOperand>& operands) {
  std::vector<GraphOperand> bound;
  for (size_t slot : graph->slots()) bound.push_back(operands[slot]);
  for (size_t i : graph->result_order())
    bound.push_back(operands[operands.size() - launch.output_count + i]);
  std::vector<MemoryRange> ranges;
  for (const GraphOperand& operand : bound) {
    MemoryRange& range = ranges.emplace_back(operand.range);
    range.takes_offset &= GraphTakesOffsets();
    range.is_cheap_to_copy = range.bytes < kSmallestWrappedBytes;
  }
  const auto encode = [graph, bound](const LaunchArgs& launch,
                                     const std::vector<Binding>& bindings,
                                     CommandBuffer* commands) {
    NSMutableArray<MPSGraphTensorData*>* inputs = [NSMutableArray array];
    NSMutableArray<MPSGraphTensorData*>* results = [NSMutableArray array];
    for (size_t i = 0; i < bound.size(); ++i) {
      MPSGraphTensorData* data = TensorData(launch, bindings[i], bound[i]);
      [(i < graph->slots().size() ? inputs : results) addObject:data];
    }
    graph->Encode(static_cast<MPSCommandBuffer*>(commands->Buffer()),
                  inputs,
                  results,
                  ReportingTo(commands->failure()));
    ++launches;
  };
  RunCommand({launch, ranges, encode, GraphCommandBuffer});
}

inline GraphOperand GraphOperandOf(const LaunchArgs& launch, size_t index) {
  const Operand& operand = launch.operands[index];
  return {RangeOf(launch, index),
          InMemoryOrder(operand, operand.Shape(launch.shape)),
          operand.dtype};
}

inline void RunWhole(const LaunchArgs& launch, GraphBuilder build) {
  const AutoreleasePool pool;
  const auto graph = GraphCache::Instance().Find(
      launch, reinterpret_cast<intptr_t>(build), build);
  const auto attributes =
      std::make_shared<std::vector<char>>(launch.attributes);
  const DataType number = NumberType(launch.dtype);
  std::vector<GraphOperand> operands;
  for (size_t i = 0; i < launch.input_count(); ++i)
    operands.push_back(GraphOperandOf(launch, i));
  for (size_t at = 0; at < attributes->size(); at += BytesOf(number)) {
    const MemoryRange range = {attributes->data() + at,
                               BytesOf(number),
                               /*is_read=*/true,
                               /*is_written=*/false};
    operands.push_back({range, {1}, number});
  }
  for (size_t i = launch.input_count(); i < launch.operands.size(); ++i)
    operands.push_back(GraphOperandOf(launch, i));
  RunCompiledGraph(launch, graph, operands);
  KeepUntilDone(attributes);
}

inline int64_t MaxElements(const LaunchArgs& launch) {
  int64_t widest = BytesOf(NumberType(launch.dtype));
  for (const Operand& operand : launch.operands)
    widest = std::max(widest, BytesOf(operand.dtype));
  return std::min(limits.graph_elements, limits.graph_bytes / widest);
}

// Cuts work that is past MPSGraph's limits along dimension d, then later ones.
inline void RunInChunks(const LaunchArgs& launch,
                        GraphBuilder build,
                        size_t d) {
  const int64_t limit = MaxElements(launch);
  const int64_t count = Product(launch.shape);
  if (count <= limit) return RunWhole(launch, build);
  if (launch.IsReduced(d)) {
    Decline(launch.kernel,
            "MPSGraph cannot reduce within " + std::to_string(count) +
                " elements at once");
  }
  const int64_t step = std::max<int64_t>(1, limit / (count / launch.shape[d]));
  for (int64_t start = 0; start < launch.shape[d]; start += step) {
    LaunchArgs chunk = launch;
    chunk.shape[d] = std::min(step, launch.shape[d] - start);
    for (Operand& operand : chunk.operands)
      operand.data += start * operand.strides[d] * BytesOf(operand.dtype);
    RunInChunks(chunk, build, d + 1);
  }
}

// Whether its memory has no gaps, so that a graph can transpose it.
inline bool IsTransposedDense(const LaunchArgs& launch,
                              const Operand& operand) {
  const Operand ordered{
      nullptr, operand.dtype, InMemoryOrder(operand, operand.strides)};
  return ordered.IsDense(InMemoryOrder(operand, launch.shape));
}

inline void RunGraph(const LaunchArgs& described, GraphBuilder build) {
  if (described.formula_out) {
    described.formula_out->graph = reinterpret_cast<intptr_t>(build);
    return;
  }
  LaunchArgs launch = Collapsed(described);
  Scratch scratch(&launch);
  // A chunk of a transposed operand would have gaps.
  const bool is_whole = Product(launch.shape) <= MaxElements(launch);
  bool may_run_in_place = !launch.HasRows() && launch.output_count == 1;
  for (size_t i = 0; i < launch.input_count(); ++i) {
    const Operand& input = launch.operands[i];
    if (!is_whole || !IsTransposedDense(launch, input))
      scratch.MakeInputDense(i);
    may_run_in_place &= input.IsDense(launch.shape);
  }
  for (size_t i = 0; i < launch.output_count; ++i) {
    const Operand& output = launch.out(i);
    if (!output.IsDense(launch.shape) ||
        scratch.ClobbersInput(output, may_run_in_place))
      scratch.RedirectOutput(i);
  }
  RunInChunks(Collapsed(launch), build, 0);
  scratch.CopyBack();
}

// The Runner of a stage that has one graph.
template <GraphBuilder build>
void ByGraph(const LaunchArgs& launch) {
  RunGraph(launch, build);
}

}  // namespace phi::mpsgen
