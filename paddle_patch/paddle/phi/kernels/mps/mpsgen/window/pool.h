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

// Pooling, and its gradients. MPSGraph's own has no uneven bins, promises
// nothing for NaN and ties, and was reported to give wrong averages. So a graph
// gathers each window, and reduces that. Where windows overlap much, that copy
// would be many times the image, so the shader runs in both lowerings.
//
// A window may lie wholly outside the image. As on Paddle's CPU, its maximum is
// the lowest finite float, and its mean is 0 divided by the product of its
// spans. A span is negative if there is a gap between the window and the image.

#pragma once

#include <limits>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/window/register_blocking.h"

namespace phi::mpsgen {

inline PoolParams PoolParamsOf(const Extents& image,
                               const Extents& window,
                               Pooling pooling) {
  PoolParams params;
  params.y = WindowDimOf(window, 0);
  params.x = WindowDimOf(window, 1);
  params.pooling = pooling;
  params.height = image[2];
  params.width = image[3];
  return params;
}

// The pixels of an axis that the window of one output index covers.
struct Span {
  int64_t start;
  int64_t end;
  // Its length with the padding. Paddle takes the padding before for both
  // sides.
  int64_t padded;

  int64_t length() const { return end - start; }
};

inline Span SpanAt(const WindowDim& dim, int64_t index, int64_t length) {
  if (dim.stride == 0) {
    const int64_t start = index * length / dim.out_size;
    const int64_t end = CeilDiv((index + 1) * length, dim.out_size);
    return {start, end, end - start};
  }
  const int64_t start = index * dim.stride - dim.pad_before;
  const int64_t end = std::min(start + dim.size, length + dim.pad_before);
  return {std::max<int64_t>(start, 0), std::min(end, length), end - start};
}

inline int64_t LongestSpan(const WindowDim& dim, int64_t length) {
  return std::min(length,
                  dim.stride ? dim.size : CeilDiv(length, dim.out_size) + 1);
}

// The constants for one axis, shaped for windows of the shape
// [planes, rows, taps, columns, taps].
struct Taps {
  MPSGraphTensor* indices;
  // The same in that shape, with -1 for a tap outside the image.
  MPSGraphTensor* marked;
  MPSGraphTensor* divisors;
};

inline Taps TapsOf(GraphArgs* args, const PoolParams& params, size_t axis) {
  const WindowDim& dim = axis == 0 ? params.y : params.x;
  const int64_t length = axis == 0 ? params.height : params.width;
  const int64_t taps = LongestSpan(dim, length);
  std::vector<int32_t> indices, marked;
  std::vector<float> divisors;
  for (int64_t index = 0; index < dim.out_size; ++index) {
    const Span span = SpanAt(dim, index, length);
    divisors.push_back(params.pooling == Pooling::kMeanWithPadding
                           ? span.padded
                           : span.length());
    for (int64_t tap = 0; tap < taps; ++tap) {
      marked.push_back(tap < span.length() ? span.start + tap : -1);
      indices.push_back(std::max(marked.back(), 0));
    }
  }
  const Extents rest = axis == 0 ? Extents{1, 1} : Extents{};
  return {args->Table(indices, {dim.out_size, taps}),
          args->Table(marked, Joined({dim.out_size, taps}, rest)),
          args->Table(divisors, Joined({dim.out_size, 1}, rest))};
}

class PoolBuilder {
 public:
  PoolBuilder(GraphArgs* args, MPSGraphTensor* image, const PoolParams& params)
      : args_(args),
        graph_(args->graph()),
        image_(image),
        params_(params),
        rows_(TapsOf(args, params, 0)),
        columns_(TapsOf(args, params, 1)) {}

  MPSGraphTensor* Build() {
    if (params_.pooling == Pooling::kMax) {
      MPSGraphTensor* largest = Reduce(Reduction::kMax, Windows(-INFINITY));
      MPSGraphTensor* lowest =
          args_->Constant(std::numeric_limits<float>::lowest());
      return args_->Select(Greater(lowest, largest), lowest, largest);
    }
    if (params_.pooling == Pooling::kIndexOfMax) return IndexOfMax();
    MPSGraphTensor* total = Reduce(Reduction::kSum, Windows(0));
    MPSGraphTensor* count = args_->Multiply(rows_.divisors, columns_.divisors);
    return [graph_ divisionWithPrimaryTensor:total
                             secondaryTensor:count
                                        name:nil];
  }

 private:
  MPSGraphTensor* Windows(float outside) {
    MPSGraphTensor* x = args_->Cast(image_, DataType::FLOAT32);
    x = args_->Gather(x, rows_.indices, /*axis=*/1);
    x = args_->Gather(x, columns_.indices, /*axis=*/3);
    MPSGraphTensor* none = args_->Exactly(-1);
    MPSGraphTensor* is_inside =
        [graph_ logicalANDWithPrimaryTensor:Greater(rows_.marked, none)
                            secondaryTensor:Greater(columns_.marked, none)
                                       name:nil];
    return args_->Select(is_inside, x, args_->Constant(outside));
  }

  // Over the taps of each window.
  MPSGraphTensor* Reduce(Reduction kind, MPSGraphTensor* x) {
    for (NSInteger axis : {4, 2}) x = args_->Reduce(kind, x, axis);
    return x;
  }

