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

inline MPSGraphTensor* FilterGradientGraph(GraphArgs* args,
                                           const GraphTensors& inputs,
                                           const ConvParams& params) {
  MPSGraphConvolution2DOpDescriptor* descriptor = ConvDescriptor(params);
  MPSGraphTensor* image = args->Cast(inputs[0], DataType::FLOAT32);
  MPSGraphTensor* dout = args->Cast(inputs[1], DataType::FLOAT32);
  MPSShape* shape = GraphShape({params.out_channels,
                                params.channels / params.groups,
                                params.y.size,
                                params.x.size});
  return [args->graph()
      convolution2DWeightsGradientWithIncomingGradientTensor:dout
                                                sourceTensor:image
                                                 outputShape:shape
                                forwardConvolutionDescriptor:descriptor
                                                        name:nil];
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
  // The shader has only one thread for each weight, so it is the last resort.
  const bool by_graph =
      GraphConvolves(image.shape, dout.shape, window, false, false);
  const ConvParams params = ConvParamsOf(
      image.shape, dout.shape[1], window, groups, /*is_transposed=*/false);
  const View out = Temporary(filter, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, FilterGradientGraph);
    RunPerElement(args, params, WindowShader(kConvFilterGradientSource));
  });
  return out;
}

}  // namespace phi::mpsgen
