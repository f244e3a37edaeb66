// MPSGraph's methods that the emulator makes of its other nodes. Apple does not
// say how its own compute, so these follow the definitions that it gives.

#include "axes.h"
#include "graph.h"

using namespace emulator;

namespace {

// In float32, with one rounding to the tensor's own type.
MPSGraphTensor* InFloat(MPSGraph* graph,
                        MPSGraphTensor* tensor,
                        const std::function<NodeRef(const NodeRef&)>& build) {
  const NodeRef x = NodeIn(graph, tensor);
  RequireSupported(x->type >= Type::kHalf && x->type <= Type::kFloat,
                   "this operation is only known to work on floats");
  return Add(
      graph,
      Converted(build(Converted(x, Type::kFloat, false)), x->type, false));
}

NodeRef Reciprocal(const NodeRef& x) {
  return Apply("division", {Float(1), x});
}

}  // namespace

@implementation MPSGraph (Composites)
- (MPSGraphTensor*)constantWithScalar:(double)scalar
                                shape:(MPSShape*)shape
                             dataType:(MPSDataType)type {
  return Add(
      self, Constant(Expanded(Scalar(scalar, TypeFor(type)), ShapeFor(shape))));
}

- (MPSGraphTensor*)squareWithTensor:(MPSGraphTensor*)x name:(NSString*)name {
  return [self multiplicationWithPrimaryTensor:x secondaryTensor:x name:name];
}

- (MPSGraphTensor*)reciprocalWithTensor:(MPSGraphTensor*)x
                                   name:(NSString*)name {
  return InFloat(self, x, Reciprocal);
}

- (MPSGraphTensor*)reverseSquareRootWithTensor:(MPSGraphTensor*)x
                                          name:(NSString*)name {
  return InFloat(self, x, [](const NodeRef& wide) {
    return Reciprocal(Apply("squareRoot", {wide}));
  });
}

- (MPSGraphTensor*)sigmoidWithTensor:(MPSGraphTensor*)x name:(NSString*)name {
  return InFloat(self, x, [](const NodeRef& wide) {
    const NodeRef decay = Apply("exponent", {Apply("negative", {wide})});
    return Reciprocal(Apply("addition", {Float(1), decay}));
  });
}

- (MPSGraphTensor*)leakyReLUWithTensor:(MPSGraphTensor*)x
                                 alpha:(double)alpha
                                  name:(NSString*)name {
  return InFloat(self, x, [alpha](const NodeRef& wide) {
    return Apply("maximum",
                 {wide, Apply("multiplication", {Float(alpha), wide})});
  });
}

- (MPSGraphTensor*)softMaxWithTensor:(MPSGraphTensor*)x
                                axis:(NSInteger)axis
                                name:(NSString*)name {
  return InFloat(self, x, [axis](const NodeRef& wide) {
    const NodeRef largest = Reduced(wide, axis, Reduction::kMaximum);
    const NodeRef weights =
        Apply("exponent", {Apply("subtraction", {wide, largest})});
    return Apply("division",
                 {weights, Reduced(weights, axis, Reduction::kSum)});
  });
}
@end
