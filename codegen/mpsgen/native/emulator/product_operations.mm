// MPSGraph's matrix product and convolutions.

#include "graph.h"
#include "products.h"

using namespace emulator;

namespace {

struct Described : State {
  Convolution convolution;
};

}  // namespace

@implementation MPSGraphConvolution2DOpDescriptor
+ (instancetype)
    descriptorWithStrideInX:(NSUInteger)strideInX
                  strideInY:(NSUInteger)strideInY
            dilationRateInX:(NSUInteger)dilationInX
            dilationRateInY:(NSUInteger)dilationInY
                     groups:(NSUInteger)groups
                paddingLeft:(NSUInteger)left
               paddingRight:(NSUInteger)right
                 paddingTop:(NSUInteger)top
              paddingBottom:(NSUInteger)bottom
               paddingStyle:(MPSGraphPaddingStyle)style
                 dataLayout:(MPSGraphTensorNamedDataLayout)dataLayout
              weightsLayout:(MPSGraphTensorNamedDataLayout)weightsLayout {
  RequireSupported(style == MPSGraphPaddingStyleExplicit &&
                       dataLayout == MPSGraphTensorNamedDataLayoutNCHW &&
                       weightsLayout == MPSGraphTensorNamedDataLayoutOIHW,
                   "only explicit padding, NCHW and OIHW are emulated");
  const auto pair = [](int64_t y, int64_t x) { return std::array{y, x}; };
  id descriptor = [[self new] autorelease];
  StateOf<Described>(descriptor).convolution = {pair(strideInY, strideInX),
                                                pair(dilationInY, dilationInX),
                                                pair(top, left),
                                                pair(bottom, right),
                                                static_cast<int64_t>(groups)};
  return descriptor;
}
@end

@implementation MPSGraph (Products)
- (MPSGraphTensor*)
    convolution2DWithSourceTensor:(MPSGraphTensor*)source
                    weightsTensor:(MPSGraphTensor*)weights
                       descriptor:(MPSGraphConvolution2DOpDescriptor*)descriptor
                             name:(NSString*)name {
  return Add(self,
             Convolved(NodeIn(self, source),
                       NodeIn(self, weights),
                       StateOf<Described>(descriptor).convolution));
}

- (MPSGraphTensor*)
    convolution2DDataGradientWithIncomingGradientTensor:
        (MPSGraphTensor*)gradient
                                          weightsTensor:(MPSGraphTensor*)weights
                                            outputShape:(MPSShape*)shape
                           forwardConvolutionDescriptor:
                               (MPSGraphConvolution2DOpDescriptor*)descriptor
                                                   name:(NSString*)name {
  return Add(
      self,
      ConvolutionDataGradient(NodeIn(self, gradient),
                              NodeIn(self, weights),
                              ShapeFor(shape),
                              StateOf<Described>(descriptor).convolution));
}

- (MPSGraphTensor*)
    convolution2DWeightsGradientWithIncomingGradientTensor:
        (MPSGraphTensor*)gradient
                                              sourceTensor:
                                                  (MPSGraphTensor*)source
                                               outputShape:(MPSShape*)shape
                              forwardConvolutionDescriptor:
                                  (MPSGraphConvolution2DOpDescriptor*)descriptor
                                                      name:(NSString*)name {
  return Add(
      self,
      ConvolutionWeightsGradient(NodeIn(self, gradient),
                                 NodeIn(self, source),
                                 ShapeFor(shape),
                                 StateOf<Described>(descriptor).convolution));
}

- (MPSGraphTensor*)matrixMultiplicationWithPrimaryTensor:(MPSGraphTensor*)x
                                         secondaryTensor:(MPSGraphTensor*)y
                                                    name:(NSString*)name {
  return Add(self, MatrixProduct(NodeIn(self, x), NodeIn(self, y)));
}
@end
