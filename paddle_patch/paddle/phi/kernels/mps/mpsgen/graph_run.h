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

inline Binding BindForGraph(const Work& work, const Operand& operand) {
  const int64_t bytes = operand.Bytes(work.shape);
  if (bytes >= kSmallestWrappedBytes && IsAligned(operand) &&
      (PageOffset(operand.data) == 0 || GraphTakesOffsets())) {
    const Binding wrapped = Wrap(work, operand.data, bytes);
    if (wrapped.buffer) return wrapped;
  }
  return Stage(work, &operand == &work.out() ? nullptr : operand.data, bytes);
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
          const std::lock_guard<std::mutex> lock(report->mutex);
          if (error) report->error = Describe(error);
        }];
    return descriptor;
  }

  // After the wait, which also waits for completion handlers.
  void Check(const Work& work) const {
    const std::lock_guard<std::mutex> lock(report_->mutex);
    if (report_->error)
      ThrowUnavailable(work.kernel,
                       "the GPU did not finish: " + *report_->error);
  }

 private:
  // The handler runs on another thread, and may outlive a call that throws.
  struct Report {
    std::mutex mutex;
    std::optional<std::string> error;
  };

  std::shared_ptr<Report> report_ = std::make_shared<Report>();
};

inline void RunWhole(const Work& work, GraphBuilder build) {
  const AutoreleasePool pool;
  const auto graph = GraphCache::Instance().Find(work, build);
  const Binding out = BindForGraph(work, work.out());
  const DataType number = NumberType(work.dtype);

  NSMutableArray<MPSGraphTensorData*>* inputs = [NSMutableArray array];
  for (size_t slot : graph->slots()) {
    if (slot < work.input_count()) {
      const Operand& input = work.operands[slot];
      // In place, Metal must see one buffer to order the read and the write.
      const bool shares = work.IsInPlace(input) && !out.is_staged;
      [inputs addObject:TensorData(work,
                                   shares ? out : BindForGraph(work, input),
                                   input.Shape(work.shape),
                                   input.dtype)];
    } else {
      const char* value =
          &work.attributes[(slot - work.input_count()) * SizeOf(number)];
      [inputs
          addObject:TensorData(
                        work, Stage(work, value, SizeOf(number)), {1}, number)];
    }
  }

  MPSCommandBuffer* commands =
      [MPSCommandBuffer commandBufferFromCommandQueue:QueueOf(work)];
  const GraphOutcome outcome;
  graph->Encode(
      commands,
      inputs,
      TensorData(work, out, work.out().Shape(work.shape), work.out().dtype),
      outcome.Descriptor());
  Finish(work, commands);
  outcome.Check(work);
  CopyBack(work, out);
}

// Cuts work that is past MPSGraph's limits along dimension d, then later ones.
inline void RunInPieces(const Work& work, GraphBuilder build, size_t d) {
  int64_t widest = BytesOf(NumberType(work.dtype));
  for (const Operand& operand : work.operands)
    widest = std::max(widest, BytesOf(operand.dtype));
  const int64_t most =
      std::min(limits.graph_elements, limits.graph_bytes / widest);
  const int64_t count = Product(work.shape);
  if (count <= most) return RunWhole(work, build);
  if (work.IsSummed(d) || (work.along_axis && d == kAxis)) {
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

inline void RunGraph(const Call& call, GraphBuilder build) {
  const Abilities abilities{/*reads_strides=*/false,
                            /*reduces_in_place=*/false};
  call.Execute(abilities,
               [build](const Work& work) { RunInPieces(work, build, 0); });
}

}  // namespace phi::mpsgen
