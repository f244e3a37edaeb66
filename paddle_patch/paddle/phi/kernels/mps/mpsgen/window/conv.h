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

// Convolution, and its transpose. MPSGraph computes them where it can be
// trusted. A shader does the rest, and what is depthwise if shaders are
// preferred.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/window/register_blocking.h"

namespace phi::mpsgen {

// The config starts with the window and the groups.
inline MPSGraphConvolution2DOpDescriptor* ConvDescriptor(
    const LaunchArgs& launch) {
  const Extents window = Between(launch.config, 0, 12);
  const WindowDim y = WindowDimOf(window, 0);
  const WindowDim x = WindowDimOf(window, 1);
  return [MPSGraphConvolution2DOpDescriptor
      descriptorWithStrideInX:x.stride
                    strideInY:y.stride
              dilationRateInX:x.dilation
              dilationRateInY:y.dilation
                       groups:launch.config[12]
                  paddingLeft:x.pad_before
                 paddingRight:x.pad_after
                   paddingTop:y.pad_before
                paddingBottom:y.pad_after
                 paddingStyle:MPSGraphPaddingStyleExplicit
                   dataLayout:MPSGraphTensorNamedDataLayoutNCHW
                weightsLayout:MPSGraphTensorNamedDataLayoutOIHW];
}

inline MPSGraphTensor* ConvGraph(MPSGraph* graph, GraphArgs* args) {
  const LaunchArgs& launch = args->launch();
  const bool is_transposed = launch.config[13];
  MPSGraphConvolution2DOpDescriptor* descriptor = ConvDescriptor(launch);
  MPSGraphTensor* image = args->Cast(args->Whole(0), DataType::FLOAT32);
  MPSGraphTensor* filter = args->Cast(args->Whole(1), DataType::FLOAT32);
  if (!is_transposed)
    return [graph convolution2DWithSourceTensor:image
                                  weightsTensor:filter
                                     descriptor:descriptor
                                           name:nil];
  return [graph
      convolution2DDataGradientWithIncomingGradientTensor:image
                                            weightsTensor:filter
                                              outputShape:GraphShape(ShapeAt(
                                                              launch, 2))
                             forwardConvolutionDescriptor:descriptor
                                                     name:nil];
}

inline void ConvByGraph(const LaunchArgs& launch) {
  RunWhole(launch, ConvGraph);
}

inline void ConvByShader(const LaunchArgs& launch) {
  const int64_t groups = launch.config[12];
  const bool is_transposed = launch.config[13];
  const bool is_depthwise =
      groups == ShapeAt(launch, 0)[1] && groups == ShapeAt(launch, 2)[1];
  if (is_depthwise && !is_transposed && FitsStrips(launch))
    return RunWindowStrips(launch, kDepthwiseConvSource, 0);
  RunEach(launch, kConvSource, kWindowSource);
}

// Each limit is one past which MPSGraph was reported to abort or to go wrong.
inline bool GraphConvolves(const Extents& image,
                           const Extents& result,
                           const Extents& window,
                           bool is_depthwise,
                           bool is_transposed) {
  bool is_safe = image[0] < 65536 && std::max(image[1], result[1]) <= 65536;
  for (size_t axis : {0, 1}) {
    const WindowDim dim = WindowDimOf(window, axis);
    const int64_t larger = (is_transposed ? result : image)[2 + axis];
    const int64_t smaller = (is_transposed ? image : result)[2 + axis];
    // What the last place of the window leaves over. MPSGraph has no ceil mode.
    const int64_t spare = larger + dim.pad_before + dim.pad_after -
                          dim.reach() - (smaller - 1) * dim.stride;
    is_safe &= dim.size < 256 && spare >= 0 && spare < dim.stride;
    if (is_transposed && is_depthwise) is_safe &= spare <= dim.pad_after;
  }
  return is_safe;
}

inline View Conv2d(LaunchPlan* plan,
                   const View& image,
                   const View& filter,
                   const Extents& window,
                   int64_t groups,
                   bool is_transposed) {
  const Extents shape =
      ConvShape(image.shape, filter.shape, window, groups, is_transposed);
  if (!IsFloat(image))
    Decline(RunningKernel(), "a convolution takes only floats");
  if (Product(shape) == 0 || Product(image.shape) == 0)
    return Zeros(shape, image.dtype());
  const Views inputs = {Dense(plan, image, image.shape),
                        Dense(plan, filter, filter.shape)};
  CheckExternSizes(inputs, shape);
  const bool is_depthwise = groups > 1 && groups == image.shape[1];
  const bool by_graph =
      !(is_depthwise && plan->prefers_shaders()) &&
      GraphConvolves(image.shape, shape, window, is_depthwise, is_transposed);
  const Extents sizes = Joined(From(image.shape, 1), {shape[1]});
  return plan->AddExtern(
      by_graph ? ConvByGraph : ConvByShader,
      image.dtype(),
      inputs,
      shape,
      DataType::FLOAT32,
      Joined(Joined(window, {groups, is_transposed}), sizes));
}

}  // namespace phi::mpsgen
