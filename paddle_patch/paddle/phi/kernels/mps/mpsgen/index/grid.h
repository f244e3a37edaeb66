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

// An image's pixels at some of its rows and some of its columns, in one pass.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/index/take.h"

namespace phi::mpsgen {

inline MPSGraphTensor* TakeGridGraph(GraphArgs* args,
                                     const GraphTensors& inputs,
                                     const TakeGridParams&) {
  MPSGraphTensor* x = inputs[0];
  for (NSUInteger axis : {2, 1}) {
    x = [args->graph() gatherWithUpdatesTensor:x
                                 indicesTensor:inputs[axis]
                                          axis:axis
                               batchDimensions:0
                                          name:nil];
  }
  return x;
}

inline View TableWithin(const Extents& indices, int64_t size) {
  for (int64_t index : indices)
    Require(index >= 0 && index < size, "an index lies outside its axis");
  return TableOf<int32_t>(indices);
}

inline View TakeGrid(LaunchPlan* plan,
                     const View& x,
                     const Extents& rows,
                     const Extents& columns) {
  const int64_t height = Item(x.shape, -2);
  const int64_t width = Item(x.shape, -1);
  const Extents shape =
      Joined(Between(x.shape, 0, -2), {Length(rows), Length(columns)});
  if (Product(shape) == 0) return Zeros(shape, x.dtype());
  const Views tables = {TableWithin(rows, height), TableWithin(columns, width)};
  const Views inputs = {
      Dense(plan, x, {-1, height, width}), tables[0], tables[1]};
  const int64_t planes = inputs[0].shape[0];
  // A graph holds every row of the image at its new width.
  CheckExternSize(planes * height * Length(columns));
  const bool by_graph = IsFloat(x) && !plan->prefers_shaders();
  TakeGridParams params;
  params.rows = rows.size();
  params.columns = columns.size();
  params.height = height;
  params.width = width;
  const View taken =
      Temporary({planes, Length(rows), Length(columns)}, x.dtype());
  AddExternKernel(plan, inputs, {taken}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, TakeGridGraph);
    RunRegisterBlocked(
        args, params, {kTakeGridSource, {kIndexParamsSource}}, params.rows);
  });
  return Reshape(plan, taken, shape);
}

}  // namespace phi::mpsgen
