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

// The config has these, in this order.
inline constexpr char kFilterGradientShader[] = R"METAL(
struct Attributes {
  Slide y, x;
  int groups, batch, channels, height, width, result_channels;
};

static float element(device const INPUT0* image, device const INPUT1* dout,
                     constant Attributes& a, int at) {
  const int left = at % a.x.size * a.x.dilation - a.x.before;
  const int top = at / a.x.size % a.y.size * a.y.dilation - a.y.before;
  const int pair = at / a.x.size / a.y.size;
  const int inputs = a.channels / a.groups;
  const int result = pair / inputs;
  const int channel = result / (a.result_channels / a.groups) * inputs + pair % inputs;
  float total = 0;
  float lost = 0;
  for (int n = 0; n < a.batch; ++n) {
    device const INPUT0* plane = image + (n * a.channels + channel) * a.height * a.width;
    device const INPUT1* next = dout + (n * a.result_channels + result) * a.y.count * a.x.count;
    for (int y = 0; y < a.y.count; ++y) {
      const int row = top + y * a.y.stride;
      for (int x = 0; x < a.x.count; ++x) {
        const int column = left + x * a.x.stride;
        const bool is_inside = row >= 0 && row < a.height && column >= 0 && column < a.width;
        const float value = is_inside ? float(plane[row * a.width + column]) : 0.0f;
        total = extend_sum(total, value * float(*next++), lost);
      }
    }
  }
  return total;
}
)METAL";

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
  RunEach(launch, kFilterGradientShader, kWindowSource);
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
