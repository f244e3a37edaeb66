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

// Convolution, its transpose and its gradient. MPSGraph computes them where it
// can be trusted. A shader does the rest, and what is depthwise if shaders are
// preferred.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/window/register_blocking.h"

namespace phi::mpsgen {

inline ConvParams ConvParamsOf(const Extents& image,
                               int64_t out_channels,
                               const Extents& window,
                               int64_t groups,
                               bool is_transposed) {
  ConvParams params;
  params.y = WindowDimOf(window, 0);
  params.x = WindowDimOf(window, 1);
  params.groups = groups;
  params.is_transposed = is_transposed;
  params.batch = image[0];
  params.channels = image[1];
  params.height = image[2];
  params.width = image[3];
  params.out_channels = out_channels;
  return params;
}

inline MPSGraphConvolution2DOpDescriptor* ConvDescriptor(
    const ConvParams& params) {
  const WindowDim& y = params.y;
  const WindowDim& x = params.x;
  return [MPSGraphConvolution2DOpDescriptor
      descriptorWithStrideInX:x.stride
                    strideInY:y.stride
              dilationRateInX:x.dilation
              dilationRateInY:y.dilation
                       groups:params.groups
                  paddingLeft:x.pad_before
                 paddingRight:x.pad_after
                   paddingTop:y.pad_before
                paddingBottom:y.pad_after
                 paddingStyle:MPSGraphPaddingStyleExplicit
                   dataLayout:MPSGraphTensorNamedDataLayoutNCHW
                weightsLayout:MPSGraphTensorNamedDataLayoutOIHW];
}

inline MPSGraphTensor* ConvGraph(GraphArgs* args,
                                 const GraphTensors& inputs,
                                 const ConvParams& params) {
  MPSGraph* graph = args->graph();
  MPSGraphConvolution2DOpDescriptor* descriptor = ConvDescriptor(params);
  MPSGraphTensor* image = args->Cast(inputs[0], DataType::FLOAT32);
  MPSGraphTensor* filter = args->Cast(inputs[1], DataType::FLOAT32);
  if (!params.is_transposed)
    return [graph convolution2DWithSourceTensor:image
                                  weightsTensor:filter
                                     descriptor:descriptor
                                           name:nil];
  MPSShape* shape = GraphShape({params.batch,
                                params.out_channels,
                                params.y.out_size,
                                params.x.out_size});
  return [graph convolution2DDataGradientWithIncomingGradientTensor:image
                                                      weightsTensor:filter
                                                        outputShape:shape
                                       forwardConvolutionDescriptor:descriptor
                                                               name:nil];
}

// Whether each channel has one filter of its own, which suits blocking.
inline bool IsBlockedDepthwise(const ConvParams& params) {
  return params.groups > 1 && params.groups == params.channels &&
         params.groups == params.out_channels &&
         SuitsRegisterBlocking(params.y, params.x, /*max_size=*/31);
}

inline void ConvByShader(const ExternArgs& args, const ConvParams& params) {
  const WindowDim& y = params.y;
  const WindowDim& x = params.x;
  if (!IsBlockedDepthwise(params)) {
    RunPerElement(args, params, WindowShader(kConvSource));
  } else if (params.is_transposed) {
    RunBlockedTranspose(
        args, params, BlockedShader(kDepthwiseTransposedSource, y, x));
  } else {
    RunRegisterBlocked(args,
                       params,
                       BlockedShader(kDepthwiseConvSource, y, x),
                       y.out_size,
                       x.out_size);
  }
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
    // The pixels that lie past the last window. MPSGraph has no ceil mode.
    const int64_t spare = larger + dim.pad_before + dim.pad_after -
                          DilatedSize(dim) - (smaller - 1) * dim.stride;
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
  const Views inputs = {Dense(plan, image), Dense(plan, filter)};
  const bool is_depthwise = groups > 1 && groups == image.shape[1];
  const bool by_graph =
      !(is_depthwise && plan->prefers_shaders()) &&
      GraphConvolves(image.shape, shape, window, is_depthwise, is_transposed);
  const ConvParams params =
      ConvParamsOf(image.shape, shape[1], window, groups, is_transposed);
  const View out = Temporary(shape, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, ConvGraph);
    ConvByShader(args, params);
  });
  return out;
}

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

// A split reduction: see depthwise_filter_gradient.metal.
inline void RunDepthwiseFilterGradient(const ExternArgs& args,
                                       const ConvParams& conv) {
  // A thread adds its blocks without compensation, so they must be few.
  constexpr int64_t kMaxBlocksPerThread = 16;
  const int64_t block_rows = conv.y.size <= 3 ? 4 : 8;
  const int64_t blocks =
      conv.batch * CeilDiv(conv.y.out_size, block_rows) * conv.x.out_size;
  const int64_t tasks =
      conv.channels * conv.x.size / UnrolledColumns(conv.y, conv.x);
  const int64_t blocks_per_thread = std::clamp<int64_t>(
      blocks * tasks / (2 * kEnoughThreads), 1, kMaxBlocksPerThread);
  const int64_t splits = CeilDiv(blocks, blocks_per_thread * kSimd);
  ExternShader shader =
      BlockedShader(kDepthwiseFilterGradientSource, conv.y, conv.x);
  shader.constants["kBlockRows"] = block_rows;
  RunSplitSum(args, conv, shader, {tasks, kSimd, splits});
}

// The gradient of a convolution by its filter.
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
  const Views inputs = {Dense(plan, image), Dense(plan, dout)};
  const ConvParams params = ConvParamsOf(
      image.shape, dout.shape[1], window, groups, /*is_transposed=*/false);
  const bool is_blocked = IsBlockedDepthwise(params);
  // The general shader reads its inputs again for each weight, so it is the
  // last resort.
  const bool by_graph =
      !(is_blocked && plan->prefers_shaders()) &&
      GraphConvolves(image.shape, dout.shape, window, false, false);
  const int64_t terms = Product(dout.shape) / dout.shape[1];
  const View out = Temporary(filter, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, FilterGradientGraph);
    if (is_blocked) return RunDepthwiseFilterGradient(args, params);
    RunSums(args, params, WindowShader(kConvFilterGradientSource), terms);
  });
  return out;
}

}  // namespace phi::mpsgen
