// MPSGraph's reductions, scans and shape operations.

#include <algorithm>
#include <numeric>

#include "axes.h"
#include "graph.h"

using namespace emulator;

// As measured, nil means all the axes and an empty list none.
static NodeRef Along(NodeRef x, NSArray<NSNumber*>* axes, Reduction reduction) {
  Shape all(x->shape.size());
  std::iota(all.begin(), all.end(), 0);
  for (int64_t axis : axes ? ShapeFor(axes) : all)
    x = Reduced(x, axis, reduction);
  return x;
}

@implementation MPSGraph (Reductions)
// clang-format off
#define REDUCTION(kind)                                                                      \
  - (MPSGraphTensor*)reduction##kind##WithTensor:(MPSGraphTensor*)x axis:(NSInteger)axis     \
                                            name:(NSString*)name {                           \
    return Add(self, Reduced(NodeIn(self, x), axis, Reduction::k##kind));                    \
  }                                                                                          \
  - (MPSGraphTensor*)reduction##kind##WithTensor:(MPSGraphTensor*)x                          \
                                            axes:(NSArray<NSNumber*>*)axes                   \
                                            name:(NSString*)name {                           \
    return Add(self, Along(NodeIn(self, x), axes, Reduction::k##kind));                      \
  }
EMULATED_REDUCTIONS(REDUCTION)
// clang-format on

- (MPSGraphTensor*)meanOfTensor:(MPSGraphTensor*)x
                           axes:(NSArray<NSNumber*>*)axes
                           name:(NSString*)name {
  const NodeRef terms = NodeIn(self, x);
  const NodeRef total = Along(terms, axes, Reduction::kSum);
  RequireSupported(terms->type == Type::kFloat && Count(terms->shape) > 0,
                   "a mean of integers, or of open sizes, is not emulated");
  return Add(self,
             Apply("division",
                   {total, Float(Count(terms->shape) / Count(total->shape))}));
}

- (MPSGraphTensor*)cumulativeSumWithTensor:(MPSGraphTensor*)x
                                      axis:(NSInteger)axis
                                 exclusive:(BOOL)exclusive
                                   reverse:(BOOL)reverse
                                      name:(NSString*)name {
  RequireMacOS(130, "cumulativeSum");
  return Add(
      self,
      Cumulative(Reduction::kSum, NodeIn(self, x), axis, exclusive, reverse));
}

- (MPSGraphTensor*)cumulativeProductWithTensor:(MPSGraphTensor*)x
                                          axis:(NSInteger)axis
                                     exclusive:(BOOL)exclusive
                                       reverse:(BOOL)reverse
                                          name:(NSString*)name {
  RequireMacOS(130, "cumulativeProduct");
  return Add(
      self,
      Cumulative(
          Reduction::kProduct, NodeIn(self, x), axis, exclusive, reverse));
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

- (MPSGraphTensor*)gatherWithUpdatesTensor:(MPSGraphTensor*)x
                             indicesTensor:(MPSGraphTensor*)indices
                                      axis:(NSUInteger)axis
                           batchDimensions:(NSUInteger)batchDimensions
                                      name:(NSString*)name {
  RequireSupported(batchDimensions == 0, "batch dimensions are not emulated");
  return Add(self, Gathered(NodeIn(self, x), NodeIn(self, indices), axis));
}

// The gradients of slice, tile and pad. Each was reported to go wrong, and the
// emulator only says which uses do.
- (MPSGraphTensor*)sliceGradientTensor:(MPSGraphTensor*)gradient
                      fwdInShapeTensor:(MPSGraphTensor*)shape
                                starts:(NSArray<NSNumber*>*)starts
                                  ends:(NSArray<NSNumber*>*)ends
                               strides:(NSArray<NSNumber*>*)strides
                                  name:(NSString*)name {
  Require(std::ranges::max(ShapeFor(strides)) <= 1,
          "a slice's gradient with a stride above 1 aborts");
  RefuseUnsupported("a slice's gradient is not emulated");
}

- (MPSGraphTensor*)
    tileGradientWithIncomingGradientTensor:(MPSGraphTensor*)gradient
                              sourceTensor:(MPSGraphTensor*)source
                            withMultiplier:(MPSShape*)counts
                                      name:(NSString*)name {
  Refuse("a tile's gradient reads past its buffer");
}

- (MPSGraphTensor*)
    padGradientWithIncomingGradientTensor:(MPSGraphTensor*)gradient
                             sourceTensor:(MPSGraphTensor*)source
                              paddingMode:(MPSGraphPaddingMode)mode
                              leftPadding:(MPSShape*)before
                             rightPadding:(MPSShape*)after
                                     name:(NSString*)name {
  const Shape& shape = NodeIn(self, source)->shape;
  Require(shape.size() < 3 || shape[shape.size() - 3] < 65536,
          "a padding's gradient is all zeros once the third-last axis reaches "
          "65,536");
  RefuseUnsupported("a padding's gradient is not emulated");
}
@end
