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

// Samples images or volumes at fractional coordinates, which the GPU holds.
//
// It is a shader in both lowerings. We know of no report on how MPSGraph's
// sampleGrid treats the edges.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_reduction.h"
#include "paddle/phi/kernels/mps/mpsgen/sample/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/sample/params.h"
#include "paddle/phi/kernels/mps/mpsgen/sort/family.h"

namespace phi::mpsgen {

inline Extents SampledShape(const Extents& x, const Extents& points) {
  const int64_t rank = Length(x) - 2;
  Require(rank >= 1 && rank <= 3 && points.size() == x.size() &&
              points.back() == rank && points[0] == x[0],
          "points of shape " + Listed(points) + " do not fit " + Listed(x));
  return Joined({x[0], x[1]}, Between(points, 1, -1));
}

inline SampleParams SampleParamsOf(const Extents& x,
                                   const Extents& points,
                                   bool corners) {
  SampleParams params = {};
  params.channels = x[1];
  params.plane = Product(From(x, 2));
  params.points = Product(Between(points, 1, -1));
  for (int64_t d = 0; d < points.back(); ++d) {
    params.sizes[d] = Item(x, -1 - d);
    params.scales[d] = 0.5f * (params.sizes[d] - corners);
  }
  params.shift = corners ? 0 : -0.5f;
  return params;
}

inline ExternShader SampleShader(const char* source,
                                 const View& points,
                                 bool nearest) {
  return {source,
          {kSampleParamsSource, kCellSource, kSearchSource},
          {{"kRank", points.shape.back()}, {"kIsNearest", nearest}}};
}

inline View Sample(LaunchPlan* plan,
                   const View& x,
                   const View& points,
                   bool corners,
                   bool nearest) {
  const Extents shape = SampledShape(x.shape, points.shape);
  if (Product(shape) == 0 || Product(x.shape) == 0)
    return Zeros(shape, x.dtype());
  const SampleParams params = SampleParamsOf(x.shape, points.shape, corners);
  const ExternShader shader = SampleShader(kSampleSource, points, nearest);
  const Views inputs = {Dense(plan, x), Dense(plan, points)};
  const View out = Temporary(shape, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    RunRegisterBlocked(args, params, shader, params.channels, params.points);
  });
  return out;
}

// The adjoint of Sample by x, which has that shape.
inline View SampleTransposed(LaunchPlan* plan,
                             const View& dout,
                             const View& points,
                             const Extents& shape,
                             bool corners,
                             bool nearest) {
  Require(SampledShape(shape, points.shape) == dout.shape,
          "shape " + Listed(dout.shape) + " does not fit the points");
  if (Product(dout.shape) == 0 || Product(shape) == 0)
    return Zeros(shape, dout.dtype());
  const SampleParams p = SampleParamsOf(shape, points.shape, corners);
  int64_t cell_count = 1;
  for (int64_t size : From(shape, 2)) cell_count *= size + 1;
  const Extents rows = {shape[0], p.points, 1};
  // The sort pads a row to a power of two.
  CheckExternSize(std::max(cell_count, 2 * Product(rows)));
  const ExternShader numbering =
      SampleShader(kNumberCellsSource, points, nearest);
  const ExternShader summing =
      SampleShader(kSampleTransposedSource, points, nearest);
  const Views inputs = {Dense(plan, dout), Dense(plan, points)};
  const View out = Temporary(shape, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](ExternArgs args) {
    const View cells = ScratchView(rows, DataType::INT32);
    const View order = ScratchView(rows, DataType::INT32);
    RunPerElement(
        {args.kernel, args.device, {args.inputs[1]}, {cells}}, p, numbering);
    args.inputs.push_back(RunSort({args.kernel, args.device, {cells}, {order}},
                                  /*descending=*/false));
    args.inputs.push_back(order);
    RunRegisterBlocked(args, p, summing, p.channels, p.plane);
  });
  return out;
}

// The adjoint of Sample by the points.
inline View SampleSlopes(LaunchPlan* plan,
                         const View& x,
                         const View& points,
                         const View& dout,
                         bool corners) {
  Require(SampledShape(x.shape, points.shape) == dout.shape,
          "shape " + Listed(dout.shape) + " does not fit the points");
  if (Product(dout.shape) == 0 || Product(x.shape) == 0)
    return Zeros(points.shape, points.dtype());
  const SampleParams params = SampleParamsOf(x.shape, points.shape, corners);
  const ExternShader shader =
      SampleShader(kSampleSlopesSource, points, /*nearest=*/false);
  const Views inputs = {Dense(plan, x), Dense(plan, points), Dense(plan, dout)};
  const View slopes = Temporary(points.shape, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {slopes}, [=](const ExternArgs& args) {
    RunSums(args, params, shader, params.channels);
  });
  return slopes;
}

}  // namespace phi::mpsgen
