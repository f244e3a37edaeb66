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

// Compiled graphs, kept in a bounded cache that any thread may use.

#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/graph/args.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/lru_cache.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"

namespace phi::mpsgen {

class CompiledGraph {
 public:
  template <typename Builder>
  CompiledGraph(const LaunchArgs& launch, const Builder& build) {
    MPSGraph* graph = [[[MPSGraph alloc] init] autorelease];
    GraphArgs args(graph, launch);
    args.Store(build(graph, &args));
    NSMutableArray<MPSGraphTensor*>* results = [NSMutableArray array];
    for (size_t i = 0; i < launch.output_count; ++i)
      [results
          addObject:ToOutput(&args, args.stored().at(i), launch.out(i).dtype)];
    uses_sizes_ = args.uses_sizes();

    NSMutableDictionary<MPSGraphTensor*, MPSGraphShapedType*>* types =
        [NSMutableDictionary dictionary];
    for (const auto& [slot, feed] : args.feeds()) {
      MPSGraphShapedType* type =
          [[MPSGraphShapedType alloc] initWithShape:[feed shape]
                                           dataType:[feed dataType]];
      [types setObject:[type autorelease] forKey:feed];
    }
    MPSGraphExecutable* executable =
        [graph compileWithDevice:[MPSGraphDevice
                                     deviceWithMTLDevice:DeviceOf(launch)]
                            feeds:types
                    targetTensors:results
                 targetOperations:nil
            compilationDescriptor:Descriptor()];

    // The executable chooses the order of its inputs.
    NSArray<MPSGraphTensor*>* order = [executable feedTensors];
    for (NSUInteger i = 0; i < [order count]; ++i) {
      for (const auto& [slot, feed] : args.feeds()) {
        if (feed == [order objectAtIndex:i]) slots_.push_back(slot);
      }
    }
    // Likewise for its results.
    NSArray<MPSGraphTensor*>* targets = [executable targetTensors];
    for (NSUInteger i = 0; i < [targets count]; ++i) {
      for (size_t index = 0; index < launch.output_count; ++index) {
        if ([results objectAtIndex:index] == [targets objectAtIndex:i])
          result_order_.push_back(index);
      }
    }
    if (slots_.empty() || slots_.size() != [order count] ||
        result_order_.size() != launch.output_count) {
      ThrowUnavailable(launch.kernel, "MPSGraph could not compile the graph");
    }
    graph_ = [graph retain];
    executable_ = [executable retain];
  }

  CompiledGraph(const CompiledGraph&) = delete;
  CompiledGraph& operator=(const CompiledGraph&) = delete;

  ~CompiledGraph() {
    [executable_ release];
    [graph_ release];
  }

  const std::vector<size_t>& slots() const { return slots_; }
  const std::vector<size_t>& result_order() const { return result_order_; }
  bool uses_sizes() const { return uses_sizes_; }

  void Encode(MPSCommandBuffer* commands,
              NSArray<MPSGraphTensorData*>* inputs,
              NSArray<MPSGraphTensorData*>* results,
              MPSGraphExecutableExecutionDescriptor* descriptor) {
    // Apple does not promise that an executable is thread-safe.
    const std::lock_guard<std::mutex> lock(mutex_);
    [executable_ encodeToCommandBuffer:commands
                           inputsArray:inputs
                          resultsArray:results
                   executionDescriptor:descriptor];
  }

 private:
  // Sums what was broadcast, then rounds to the output's dtype.
  static MPSGraphTensor* ToOutput(GraphArgs* args,
                                  MPSGraphTensor* value,
                                  DataType dtype) {
    if (args->launch().IsSummed()) value = Sum(args, value);
    // A placeholder alone would leave the output unwritten. The identity comes
    // before the rounding: on float16 it was measured to turn NaN into
    // infinity.
    value = args->Cast(value, WideType(dtype));
    return args->Cast([args->graph() identityWithTensor:value name:nil], dtype);
  }

