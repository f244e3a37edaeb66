// The gradients of slice, tile and pad. Each was reported to go wrong, and the
// emulator only says which uses do.

#include <algorithm>

#include "graph.h"

using namespace emulator;

@implementation MPSGraph (ShapeGradients)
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
