// MPSGraph's methods that add an elementwise node, and the tensors that they
// return.

#include <algorithm>
#include <cstring>

#include "graph.h"

using namespace emulator;

namespace {

// In the order of Type.
constexpr MPSDataType kDataTypes[] = {MPSDataTypeBool,
                                      MPSDataTypeUInt8,
                                      MPSDataTypeInt8,
                                      MPSDataTypeInt16,
                                      MPSDataTypeInt32,
                                      MPSDataTypeInt64,
                                      MPSDataTypeFloat16,
                                      MPSDataTypeBFloat16,
                                      MPSDataTypeFloat32,
                                      MPSDataTypeComplexFloat32};

// For example "addition", from "additionWithPrimaryTensor".
std::string OperationOf(const std::string& selector) {
  return selector.substr(0, selector.rfind("With"));
}

MPSGraphTensor* Add(MPSGraph* graph,
                    const std::string& name,
                    int macos,
                    std::initializer_list<MPSGraphTensor*> args) {
  RequireMacOS(macos, name.c_str());
  std::vector<NodeRef> nodes;
  for (MPSGraphTensor* arg : args) nodes.push_back(NodeIn(graph, arg));
  return emulator::Add(graph, Apply(name, nodes));
}

}  // namespace

Type emulator::TypeFor(MPSDataType type) {
  if (type == MPSDataTypeBFloat16) RequireMacOS(140, "MPSDataTypeBFloat16");
  if (type == MPSDataTypeComplexFloat32)
    RequireMacOS(131, "MPSDataTypeComplexFloat32");
  const auto* found =
      std::find(std::begin(kDataTypes), std::end(kDataTypes), type);
  RequireSupported(found != std::end(kDataTypes),
                   "this data type is not emulated");
  return static_cast<Type>(found - kDataTypes);
}

Shape emulator::ShapeFor(MPSShape* shape) {
  RequireSupported(shape != nil, "unranked tensors are not emulated");
  Shape sizes;
  for (NSUInteger d = 0; d < [shape count]; ++d)
    sizes.push_back([[shape objectAtIndex:d] longLongValue]);
  return sizes;
}

@implementation MPSGraphTensor
- (MPSShape*)shape {
  NSMutableArray* shape = [NSMutableArray array];
  for (int64_t size : StateOf<Tensor>(self).node->shape)
    [shape addObject:[NSNumber numberWithLongLong:size]];
  return shape;
}

- (MPSDataType)dataType {
  return kDataTypes[static_cast<int>(StateOf<Tensor>(self).node->type)];
}

- (id)copyWithZone:(NSZone*)zone {
  return [self retain];
}
@end

@implementation MPSGraph (Operations)
- (MPSGraphTensor*)placeholderWithShape:(MPSShape*)shape
                               dataType:(MPSDataType)type
                                   name:(NSString*)name {
  return Add(self, Placeholder(ShapeFor(shape), TypeFor(type)));
}

- (MPSGraphTensor*)constantWithScalar:(double)scalar
                             dataType:(MPSDataType)type {
  return Add(self, Constant(Scalar(scalar, TypeFor(type))));
}

- (MPSGraphTensor*)constantWithData:(NSData*)data
                              shape:(MPSShape*)shape
                           dataType:(MPSDataType)type {
  const Value value = Value::Fresh(ShapeFor(shape), TypeFor(type));
  Require(static_cast<int64_t>([data length]) == value.size(),
          "a constant's data does not fit its shape");
  std::memcpy(value.bytes.get(), [data bytes], [data length]);
  return Add(self, Constant(value));
}

- (MPSGraphTensor*)castTensor:(MPSGraphTensor*)x
                       toType:(MPSDataType)type
                         name:(NSString*)name {
  return Add(self, Converted(NodeIn(self, x), TypeFor(type), false));
}

- (MPSGraphTensor*)reinterpretCastTensor:(MPSGraphTensor*)x
                                  toType:(MPSDataType)type
                                    name:(NSString*)name {
  RequireMacOS(132, "reinterpretCastTensor");
  return Add(self, Converted(NodeIn(self, x), TypeFor(type), true));
}

- (MPSGraphTensor*)selectWithPredicateTensor:(MPSGraphTensor*)predicate
                         truePredicateTensor:(MPSGraphTensor*)x
                        falsePredicateTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name {
  return Add(self, "select", 120, {predicate, x, y});
}

- (MPSGraphTensor*)clampWithTensor:(MPSGraphTensor*)x
                    minValueTensor:(MPSGraphTensor*)low
                    maxValueTensor:(MPSGraphTensor*)high
                              name:(NSString*)name {
  return Add(self, "clamp", 120, {x, low, high});
}

- (MPSGraphTensor*)complexTensorWithRealTensor:(MPSGraphTensor*)x
                               imaginaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name {
  return Add(self, "complex", 140, {x, y});
}

- (MPSGraphTensor*)realPartOfTensor:(MPSGraphTensor*)x name:(NSString*)name {
  return Add(self, "real", 140, {x});
}

- (MPSGraphTensor*)imaginaryPartOfTensor:(MPSGraphTensor*)x
                                    name:(NSString*)name {
  return Add(self, "imaginary", 140, {x});
}

// clang-format off
#define DEFINE_UNARY(selector, macos) \
  EMULATED_UNARY(selector) { return Add(self, OperationOf(#selector), macos, {x}); }
#define DEFINE_BINARY(selector, macos) \
  EMULATED_BINARY(selector) { return Add(self, OperationOf(#selector), macos, {x, y}); }
EMULATED_ELEMENTWISE(DEFINE_UNARY, DEFINE_BINARY, 120)
EMULATED_ELEMENTWISE_12(DEFINE_UNARY, DEFINE_BINARY, 120)
EMULATED_ELEMENTWISE_13(DEFINE_UNARY, DEFINE_BINARY, 130)
// clang-format on
@end
