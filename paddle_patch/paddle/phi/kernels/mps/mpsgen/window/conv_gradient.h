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

// The gradient of a convolution by its filter.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/window/conv.h"

namespace phi::mpsgen {

inline MPSGraphTensor* FilterGradientGraph(MPSGraph* graph, GraphArgs* args) {
  MPSGraphTensor* image = args->Cast(args->Whole(0), DataType::FLOAT32);
  MPSGraphTensor* dout = args->Cast(args->Whole(1), DataType::FLOAT32);
  MPSShape* shape = GraphShape(ShapeAt(args->launch(), 2));
  return [graph
      convolution2DWeightsGradientWithIncomingGradientTensor:dout
                                                sourceTensor:image
                                                 outputShape:shape
                                forwardConvolutionDescriptor:ConvDescriptor(
                                                                 args->launch())
                                                        name:nil];
}

inline void FilterGradientByGraph(const LaunchArgs& launch) {
  RunWhole(launch, FilterGradientGraph);
}

inline void FilterGradientByShader(const LaunchArgs& launch) {
  RunEach(launch, kConvFilterGradientSource, kWindowSource);
}

inline View FilterGradient(LaunchPlan* plan,
                           const View& image,
                           const View& dout,
                           const Extents& filter,
                           const Extents& window,
                           int64_t groups) {
  Require(ConvShape(image.shape, filter, window, groups, false) == dout.shape,
          "shape " + Listed(dout.shape) + " is not that of the convolution");
  if (Product(dout.shape) == 0 || Product(image.shape) == 0)
    return Zeros(filter, image.dtype());
  const Views inputs = {Dense(plan, image, image.shape),
                        Dense(plan, dout, dout.shape)};
  CheckExternSizes(inputs, filter);
  // The shader has only one thread for each weight, so it is the last resort.
  const bool by_graph =
      GraphConvolves(image.shape, dout.shape, window, false, false);
  return plan->AddExtern(
      by_graph ? FilterGradientByGraph : FilterGradientByShader,
      image.dtype(),
      inputs,
      filter,
      DataType::FLOAT32,
      Joined(Joined(window, {groups}), Joined(image.shape, {dout.shape[1]})));
}

}  // namespace phi::mpsgen
