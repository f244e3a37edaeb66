// The gather that the emulator has.

#pragma once

@interface MPSGraph (Gather)
- (MPSGraphTensor*)gatherWithUpdatesTensor:(MPSGraphTensor*)x
                             indicesTensor:(MPSGraphTensor*)indices
                                      axis:(NSUInteger)axis
                           batchDimensions:(NSUInteger)batchDimensions
                                      name:(NSString*)name;
@end