  // The first of a tie, skipping NaN; or -1 if nothing is above -infinity.
  MPSGraphTensor* IndexOfMax() {
    MPSGraphTensor* least = args_->Constant(-INFINITY);
    MPSGraphTensor* x = Windows(-INFINITY);
    x = args_->Select(Greater(x, least), x, least);
    MPSGraphTensor* largest = Reduce(Reduction::kMax, x);
    MPSGraphTensor* index =
        args_->Multiply(rows_.marked, args_->Exactly(params_.width));
    index = args_->Add(index, columns_.marked);
    index =
        args_->Select(Greater(largest, x), args_->Exactly(INT32_MAX), index);
    index = Reduce(Reduction::kMin, index);
    return args_->Select(Greater(largest, least), index, args_->Exactly(-1));
  }

  MPSGraphTensor* Greater(MPSGraphTensor* a, MPSGraphTensor* b) {
    return [graph_ greaterThanWithPrimaryTensor:a secondaryTensor:b name:nil];
  }

  GraphArgs* args_;
  MPSGraph* graph_;
  MPSGraphTensor* image_;
  PoolParams params_;
  Taps rows_;
  Taps columns_;
};

inline MPSGraphTensor* PoolGraph(GraphArgs* args,
                                 const GraphTensors& inputs,
                                 const PoolParams& params) {
  return PoolBuilder(args, inputs[0], params).Build();
}

inline bool IsBlockedPool(const PoolParams& params) {
  return SuitsRegisterBlocking(params.y, params.x, /*max_size=*/15);
}

inline ExternShader BlockedPoolShader(const char* source,
                                      const PoolParams& params) {
  ExternShader shader = BlockedShader(source, params.y, params.x);
  shader.constants["kPoolingNumber"] = static_cast<int>(params.pooling);
  return shader;
}

inline void PoolByShader(ExternArgs args, const PoolParams& params) {
  if (IsBlockedPool(params)) {
    return RunRegisterBlocked(args,
                              params,
                              BlockedPoolShader(kBlockedPoolSource, params),
                              params.y.out_size,
                              params.x.out_size);
  }
  const int64_t taps = LongestSpan(params.y, params.height) *
                       LongestSpan(params.x, params.width);
  const Tasks tasks = ShareOut(Product(args.outputs[0].shape), taps);
  ExternShader shader = WindowShader(kPoolSource);
  shader.libraries.push_back(kPooledSource);
  if (tasks.splits == 1)
    return DispatchReduction<false>(args, params, shader, tasks);
  args.inputs.push_back(ReduceSplits(args, params, shader, tasks));
  shader.source = kPoolSplitsSource;
  CombineSplits(args, params, shader);
}

inline View Pool(LaunchPlan* plan,
                 const View& image,
                 const Extents& window,
                 Pooling pooling) {
  const Extents shape = WindowShape(image.shape, Item(image.shape, 1), window);
  if (!IsFloat(image)) Decline(RunningKernel(), "pooling takes only floats");
  const DataType dtype =
      pooling == Pooling::kIndexOfMax ? DataType::INT32 : DataType::FLOAT32;
  if (Product(shape) == 0) return Zeros(shape, dtype);
  Require(Product(image.shape) > 0,
          "an image of shape " + Listed(image.shape) + " has nothing to pool");
  const Views inputs = {
      Dense(plan, image, {-1, image.shape[2], image.shape[3]})};
  // An upper bound on the elements that a graph would gather.
  int64_t gathered = shape[0] * shape[1];
  for (size_t axis : {0, 1}) {
    const WindowDim dim = WindowDimOf(window, axis);
    Require(dim.dilation == 1, "pooling takes no dilation");
    const int64_t length = image.shape[2 + axis];
    gathered *= std::max(length, dim.out_size * LongestSpan(dim, length));
  }
  const int64_t max_gathered = std::min(
      2 * (Product(image.shape) + Product(shape)), limits.graph_bytes / 4);
  const bool by_graph = !plan->prefers_shaders() && gathered <= max_gathered;
  const PoolParams params = PoolParamsOf(image.shape, window, pooling);
  const View pooled =
      Temporary({shape[0] * shape[1], shape[2], 1, shape[3], 1}, dtype);
  AddExternKernel(plan, inputs, {pooled}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, PoolGraph);
    PoolByShader(args, params);
  });
  return Reshape(plan, pooled, shape);
}

// A shader in both lowerings, since MPSGraph promises neither a fixed order for
// the sum nor a rule for ties. argmax holds the index of each window's maximum.
// A mean does not read it.
inline View PoolGradient(LaunchPlan* plan,
                         const View& dout,
                         const View& argmax,
                         const Extents& image,
                         const Extents& window,
                         Pooling pooling) {
  Require(WindowShape(image, Item(image, 1), window) == dout.shape,
          "shape " + Listed(dout.shape) + " is not that of the pooling");
  if (Product(dout.shape) == 0 || Product(image) == 0)
    return Zeros(image, dout.dtype());
  const Views inputs = {Dense(plan, dout), Dense(plan, argmax)};
  const PoolParams params = PoolParamsOf(image, window, pooling);
  const View out = Temporary(image, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    if (!IsBlockedPool(params))
      return RunRegisterBlocked(args,
                                params,
                                WindowShader(kPoolGradientSource),
                                params.height,
                                params.width);
    RunBlockedTranspose(
        args, params, BlockedPoolShader(kBlockedPoolGradientSource, params));
  });
  return out;
}

}  // namespace phi::mpsgen
