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

#include "paddle/phi/kernels/mps/mpsgen/call.h"
#include "paddle/phi/kernels/mps/mpsgen/graph_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/launch.h"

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

inline MPSGraphTensorData* OperandData(const Work& work,
                                       const Binding& binding,
                                       const Operand& operand) {
  const Extents shape = InMemoryOrder(operand, operand.Shape(work.shape));
  return TensorData(work, binding, shape, operand.dtype);
}

// A graph's inputs are the work's, and then its attributes.
inline MPSGraphTensorData* FedData(const Work& work,
                                   const Binding& binding,
                                   size_t slot) {
  if (slot >= work.input_count())
    return TensorData(work, binding, {1}, NumberType(work.dtype));
  return OperandData(work, binding, work.operands[slot]);
}

inline Region FedRegion(const Work& work, size_t slot) {
  if (slot < work.input_count()) return RegionOf(work, slot);
  const int64_t bytes = BytesOf(NumberType(work.dtype));
  const char* value = &work.attributes[(slot - work.input_count()) * bytes];
  return {
      const_cast<char*>(value), bytes, /*is_read=*/true, /*is_written=*/false};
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

inline void RunWhole(const Work& work, GraphBuilder build) {
  const AutoreleasePool pool;
  const auto graph = GraphCache::Instance().Find(work, build);
  std::vector<Region> regions;
  for (size_t slot : graph->slots()) regions.push_back(FedRegion(work, slot));
  for (size_t i : graph->result_order())
    regions.push_back(RegionOf(work, work.input_count() + i));
  for (Region& region : regions) {
    region.takes_offset &= GraphTakesOffsets();
    region.is_cheap_to_copy = region.bytes < kSmallestWrappedBytes;
  }
  const auto encode = [graph](const Work& work,
                              const std::vector<Binding>& bindings,
                              Commands* commands) {
    auto binding = bindings.begin();
    NSMutableArray<MPSGraphTensorData*>* inputs = [NSMutableArray array];
    for (size_t slot : graph->slots())
      [inputs addObject:FedData(work, *binding++, slot)];
    NSMutableArray<MPSGraphTensorData*>* results = [NSMutableArray array];
    for (size_t i : graph->result_order())
      [results addObject:OperandData(work, *binding++, work.out(i))];
    graph->Encode(static_cast<MPSCommandBuffer*>(commands->Buffer()),
                  inputs,
                  results,
                  ReportingTo(commands->failure()));
  };
  RunLaunch({work, regions, encode, GraphCommandBuffer});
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
