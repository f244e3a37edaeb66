// The elementwise graph operations that the emulator has.

#pragma once

// Most of them have one of two signatures. Those are listed once, by their
// first macOS, both to be declared here and to be defined in operations.mm.
// clang-format off
#define EMULATED_UNARY(selector) \
  - (MPSGraphTensor*)selector:(MPSGraphTensor*)x name:(NSString*)name
#define EMULATED_BINARY(selector) \
  - (MPSGraphTensor*)selector:(MPSGraphTensor*)x secondaryTensor:(MPSGraphTensor*)y name:(NSString*)name
#define EMULATED_DECLARE_UNARY(selector, since) EMULATED_UNARY(selector) since;
#define EMULATED_DECLARE_BINARY(selector, since) EMULATED_BINARY(selector) since;
#define EMULATED_DECLARE(list, since) list(EMULATED_DECLARE_UNARY, EMULATED_DECLARE_BINARY, since)

#define EMULATED_ELEMENTWISE(UNARY, BINARY, since)     \
  UNARY(identityWithTensor, since)                     \
  UNARY(negativeWithTensor, since)                     \
  UNARY(absoluteWithTensor, since)                     \
  UNARY(floorWithTensor, since)                        \
  UNARY(ceilWithTensor, since)                         \
  UNARY(rintWithTensor, since)                         \
  UNARY(roundWithTensor, since)                        \
  UNARY(signWithTensor, since)                         \
  UNARY(signbitWithTensor, since)                      \
  UNARY(reLUWithTensor, since)                         \
  UNARY(notWithTensor, since)                          \
  UNARY(isNaNWithTensor, since)                        \
  UNARY(isInfiniteWithTensor, since)                   \
  UNARY(isFiniteWithTensor, since)                     \
  UNARY(squareRootWithTensor, since)                   \
  UNARY(exponentWithTensor, since)                     \
  UNARY(logarithmWithTensor, since)                    \
  UNARY(logarithmBase2WithTensor, since)               \
  UNARY(logarithmBase10WithTensor, since)              \
  UNARY(sinWithTensor, since)                          \
  UNARY(cosWithTensor, since)                          \
  UNARY(tanWithTensor, since)                          \
  UNARY(asinWithTensor, since)                         \
  UNARY(acosWithTensor, since)                         \
  UNARY(atanWithTensor, since)                         \
  UNARY(sinhWithTensor, since)                         \
  UNARY(coshWithTensor, since)                         \
  UNARY(tanhWithTensor, since)                         \
  UNARY(asinhWithTensor, since)                        \
  UNARY(acoshWithTensor, since)                        \
  UNARY(atanhWithTensor, since)                        \
  UNARY(erfWithTensor, since)                          \
  BINARY(additionWithPrimaryTensor, since)             \
  BINARY(subtractionWithPrimaryTensor, since)          \
  BINARY(multiplicationWithPrimaryTensor, since)       \
  BINARY(divisionWithPrimaryTensor, since)             \
  BINARY(moduloWithPrimaryTensor, since)               \
  BINARY(floorModuloWithPrimaryTensor, since)          \
  BINARY(divisionNoNaNWithPrimaryTensor, since)        \
  BINARY(powerWithPrimaryTensor, since)                \
  BINARY(atan2WithPrimaryTensor, since)                \
  BINARY(maximumWithPrimaryTensor, since)              \
  BINARY(minimumWithPrimaryTensor, since)              \
  BINARY(lessThanWithPrimaryTensor, since)             \
  BINARY(lessThanOrEqualToWithPrimaryTensor, since)    \
  BINARY(greaterThanWithPrimaryTensor, since)          \
  BINARY(greaterThanOrEqualToWithPrimaryTensor, since) \
  BINARY(equalWithPrimaryTensor, since)                \
  BINARY(notEqualWithPrimaryTensor, since)             \
  BINARY(logicalANDWithPrimaryTensor, since)           \
  BINARY(logicalORWithPrimaryTensor, since)            \
  BINARY(logicalXORWithPrimaryTensor, since)

#define EMULATED_ELEMENTWISE_12(UNARY, BINARY, since)       \
  BINARY(maximumWithNaNPropagationWithPrimaryTensor, since) \
  BINARY(minimumWithNaNPropagationWithPrimaryTensor, since)

#define EMULATED_ELEMENTWISE_13(UNARY, BINARY, since) \
  UNARY(truncateWithTensor, since)                    \
  UNARY(bitwiseNOTWithTensor, since)                  \
  BINARY(bitwiseANDWithPrimaryTensor, since)          \
  BINARY(bitwiseORWithPrimaryTensor, since)           \
  BINARY(bitwiseXORWithPrimaryTensor, since)          \
  BINARY(bitwiseLeftShiftWithPrimaryTensor, since)    \
  BINARY(bitwiseRightShiftWithPrimaryTensor, since)
// clang-format on

@interface MPSGraph (Operations)
- (MPSGraphTensor*)placeholderWithShape:(MPSShape*)shape
                               dataType:(MPSDataType)type
                                   name:(NSString*)name;
- (MPSGraphTensor*)constantWithScalar:(double)scalar dataType:(MPSDataType)type;
- (MPSGraphTensor*)constantWithData:(NSData*)data
                              shape:(MPSShape*)shape
                           dataType:(MPSDataType)type;
- (MPSGraphTensor*)castTensor:(MPSGraphTensor*)x
                       toType:(MPSDataType)type
                         name:(NSString*)name API_AVAILABLE(macos(12.0));
- (MPSGraphTensor*)selectWithPredicateTensor:(MPSGraphTensor*)predicate
                         truePredicateTensor:(MPSGraphTensor*)x
                        falsePredicateTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name;
- (MPSGraphTensor*)clampWithTensor:(MPSGraphTensor*)x
                    minValueTensor:(MPSGraphTensor*)low
                    maxValueTensor:(MPSGraphTensor*)high
                              name:(NSString*)name;
EMULATED_DECLARE(EMULATED_ELEMENTWISE, )
EMULATED_DECLARE(EMULATED_ELEMENTWISE_12, API_AVAILABLE(macos(12.0)))
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
EMULATED_DECLARE(EMULATED_ELEMENTWISE_13, API_AVAILABLE(macos(13.0)))
#endif
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130200
- (MPSGraphTensor*)reinterpretCastTensor:(MPSGraphTensor*)x
                                  toType:(MPSDataType)type
                                    name:(NSString*)name
    API_AVAILABLE(macos(13.2));
#endif
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
- (MPSGraphTensor*)complexTensorWithRealTensor:(MPSGraphTensor*)x
                               imaginaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name
    API_AVAILABLE(macos(14.0));
- (MPSGraphTensor*)realPartOfTensor:(MPSGraphTensor*)x
                               name:(NSString*)name API_AVAILABLE(macos(14.0));
- (MPSGraphTensor*)imaginaryPartOfTensor:(MPSGraphTensor*)x
                                    name:(NSString*)name
    API_AVAILABLE(macos(14.0));
#endif
@end
