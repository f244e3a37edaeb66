// The shape operations and the gather that the emulator has.

#pragma once

enum MPSGraphPaddingMode : NSInteger {
  MPSGraphPaddingModeConstant = 0,
  MPSGraphPaddingModeReflect = 1,
};

@interface MPSGraph (Shapes)
- (MPSGraphTensor*)reshapeTensor:(MPSGraphTensor*)x
                       withShape:(MPSShape*)shape
                            name:(NSString*)name;
- (MPSGraphTensor*)transposeTensor:(MPSGraphTensor*)x
                         dimension:(NSUInteger)first
                     withDimension:(NSUInteger)second
                              name:(NSString*)name;
- (MPSGraphTensor*)broadcastTensor:(MPSGraphTensor*)x
                           toShape:(MPSShape*)shape
                              name:(NSString*)name API_AVAILABLE(macos(12.0));
- (MPSGraphTensor*)gatherWithUpdatesTensor:(MPSGraphTensor*)x
                             indicesTensor:(MPSGraphTensor*)indices
                                      axis:(NSUInteger)axis
                           batchDimensions:(NSUInteger)batchDimensions
                                      name:(NSString*)name;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
- (MPSGraphTensor*)coordinateAlongAxis:(NSInteger)axis
                             withShape:(MPSShape*)shape
                                  name:(NSString*)name
    API_AVAILABLE(macos(12.3));
#endif
- (MPSGraphTensor*)sliceGradientTensor:(MPSGraphTensor*)gradient
                      fwdInShapeTensor:(MPSGraphTensor*)shape
                                starts:(NSArray<NSNumber*>*)starts
                                  ends:(NSArray<NSNumber*>*)ends
                               strides:(NSArray<NSNumber*>*)strides
                                  name:(NSString*)name;
- (MPSGraphTensor*)
    tileGradientWithIncomingGradientTensor:(MPSGraphTensor*)gradient
                              sourceTensor:(MPSGraphTensor*)source
                            withMultiplier:(MPSShape*)counts
                                      name:(NSString*)name;
- (MPSGraphTensor*)
    padGradientWithIncomingGradientTensor:(MPSGraphTensor*)gradient
                             sourceTensor:(MPSGraphTensor*)source
                              paddingMode:(MPSGraphPaddingMode)mode
                              leftPadding:(MPSShape*)before
                             rightPadding:(MPSShape*)after
                                     name:(NSString*)name;
@end
