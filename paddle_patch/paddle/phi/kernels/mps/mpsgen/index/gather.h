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

// Reads a tensor at given indices.

#pragma once

#include <iterator>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/index/offsets.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/concat.h"

namespace phi::mpsgen {

inline MPSGraphTensor* GatherGraph(GraphArgs* args,
                                   const GraphTensors& inputs,
                                   const int&) {
  return args->Gather(inputs[0], inputs[1], /*axis=*/1);
}

inline View WithShape(View dense, const Extents& shape) {
  dense.shape = shape;
  dense.strides = FullStrides(shape);
  return dense;
}

// MPSGraph gathers along one axis, so x is seen as [outer, size, inner]. Where
// the index selects whole rows or repeats for each block, the offsets are few.
inline void RunGatherGraph(ExternArgs args, Indexing at, LoopAxes axes) {
  const int64_t total = Product(at.x_shape);
  int64_t outer = 1;
  if (!axes.empty() && IsSliced(axes[0]) &&
      int64_t{axes[0].size} * axes[0].x_stride == total) {
    outer = axes[0].size;
    axes.erase(axes.begin());
  }
  int64_t inner = 1;
  if (!axes.empty() && IsSliced(axes.back()) && axes.back().x_stride == 1) {
    Extents distances = Joined(at.steps, {at.offset, total / outer});
    for (size_t d = 0; d + 1 < axes.size(); ++d)
      distances.push_back(axes[d].x_stride);
    bool has_whole_rows = true;
    for (int64_t each : distances)
      has_whole_rows &= each % axes.back().size == 0;
    if (has_whole_rows) {
      inner = axes.back().size;
      axes.pop_back();
    }
  }
  at.offset /= inner;
  for (int64_t& step : at.steps) step /= inner;
  for (LoopAxis& axis : axes) axis.x_stride /= inner;
  const View rows =
      OffsetsOf(args, args.inputs[1], ParamsOf(at, axes), at.bad_index);
  args.inputs = {
      WithShape(args.inputs[0], {outer, total / outer / inner, inner}), rows};
  args.outputs = {WithShape(args.outputs[0], {outer, rows.shape[0], inner})};
  RunExternGraph(args, /*params=*/0, GatherGraph);
}

// Whether the last axis is long, and can be cut into rows of kSliceColumns.
inline bool EndsInWholeRows(const LoopAxes& axes) {
  return !axes.empty() && axes.back().size % kSliceColumns == 0 &&
         axes.back().size >= 4 * kSliceColumns;
}

inline bool SelectsWideSlices(const LoopAxes& axes) {
  return EndsInWholeRows(axes) && IsSliced(axes.back()) &&
         axes.back().x_stride == 1;
}

// Each slice's offset is computed once, and not for each of its elements.
inline void RunGatherSlices(ExternArgs args,
                            const Indexing& at,
                            LoopAxes axes) {
  const GatherSlicesParams params = {axes.back().size / kSliceColumns};
  axes.pop_back();
  args.inputs[1] =
      OffsetsOf(args, args.inputs[1], ParamsOf(at, axes), at.bad_index);
  RunRegisterBlocked(args,
                     params,
                     {kGatherSlicesSource, {kIndexParamsSource}},
                     params.rows,
                     kSliceColumns);
}

// The last two axes are the shader's rows and columns. A long last axis is cut
// into rows, so that a threadgroup reads from few lines of the cache.
inline LoopAxes InRowsAndColumns(LoopAxes axes) {
  if (EndsInWholeRows(axes) && axes.size() < std::size(Loop().axes)) {
    const LoopAxis last = axes.back();
    axes.back() = {last.size / kSliceColumns,
                   last.x_stride * kSliceColumns,
                   last.index_stride * kSliceColumns};
    axes.push_back({kSliceColumns, last.x_stride, last.index_stride});
  }
  while (axes.size() < 2) axes.insert(axes.begin(), {/*size=*/1});
  return axes;
}

inline void RunGatherElements(ExternArgs args,
                              const IndexParams& params,
                              BadIndex bad_index) {
  args.outputs.push_back(
      ErrorFlag(args.kernel, args.inputs[1], params, bad_index));
  const LoopAxis* end = params.loop.axes + params.loop.rank;
  RunRegisterBlocked(args,
                     params,
                     {kGatherSource, {kIndexParamsSource, kLoopSource}},
                     end[-2].size,
                     end[-1].size);
}

inline View Gather(LaunchPlan* plan,
                   const View& x,
                   const View& index,
                   const Indexing& at) {
  CheckFits(at, x, index);
  if (Product(at.shape) == 0) return Zeros(at.shape, x.dtype());
  const LoopAxes axes = AxesOf(at);
  const IndexParams params = ParamsOf(at, InRowsAndColumns(axes));
  // MPSGraph was reported to gather integers through float32.
  const bool by_graph = IsFloat(x) && !plan->prefers_shaders();
  const Views inputs = {Dense(plan, x), DenseIndex(plan, index)};
  const View gathered = Temporary(at.shape, x.dtype());
  AddExternKernel(plan, inputs, {gathered}, [=](const ExternArgs& args) {
    if (by_graph) return RunGatherGraph(args, at, axes);
    if (SelectsWideSlices(axes)) return RunGatherSlices(args, at, axes);
    RunGatherElements(args, params, at.bad_index);
  });
  return gathered;
}

inline View Coordinates(LaunchPlan* plan, Views indices) {
  const Extents shape = Between(CoordinatesShape(indices), 0, -1);
  for (View& index : indices) {
    CheckIndexType(index);
    index = Unsqueeze(BroadcastTo(index, shape), {-1});
  }
  return Concat(plan, indices, /*axis=*/-1);
}

}  // namespace phi::mpsgen
