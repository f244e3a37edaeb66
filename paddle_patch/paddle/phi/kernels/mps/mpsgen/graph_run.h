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
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/call.h"
#include "paddle/phi/kernels/mps/mpsgen/graph_cache.h"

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

inline Binding BindForGraph(const Work& work,
                            const Operand& operand,
                            bool is_read) {
  const int64_t bytes = operand.Bytes(work.shape);
  if (bytes >= kSmallestWrappedBytes && IsAligned(operand) &&
      (PageOffset(operand.data) == 0 || GraphTakesOffsets())) {
    const Binding wrapped = Wrap(work, operand.data, bytes);
    if (wrapped.buffer) return wrapped;
  }
  return StagedBuffer(work, is_read ? operand.data : nullptr, bytes);
}

inline MPSGraphTensorData* TensorData(const Work& work,
                                      const Binding& binding,
                                      const Extents& extents,
                                      DataType dtype) {
  MPSShape* shape = GraphShape(extents);
  const MPSDataType type = GraphType(work, dtype);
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
class GraphOutcome {
 public:
  MPSGraphExecutableExecutionDescriptor* Descriptor() const {
    MPSGraphExecutableExecutionDescriptor* descriptor =
        [[[MPSGraphExecutableExecutionDescriptor alloc] init] autorelease];
    const std::shared_ptr<Report> report = report_;
    [descriptor
        setCompletionHandler:^(NSArray<MPSGraphTensorData*>*, NSError* error) {
          auto& [mutex, failure] = *report;
          const std::lock_guard<std::mutex> lock(mutex);
          if (error) failure = Describe(error);
        }];
    return descriptor;
  }

  // After the wait, which also waits for completion handlers.
  void Check(const Work& work) const {
    auto& [mutex, failure] = *report_;
    const std::lock_guard<std::mutex> lock(mutex);
    if (failure)
      ThrowUnavailable(work.kernel, "the GPU did not finish: " + *failure);
  }

 private:
  // The handler runs on another thread, and may outlive a call that throws.
  // On Linux, a block that holds a file's private struct does not link.
  using Report = std::pair<std::mutex, std::optional<std::string>>;
  std::shared_ptr<Report> report_ = std::make_shared<Report>();
};

inline MPSGraphTensorData* TensorData(const Work& work,
                                      const Binding& binding,
                                      const Operand& operand) {
  const Extents shape = InMemoryOrder(operand, operand.Shape(work.shape));
  return TensorData(work, binding, shape, operand.dtype);
}

inline MPSGraphTensorData* FedData(const Work& work,
                                   size_t slot,
                                   const std::vector<Binding>& outputs) {
  if (slot >= work.input_count()) {
    const DataType number = NumberType(work.dtype);
    const char* value =
        &work.attributes[(slot - work.input_count()) * SizeOf(number)];
    return TensorData(
        work, StagedBuffer(work, value, SizeOf(number)), {1}, number);
  }
  const Operand& input = work.operands[slot];
  for (size_t i = 0; i < outputs.size(); ++i) {
    // In place, Metal must see one buffer to order the read and the write.
    if (work.IsInPlace(input, work.out(i)) && !outputs[i].is_staged)
      return TensorData(work, outputs[i], input);
  }
  return TensorData(work, BindForGraph(work, input, /*is_read=*/true), input);
}

inline void RunWhole(const Work& work, GraphBuilder build) {
  const AutoreleasePool pool;
  const auto graph = GraphCache::Instance().Find(work, build);
  std::vector<Binding> outputs;
  for (size_t i = 0; i < work.output_count; ++i)
    outputs.push_back(BindForGraph(work, work.out(i), /*is_read=*/false));
  NSMutableArray<MPSGraphTensorData*>* inputs = [NSMutableArray array];
  for (size_t slot : graph->slots())
    [inputs addObject:FedData(work, slot, outputs)];
  NSMutableArray<MPSGraphTensorData*>* results = [NSMutableArray array];
  for (size_t i : graph->result_order())
    [results addObject:TensorData(work, outputs[i], work.out(i))];

  MPSCommandBuffer* commands =
      [MPSCommandBuffer commandBufferFromCommandQueue:QueueOf(work)];
  const GraphOutcome outcome;
  graph->Encode(commands, inputs, results, outcome.Descriptor());
  Finish(work, commands);
  outcome.Check(work);
  for (size_t i = 0; i < work.output_count; ++i)
    CopyBack(work, work.out(i), outputs[i]);
}

inline int64_t MostElements(const Work& work) {
  int64_t widest = BytesOf(NumberType(work.dtype));
  for (const Operand& operand : work.operands)
    widest = std::max(widest, BytesOf(operand.dtype));
  return std::min(limits.graph_elements, limits.graph_bytes / widest);
}

// Cuts work that is past MPSGraph's limits along dimension d, then later ones.
inline void RunInPieces(const Work& work, GraphBuilder build, size_t d) {
  const int64_t most = MostElements(work);
  const int64_t count = Product(work.shape);
  if (count <= most) return RunWhole(work, build);
  if (work.IsReduced(d)) {
    Decline(work.kernel,
            "MPSGraph cannot reduce within " + std::to_string(count) +
                " elements at once");
  }
  const int64_t step = std::max<int64_t>(1, most / (count / work.shape[d]));
  for (int64_t start = 0; start < work.shape[d]; start += step) {
    Work piece = work;
    piece.shape[d] = std::min(step, work.shape[d] - start);
    for (Operand& operand : piece.operands)
      operand.data += start * operand.strides[d] * BytesOf(operand.dtype);
    RunInPieces(piece, build, d + 1);
  }
}

// Whether its memory has no gaps, so that a graph can transpose it.
inline bool IsTransposedDense(const Work& work, const Operand& operand) {
  const Operand ordered{
      nullptr, operand.dtype, InMemoryOrder(operand, operand.strides)};
  return ordered.strides ==
         ordered.DenseStrides(InMemoryOrder(operand, work.shape));
}

inline void RunGraph(const Work& described, GraphBuilder build) {
  Work work = Collapsed(described);
  Scratch scratch(&work);
  // A piece of a transposed operand would have gaps.
  const bool is_whole = Product(work.shape) <= MostElements(work);
  bool may_run_in_place = !work.HasRows() && work.output_count == 1;
  for (size_t i = 0; i < work.input_count(); ++i) {
    const Operand& input = work.operands[i];
    if (!is_whole || !IsTransposedDense(work, input))
      scratch.CopyInput(i, input.DenseStrides(work.shape));
    may_run_in_place &= scratch.IsDense(input);
  }
  for (size_t i = 0; i < work.output_count; ++i) {
    const Operand& output = work.out(i);
    if (!scratch.IsDense(output) ||
        scratch.ClobbersInput(output, may_run_in_place))
      scratch.RedirectOutput(i, output.dtype);
  }
  RunInPieces(Collapsed(work), build, 0);
  scratch.Deliver();
}

inline void RunGraph(const Call& call, GraphBuilder build) {
  call.Execute([build](const Work& work) { RunGraph(work, build); });
}

}  // namespace phi::mpsgen
