// The reductions and scans that the emulator has.

#pragma once

// clang-format off
#define EMULATED_REDUCTIONS(X) \
  X(Sum) X(Product) X(Maximum) X(Minimum) X(MaximumPropagateNaN) X(MinimumPropagateNaN)
#define EMULATED_DECLARE_REDUCTION(kind)                                                  \
  - (MPSGraphTensor*)reduction##kind##WithTensor:(MPSGraphTensor*)x axis:(NSInteger)axis  \
                                            name:(NSString*)name;                         \
  - (MPSGraphTensor*)reduction##kind##WithTensor:(MPSGraphTensor*)x                       \
                                            axes:(NSArray<NSNumber*>*)axes name:(NSString*)name;
// clang-format on

@interface MPSGraph (Reductions)
EMULATED_REDUCTIONS(EMULATED_DECLARE_REDUCTION)
- (MPSGraphTensor*)meanOfTensor:(MPSGraphTensor*)x
                           axes:(NSArray<NSNumber*>*)axes
                           name:(NSString*)name;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
- (MPSGraphTensor*)cumulativeSumWithTensor:(MPSGraphTensor*)x
                                      axis:(NSInteger)axis
                                 exclusive:(BOOL)exclusive
                                   reverse:(BOOL)reverse
                                      name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)cumulativeProductWithTensor:(MPSGraphTensor*)x
                                          axis:(NSInteger)axis
                                     exclusive:(BOOL)exclusive
                                       reverse:(BOOL)reverse
                                          name:(NSString*)name
    API_AVAILABLE(macos(13.0));
#endif
@end
