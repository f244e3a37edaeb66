// Operations that the emulator makes of its other ones.

#pragma once

@interface MPSGraph (Composites)
- (MPSGraphTensor*)constantWithScalar:(double)scalar
                                shape:(MPSShape*)shape
                             dataType:(MPSDataType)type;
- (MPSGraphTensor*)squareWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)reciprocalWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)reverseSquareRootWithTensor:(MPSGraphTensor*)x
                                          name:(NSString*)name;
- (MPSGraphTensor*)sigmoidWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)leakyReLUWithTensor:(MPSGraphTensor*)x
                                 alpha:(double)alpha
                                  name:(NSString*)name
    API_AVAILABLE(macos(12.0));
- (MPSGraphTensor*)softMaxWithTensor:(MPSGraphTensor*)x
                                axis:(NSInteger)axis
                                name:(NSString*)name;
@end
