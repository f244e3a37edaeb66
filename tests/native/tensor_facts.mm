// Matrix products, convolutions and gathers of ones, for
// test_emulator_facts.py. It follows facts.mm, whose helpers it uses.

namespace {

T Ones(G g, const Extents& shape, MPSDataType type = MPSDataTypeFloat32) {
  return [g broadcastTensor:Constant(g, 1, type)
                    toShape:GraphShape(shape)
                       name:nil];
}

float Total(const std::function<T(G)>& build) {
  id<MTLBuffer> out = Buffer({0});
  Extents ones;
  const auto summed = [&](G g, T) {
    T x = build(g);
    for (size_t d = 0; d < [[x shape] count]; ++d)
      x = [g reductionSumWithTensor:x axis:d name:nil];
    return x;
  };
  ones.assign([[summed([[MPSGraph new] autorelease], nil) shape] count], 1);
  [Commit(summed, Data(Buffer({0}), {1}), Data(out, ones)) waitUntilCompleted];
  return First(out);
}

float Product(const Extents& x,
              const Extents& y,
              MPSDataType type = MPSDataTypeFloat32) {
  return Total([&](G g) {
    return [g matrixMultiplicationWithPrimaryTensor:Ones(g, x, type)
                                    secondaryTensor:Ones(g, y, type)
                                               name:nil];
  });
}

id Descriptor(NSUInteger stride, NSUInteger groups) {
  return [MPSGraphConvolution2DOpDescriptor
      descriptorWithStrideInX:stride
                    strideInY:stride
              dilationRateInX:1
              dilationRateInY:1
                       groups:groups
                  paddingLeft:0
                 paddingRight:0
                   paddingTop:0
                paddingBottom:0
                 paddingStyle:MPSGraphPaddingStyleExplicit
                   dataLayout:MPSGraphTensorNamedDataLayoutNCHW
                weightsLayout:MPSGraphTensorNamedDataLayoutOIHW];
}

float Convolution(const Extents& source, const Extents& weights) {
  return Total([&](G g) {
    return [g convolution2DWithSourceTensor:Ones(g, source)
                              weightsTensor:Ones(g, weights)
                                 descriptor:Descriptor(2, 1)
                                       name:nil];
  });
}

float DepthwiseTransposed(int64_t side) {
  return Total([&](G g) {
    return [g
        convolution2DDataGradientWithIncomingGradientTensor:Ones(g,
                                                                 {1, 2, 1, 1})
                                              weightsTensor:Ones(g,
                                                                 {2, 1, 2, 2})
                                                outputShape:GraphShape({1,
                                                                        2,
                                                                        side,
                                                                        side})
                               forwardConvolutionDescriptor:Descriptor(2, 2)
                                                       name:nil];
  });
}

float WeightsGradient(int64_t batch) {
  return Total([&](G g) {
    return [g
        convolution2DWeightsGradientWithIncomingGradientTensor:Ones(g,
                                                                    {batch,
                                                                     1,
                                                                     1,
                                                                     2})
                                                  sourceTensor:Ones(g,
                                                                    {batch,
                                                                     1,
                                                                     2,
                                                                     5})
                                                   outputShape:GraphShape(
                                                                   {1, 1, 2, 2})
                                  forwardConvolutionDescriptor:Descriptor(2, 1)
                                                          name:nil];
  });
}

MPSGraphTensor* StridedSliceGradient(G g) {
  return [g sliceGradientTensor:Ones(g, {2})
               fwdInShapeTensor:Ones(g, {1}, MPSDataTypeInt32)
                         starts:GraphShape({0})
                           ends:GraphShape({4})
                        strides:GraphShape({2})
                           name:nil];
}

MPSGraphTensor* TileGradient(G g) {
  return [g tileGradientWithIncomingGradientTensor:Ones(g, {4})
                                      sourceTensor:Ones(g, {2})
                                    withMultiplier:GraphShape({2})
                                              name:nil];
}

MPSGraphTensor* DeepPadGradient(G g) {
  return [g padGradientWithIncomingGradientTensor:Ones(g, {65536, 1, 2})
                                     sourceTensor:Ones(g, {65536, 1, 1})
                                      paddingMode:MPSGraphPaddingModeConstant
                                      leftPadding:GraphShape({0, 0, 1})
                                     rightPadding:GraphShape({0, 0, 0})
                                             name:nil];
}

float GatherOne(int64_t size, MPSDataType type) {
  return Total([&](G g) {
    return [g gatherWithUpdatesTensor:Ones(g, {size}, type)
                        indicesTensor:Ones(g, {3}, MPSDataTypeInt32)
                                 axis:0
                      batchDimensions:0
                                 name:nil];
  });
}

const bool has_tensor_experiments = AddExperiments({
    {"product", [] { return Product({2, 1, 3}, {1, 3, 5}); }},
    {"product of integers",
     [] { return Product({2, 2}, {2, 2}, MPSDataTypeInt32); }},
    {"long product", [] { return Product({16, 32767}, {32767, 16}); }},
    {"wide product", [] { return Product({1, 1}, {1, 32769}); }},
    {"product of rank 5", [] { return Product(Extents(5, 2), Extents(5, 2)); }},
    {"convolution rounds down",
     [] { return Convolution({1, 1, 2, 5}, {1, 1, 2, 2}); }},
    {"many channels",
     [] { return Convolution({1, 1, 1, 1}, {65537, 1, 1, 1}); }},
    {"long filter", [] { return Convolution({1, 1, 1, 256}, {1, 1, 1, 256}); }},
    {"channel mismatch",
     [] { return Convolution({1, 2, 1, 1}, {1, 3, 1, 1}); }},
    {"depthwise transposed", [] { return DepthwiseTransposed(2); }},
    {"depthwise output padding", [] { return DepthwiseTransposed(3); }},
    {"weights gradient", [] { return WeightsGradient(3); }},
    {"weights gradient of a huge batch", [] { return WeightsGradient(65536); }},
    {"strided slice gradient", [] { return Total(StridedSliceGradient); }},
    {"tile gradient", [] { return Total(TileGradient); }},
    {"deep pad gradient", [] { return Total(DeepPadGradient); }},
    {"gather", [] { return GatherOne(2, MPSDataTypeFloat32); }},
    {"gather out of range", [] { return GatherOne(1, MPSDataTypeFloat32); }},
    {"gather of integers", [] { return GatherOne(2, MPSDataTypeInt32); }},
});

}  // namespace
