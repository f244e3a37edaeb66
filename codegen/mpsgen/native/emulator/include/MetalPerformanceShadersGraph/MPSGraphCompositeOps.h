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
- (MPSGraphTensor*)meanOfTensor:(MPSGraphTensor*)x
                           axes:(NSArray<NSNumber*>*)axes
                           name:(NSString*)name;
- (MPSGraphTensor*)reductionSumWithTensor:(MPSGraphTensor*)x
                                     axes:(NSArray<NSNumber*>*)axes
                                     name:(NSString*)name;
- (MPSGraphTensor*)reductionProductWithTensor:(MPSGraphTensor*)x
                                         axes:(NSArray<NSNumber*>*)axes
                                         name:(NSString*)name;
- (MPSGraphTensor*)reductionMaximumWithTensor:(MPSGraphTensor*)x
                                         axes:(NSArray<NSNumber*>*)axes
                                         name:(NSString*)name;
- (MPSGraphTensor*)reductionMinimumWithTensor:(MPSGraphTensor*)x
                                         axes:(NSArray<NSNumber*>*)axes
                                         name:(NSString*)name;
- (MPSGraphTensor*)
    reductionMaximumPropagateNaNWithTensor:(MPSGraphTensor*)x
                                      axes:(NSArray<NSNumber*>*)axes
                                      name:(NSString*)name;
- (MPSGraphTensor*)
    reductionMinimumPropagateNaNWithTensor:(MPSGraphTensor*)x
                                      axes:(NSArray<NSNumber*>*)axes
                                      name:(NSString*)name;
@end
