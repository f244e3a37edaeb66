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

// The config has these, in this order.
inline constexpr char kConvShader[] = R"METAL(
struct Attributes {
  Slide y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

// The place in the image that one tap of the filter meets, or -1 for none.
static int source(Slide slide, int place, int tap, int length, bool is_transposed) {
  int at = place * slide.stride + tap * slide.dilation - slide.before;
  if (is_transposed) {
    const int spread = place + slide.before - tap * slide.dilation;
    at = spread % slide.stride == 0 ? spread / slide.stride : -1;
  }
  return at >= 0 && at < length ? at : -1;
}

static float element(device const INPUT0* image, device const INPUT1* filter,
                     constant Attributes& a, int at) {
  const int x = at % a.x.count;
  const int y = at / a.x.count % a.y.count;
  const int plane = at / a.x.count / a.y.count;
  const int channel = plane % a.result_channels;
  const int inputs = a.channels / a.groups;
  const int outputs = a.result_channels / a.groups;
  const int first = channel / outputs * inputs;
  image += (plane / a.result_channels * a.channels + first) * a.height * a.width;
  float total = 0;
  float lost = 0;
  for (int c = 0; c < inputs; ++c) {
    const int pair = a.is_transposed ? (first + c) * outputs + channel % outputs
                                     : channel * inputs + c;
    for (int i = 0; i < a.y.size; ++i) {
      const int row = source(a.y, y, i, a.height, a.is_transposed);
      for (int j = 0; j < a.x.size; ++j) {
        const int column = source(a.x, x, j, a.width, a.is_transposed);
        const bool is_inside = row >= 0 && column >= 0;
        if (!is_inside && a.is_transposed) continue;
        // Padding is a real zero: times an infinite weight, it gives NaN.
        const float value =
            is_inside ? float(image[(c * a.height + row) * a.width + column]) : 0.0f;
        const float weight = filter[(pair * a.y.size + i) * a.x.size + j];
        total = extend_sum(total, value * weight, lost);
      }
    }
  }
  return total;
}
)METAL";

// Each channel has one filter of its own.
inline constexpr char kDepthwiseShader[] = R"METAL(
struct Attributes {
  int rows, columns;
  Slide y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

static void strip(device const INPUT0* image, device const INPUT1* filter,
                  device RESULT0* out, constant Attributes& a, int plane, int row, int column) {
  const Cells cells =
      cells_from(image + plane * a.height * a.width, row * kDown - a.y.before,
                 column * a.x.stride - a.x.before, a.height, a.width, 0.0f);
  filter += uint(plane) % uint(a.channels) * kHigh * kWide;
  float totals[kStrip] = {};
#pragma unroll
  for (int i = 0; i < kHigh; ++i) {
    float weights[kWide];
#pragma unroll
    for (int j = 0; j < kWide; ++j) weights[j] = filter[i * kWide + j];
#pragma unroll
    for (int k = 0; k < kStrip; ++k) {
      // A sum for each line of the filter keeps every chain of roundings short.
      float line = 0;
#pragma unroll
      for (int j = 0; j < kWide; ++j) line = fma(cells.at[k * kDown + i][j], weights[j], line);
      totals[k] += line;
    }
  }
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (row + k < a.rows) out[k * a.columns] = RESULT0(totals[k]);
  }
}
)METAL";

// The config starts with the window and the groups.
inline MPSGraphConvolution2DOpDescriptor* ConvDescriptor(
    const LaunchArgs& launch) {
  const Extents window = Between(launch.config, 0, 12);
  const Slide y = SlideOf(window, 0);
  const Slide x = SlideOf(window, 1);
  return [MPSGraphConvolution2DOpDescriptor
      descriptorWithStrideInX:x.stride
                    strideInY:y.stride
              dilationRateInX:x.dilation
              dilationRateInY:y.dilation
                       groups:launch.config[12]
                  paddingLeft:x.before
                 paddingRight:x.after
                   paddingTop:y.before
                paddingBottom:y.after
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
    return RunWindowStrips(launch, kDepthwiseShader, 0);
  RunEach(launch, kConvShader, kWindowSource);
}

// Each limit is one past which MPSGraph was reported to abort or to go wrong.
inline bool GraphConvolves(const Extents& image,
                           const Extents& result,
                           const Extents& window,
                           bool is_depthwise,
                           bool is_transposed) {
  bool is_safe = image[0] < 65536 && std::max(image[1], result[1]) <= 65536;
  for (size_t axis : {0, 1}) {
    const Slide slide = SlideOf(window, axis);
    const int64_t larger = (is_transposed ? result : image)[2 + axis];
    const int64_t smaller = (is_transposed ? image : result)[2 + axis];
    // What the last place of the window leaves over. MPSGraph has no ceil mode.
    const int64_t spare = larger + slide.before + slide.after - slide.reach() -
                          (smaller - 1) * slide.stride;
    is_safe &= slide.size < 256 && spare >= 0 && spare < slide.stride;
    if (is_transposed && is_depthwise) is_safe &= spare <= slide.after;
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
