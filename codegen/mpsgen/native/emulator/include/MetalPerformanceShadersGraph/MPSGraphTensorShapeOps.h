// The shape operations that the emulator has.

#pragma once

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
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
- (MPSGraphTensor*)coordinateAlongAxis:(NSInteger)axis
                             withShape:(MPSShape*)shape
                                  name:(NSString*)name
    API_AVAILABLE(macos(12.3));
#endif
@end
