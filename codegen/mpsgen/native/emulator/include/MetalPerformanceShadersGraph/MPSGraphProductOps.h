// The matrix product and the convolutions that the emulator has.

#pragma once

enum MPSGraphPaddingStyle : NSUInteger {
  MPSGraphPaddingStyleExplicit = 0,
};

enum MPSGraphTensorNamedDataLayout : NSUInteger {
  MPSGraphTensorNamedDataLayoutNCHW = 0,
  MPSGraphTensorNamedDataLayoutOIHW = 2,
};

@interface MPSGraphConvolution2DOpDescriptor : EmulatedObject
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
              weightsLayout:(MPSGraphTensorNamedDataLayout)weightsLayout;
@end

@interface MPSGraph (Products)
- (MPSGraphTensor*)matrixMultiplicationWithPrimaryTensor:(MPSGraphTensor*)x
                                         secondaryTensor:(MPSGraphTensor*)y
                                                    name:(NSString*)name;
- (MPSGraphTensor*)
    convolution2DWithSourceTensor:(MPSGraphTensor*)source
                    weightsTensor:(MPSGraphTensor*)weights
                       descriptor:(MPSGraphConvolution2DOpDescriptor*)descriptor
                             name:(NSString*)name;
- (MPSGraphTensor*)
    convolution2DDataGradientWithIncomingGradientTensor:
        (MPSGraphTensor*)gradient
                                          weightsTensor:(MPSGraphTensor*)weights
                                            outputShape:(MPSShape*)shape
                           forwardConvolutionDescriptor:
                               (MPSGraphConvolution2DOpDescriptor*)descriptor
                                                   name:(NSString*)name;
- (MPSGraphTensor*)
    convolution2DWeightsGradientWithIncomingGradientTensor:
        (MPSGraphTensor*)gradient
                                              sourceTensor:
                                                  (MPSGraphTensor*)source
                                               outputShape:(MPSShape*)shape
                              forwardConvolutionDescriptor:
                                  (MPSGraphConvolution2DOpDescriptor*)descriptor
                                                      name:(NSString*)name;
@end
