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

// Resizes images: each pixel of the result reads some rows and some columns.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/index/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/index/params.h"
#include "paddle/phi/kernels/mps/mpsgen/index/tables.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

inline MPSGraphTensor* TakeGridGraph(GraphArgs* args,
                                     const GraphTensors& inputs,
                                     const TakeGridParams&) {
  MPSGraphTensor* columns = args->Gather(inputs[0], inputs[2], /*axis=*/2);
  return args->Gather(columns, inputs[1], /*axis=*/1);
}

inline View TableWithin(const Extents& indices, int64_t size) {
  for (int64_t index : indices)
    Require(index >= 0 && index < size, "an index lies outside its axis");
  return TableOf<int32_t>(indices);
}

inline TakeGridParams GridParams(const Extents& image, const Extents& out) {
  TakeGridParams params;
  params.rows = Item(out, -2);
  params.columns = Item(out, -1);
  params.height = Item(image, -2);
  params.width = Item(image, -1);
  return params;
}

// An image's pixels at some of its rows and some of its columns, in one pass.
inline View TakeGrid(LaunchPlan* plan,
                     const View& x,
                     const Extents& rows,
                     const Extents& columns) {
  const Extents shape =
      Joined(Between(x.shape, 0, -2), {Length(rows), Length(columns)});
  const TakeGridParams params = GridParams(x.shape, shape);
  if (Product(shape) == 0) return Zeros(shape, x.dtype());
  const Views tables = {TableWithin(rows, params.height),
                        TableWithin(columns, params.width)};
  const Views inputs = {
      Dense(plan, x, {-1, params.height, params.width}), tables[0], tables[1]};
  const int64_t planes = inputs[0].shape[0];
  // A graph holds every row of the image at its new width.
  CheckExternSize(planes * params.height * params.columns);
  const bool by_graph = IsFloat(x) && !plan->prefers_shaders();
  const View taken =
      Temporary({planes, params.rows, params.columns}, x.dtype());
  AddExternKernel(plan, inputs, {taken}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, TakeGridGraph);
    RunRegisterBlocked(args,
                       params,
                       {kTakeGridSource, {kIndexParamsSource}},
                       params.rows,
                       params.columns);
  });
  return Reshape(plan, taken, shape);
}

// An image at fractional rows and columns, in one pass.
inline View InterpolateGrid(LaunchPlan* plan,
                            const View& x,
                            const Reals& rows,
                            const Reals& columns,
                            bool cubic) {
  const Extents shape =
      Joined(Between(x.shape, 0, -2), {Length(rows), Length(columns)});
  const TakeGridParams params = GridParams(x.shape, shape);
  if (Product(shape) == 0) return Zeros(shape, x.dtype());
  const Views inputs = {
      Dense(plan, x),
      TableOf<int32_t>(TapIndices(rows, params.height, cubic)),
      Weights(TapWeights(rows, cubic)),
      TableOf<int32_t>(TapIndices(columns, params.width, cubic)),
      Weights(TapWeights(columns, cubic))};
  const View resized = Temporary(shape, NumberType(x.dtype()));
  AddExternKernel(plan, inputs, {resized}, [=](const ExternArgs& args) {
    RunRegisterBlocked(args,
                       params,
                       {kInterpolateGridSource,
                        {kIndexParamsSource},
                        {{"kTaps", cubic ? 4 : 2}}},
                       params.rows,
                       params.columns);
  });
  return resized;
}

}  // namespace phi::mpsgen
