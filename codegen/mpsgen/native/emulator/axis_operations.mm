// MPSGraph's reductions, scans and shape operations.

#include "axes.h"
#include "graph.h"

using namespace emulator;

@implementation MPSGraph (Reductions)
// clang-format off
#define REDUCTION(kind)                                                                      \
  - (MPSGraphTensor*)reduction##kind##WithTensor:(MPSGraphTensor*)x axis:(NSInteger)axis     \
                                            name:(NSString*)name {                           \
    return Add(self, Reduced(NodeIn(self, x), axis, Reduction::k##kind));                    \
  }
REDUCTION(Sum)
REDUCTION(Product)
REDUCTION(Maximum)
REDUCTION(Minimum)
REDUCTION(MaximumPropagateNaN)
REDUCTION(MinimumPropagateNaN)
// clang-format on

- (MPSGraphTensor*)cumulativeSumWithTensor:(MPSGraphTensor*)x
                                      axis:(NSInteger)axis
                                 exclusive:(BOOL)exclusive
                                   reverse:(BOOL)reverse
                                      name:(NSString*)name {
  RequireMacOS(130, "cumulativeSum");
  return Add(self, RunningSum(NodeIn(self, x), axis, exclusive, reverse));
}
@end

@implementation MPSGraph (Shapes)
- (MPSGraphTensor*)reshapeTensor:(MPSGraphTensor*)x
                       withShape:(MPSShape*)shape
                            name:(NSString*)name {
  return Add(self, Reshaped(NodeIn(self, x), ShapeFor(shape)));
}

- (MPSGraphTensor*)transposeTensor:(MPSGraphTensor*)x
                         dimension:(NSUInteger)first
                     withDimension:(NSUInteger)second
                              name:(NSString*)name {
  return Add(self, Transposed(NodeIn(self, x), first, second));
}

- (MPSGraphTensor*)broadcastTensor:(MPSGraphTensor*)x
                           toShape:(MPSShape*)shape
                              name:(NSString*)name {
  return Add(self, BroadcastTo(NodeIn(self, x), ShapeFor(shape)));
}

- (MPSGraphTensor*)coordinateAlongAxis:(NSInteger)axis
                             withShape:(MPSShape*)shape
                                  name:(NSString*)name {
  RequireMacOS(123, "coordinateAlongAxis");
  return Add(self, Coordinates(axis, ShapeFor(shape)));
}
@end

@implementation MPSGraph (Gather)
- (MPSGraphTensor*)gatherWithUpdatesTensor:(MPSGraphTensor*)x
                             indicesTensor:(MPSGraphTensor*)indices
                                      axis:(NSUInteger)axis
                           batchDimensions:(NSUInteger)batchDimensions
                                      name:(NSString*)name {
  RequireSupported(batchDimensions == 0, "batch dimensions are not emulated");
  return Add(self, Gathered(NodeIn(self, x), NodeIn(self, indices), axis));
}
@end