  static MPSGraphTensor* Sum(GraphArgs* args, MPSGraphTensor* value) {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
    // Apple does not say that a reduction takes complex numbers.
    if (@available(macOS 14.0, *)) {
      if ([value dataType] == MPSDataTypeComplexFloat32) {
        MPSGraph* graph = args->graph();
        MPSGraphTensor* real = [graph realPartOfTensor:value name:nil];
        MPSGraphTensor* imag = [graph imaginaryPartOfTensor:value name:nil];
        return [graph complexTensorWithRealTensor:Sum(args, real)
                                  imaginaryTensor:Sum(args, imag)
                                             name:nil];
      }
    }
#endif
    return args->ReduceRows(Reduction::kSum, value);
  }

  static MPSGraphCompilationDescriptor* Descriptor() {
    MPSGraphCompilationDescriptor* descriptor =
        [[[MPSGraphCompilationDescriptor alloc] init] autorelease];
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
    // Level 1 may move work to the Neural Engine, which is far from IEEE.
    if (@available(macOS 12.3, *)) {
      [descriptor setOptimizationLevel:MPSGraphOptimizationLevel0];
    }
#endif
    return descriptor;
  }

  MPSGraph* graph_ = nil;
  MPSGraphExecutable* executable_ = nil;
  std::vector<size_t> slots_;
  std::vector<size_t> result_order_;
  bool uses_sizes_ = false;
  std::mutex mutex_;
};

class GraphCache {
 public:
  // An extern kernel needs a graph for each shape: about 200 for an OCR page.
  static constexpr size_t kCapacity = 512;
  // An executable may keep something for each shape that it has seen.
  static constexpr size_t kShapesPerGraph = 256;

  static GraphCache& Instance() {
    static auto& cache = *new GraphCache;
    return cache;
  }

  // builder_id tells one builder from another.
  template <typename Builder>
  std::shared_ptr<CompiledGraph> Find(const LaunchArgs& launch,
                                      intptr_t builder_id,
                                      const Builder& build) {
    const Extents key = Key(launch, builder_id);
    const std::lock_guard<std::mutex> lock(mutex_);
    const Extents key_with_sizes = Joined(key, launch.shape);
    Entry* entry = entries_.Find(key);
    if (!entry) entry = entries_.Find(key_with_sizes);
    if (!entry || !entry->HasRoomFor(launch.shape)) {
      const auto graph = std::make_shared<CompiledGraph>(launch, build);
      entry = entries_.Insert(graph->uses_sizes() ? key_with_sizes : key,
                              {graph, {}});
    }
    entry->shapes.insert(launch.shape);
    return entry->graph;
  }

  void Clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    entries_.Clear();
  }

 private:
  struct Entry {
    std::shared_ptr<CompiledGraph> graph;
    std::set<Extents> shapes;

    bool HasRoomFor(const Extents& shape) const {
      return shapes.size() < kShapesPerGraph || shapes.count(shape) > 0;
    }
  };

  // No attribute's value is part of a graph. An extern kernel's config holds
  // its shapes.
  static Extents Key(const LaunchArgs& launch, intptr_t builder_id) {
    Extents key = {builder_id,
                   reinterpret_cast<intptr_t>(launch.device),
                   static_cast<int64_t>(launch.dtype),
                   static_cast<int64_t>(launch.shape.size()),
                   launch.has_empty_rows};
    key = Joined(Joined(key, launch.row_dimensions), launch.config);
    for (const Operand& operand : launch.operands) {
      key.push_back(static_cast<int64_t>(operand.dtype));
      for (size_t d : MemoryOrder(operand))
        key.push_back(operand.strides[d] != 0 ? d + 1 : 0);
    }
    return key;
  }

  std::mutex mutex_;
  LruCache<Entry> entries_{kCapacity};
};

}  // namespace phi::mpsgen
