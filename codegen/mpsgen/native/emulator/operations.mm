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

MPSGraphTensor* Add(MPSGraph* graph,
                    const char* name,
                    int macos,
                    std::initializer_list<MPSGraphTensor*> args) {
  RequireMacOS(macos, name);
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
  Require(static_cast<int64_t>([data length]) ==
              Count(value.shape) * BytesOf(value.type),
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

// clang-format off
#define UNARY(selector, operation, macos)                                \
  - (MPSGraphTensor*)selector:(MPSGraphTensor*)x name:(NSString*)name {  \
    return Add(self, operation, macos, {x});                             \
  }
#define BINARY(selector, operation, macos)                                           \
  - (MPSGraphTensor*)selector:(MPSGraphTensor*)x secondaryTensor:(MPSGraphTensor*)y  \
                         name:(NSString*)name {                                      \
    return Add(self, operation, macos, {x, y});                                      \
  }

UNARY(realPartOfTensor, "real", 140)
UNARY(imaginaryPartOfTensor, "imaginary", 140)
UNARY(identityWithTensor, "identity", 120)
UNARY(negativeWithTensor, "negative", 120)
UNARY(absoluteWithTensor, "absolute", 120)
UNARY(floorWithTensor, "floor", 120)
UNARY(ceilWithTensor, "ceil", 120)
UNARY(rintWithTensor, "rint", 120)
UNARY(roundWithTensor, "round", 120)
UNARY(truncateWithTensor, "truncate", 130)
UNARY(signWithTensor, "sign", 120)
UNARY(signbitWithTensor, "signbit", 120)
UNARY(reLUWithTensor, "reLU", 120)
UNARY(notWithTensor, "not", 120)
UNARY(isNaNWithTensor, "isNaN", 120)
UNARY(isInfiniteWithTensor, "isInfinite", 120)
UNARY(isFiniteWithTensor, "isFinite", 120)
UNARY(squareRootWithTensor, "squareRoot", 120)
UNARY(exponentWithTensor, "exponent", 120)
UNARY(logarithmWithTensor, "logarithm", 120)
UNARY(logarithmBase2WithTensor, "logarithmBase2", 120)
UNARY(logarithmBase10WithTensor, "logarithmBase10", 120)
UNARY(sinWithTensor, "sin", 120)
UNARY(cosWithTensor, "cos", 120)
UNARY(tanWithTensor, "tan", 120)
UNARY(asinWithTensor, "asin", 120)
UNARY(acosWithTensor, "acos", 120)
UNARY(atanWithTensor, "atan", 120)
UNARY(sinhWithTensor, "sinh", 120)
UNARY(coshWithTensor, "cosh", 120)
UNARY(tanhWithTensor, "tanh", 120)
UNARY(asinhWithTensor, "asinh", 120)
UNARY(acoshWithTensor, "acosh", 120)
UNARY(atanhWithTensor, "atanh", 120)
UNARY(erfWithTensor, "erf", 120)
UNARY(bitwiseNOTWithTensor, "bitwiseNOT", 130)
BINARY(additionWithPrimaryTensor, "addition", 120)
BINARY(subtractionWithPrimaryTensor, "subtraction", 120)
BINARY(multiplicationWithPrimaryTensor, "multiplication", 120)
BINARY(divisionWithPrimaryTensor, "division", 120)
BINARY(moduloWithPrimaryTensor, "modulo", 120)
BINARY(floorModuloWithPrimaryTensor, "floorModulo", 120)
BINARY(divisionNoNaNWithPrimaryTensor, "divisionNoNaN", 120)
BINARY(powerWithPrimaryTensor, "power", 120)
BINARY(atan2WithPrimaryTensor, "atan2", 120)
BINARY(maximumWithPrimaryTensor, "maximum", 120)
BINARY(minimumWithPrimaryTensor, "minimum", 120)
BINARY(maximumWithNaNPropagationWithPrimaryTensor, "maximumWithNaNPropagation", 120)
BINARY(minimumWithNaNPropagationWithPrimaryTensor, "minimumWithNaNPropagation", 120)
BINARY(lessThanWithPrimaryTensor, "lessThan", 120)
BINARY(lessThanOrEqualToWithPrimaryTensor, "lessThanOrEqualTo", 120)
BINARY(greaterThanWithPrimaryTensor, "greaterThan", 120)
BINARY(greaterThanOrEqualToWithPrimaryTensor, "greaterThanOrEqualTo", 120)
BINARY(equalWithPrimaryTensor, "equal", 120)
BINARY(notEqualWithPrimaryTensor, "notEqual", 120)
BINARY(logicalANDWithPrimaryTensor, "logicalAND", 120)
BINARY(logicalORWithPrimaryTensor, "logicalOR", 120)
BINARY(logicalXORWithPrimaryTensor, "logicalXOR", 120)
BINARY(bitwiseANDWithPrimaryTensor, "bitwiseAND", 130)
BINARY(bitwiseORWithPrimaryTensor, "bitwiseOR", 130)
BINARY(bitwiseXORWithPrimaryTensor, "bitwiseXOR", 130)
BINARY(bitwiseLeftShiftWithPrimaryTensor, "bitwiseLeftShift", 130)
BINARY(bitwiseRightShiftWithPrimaryTensor, "bitwiseRightShift", 130)
// clang-format on
@end
