// The reductions and scans that the emulator has.

#pragma once

@interface MPSGraph (Reductions)
- (MPSGraphTensor*)reductionSumWithTensor:(MPSGraphTensor*)x
                                     axis:(NSInteger)axis
                                     name:(NSString*)name;
- (MPSGraphTensor*)reductionProductWithTensor:(MPSGraphTensor*)x
                                         axis:(NSInteger)axis
                                         name:(NSString*)name;
- (MPSGraphTensor*)reductionMaximumWithTensor:(MPSGraphTensor*)x
                                         axis:(NSInteger)axis
                                         name:(NSString*)name;
- (MPSGraphTensor*)reductionMinimumWithTensor:(MPSGraphTensor*)x
                                         axis:(NSInteger)axis
                                         name:(NSString*)name;
- (MPSGraphTensor*)reductionMaximumPropagateNaNWithTensor:(MPSGraphTensor*)x
                                                     axis:(NSInteger)axis
                                                     name:(NSString*)name;
- (MPSGraphTensor*)reductionMinimumPropagateNaNWithTensor:(MPSGraphTensor*)x
                                                     axis:(NSInteger)axis
                                                     name:(NSString*)name;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
- (MPSGraphTensor*)cumulativeSumWithTensor:(MPSGraphTensor*)x
                                      axis:(NSInteger)axis
                                 exclusive:(BOOL)exclusive
                                   reverse:(BOOL)reverse
                                      name:(NSString*)name
    API_AVAILABLE(macos(13.0));
#endif
@end
