// The elementwise graph operations that the emulator has.

#pragma once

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
- (MPSGraphTensor*)identityWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)negativeWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)absoluteWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)floorWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)ceilWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)rintWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)roundWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)signWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)signbitWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)reLUWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)notWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)isNaNWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)isInfiniteWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)isFiniteWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)squareRootWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)exponentWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)logarithmWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)logarithmBase2WithTensor:(MPSGraphTensor*)x
                                       name:(NSString*)name;
- (MPSGraphTensor*)logarithmBase10WithTensor:(MPSGraphTensor*)x
                                        name:(NSString*)name;
- (MPSGraphTensor*)sinWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)cosWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)tanWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)asinWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)acosWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)atanWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)sinhWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)coshWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)tanhWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)asinhWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)acoshWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)atanhWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)erfWithTensor:(MPSGraphTensor*)x name:(NSString*)name;
- (MPSGraphTensor*)additionWithPrimaryTensor:(MPSGraphTensor*)x
                             secondaryTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name;
- (MPSGraphTensor*)subtractionWithPrimaryTensor:(MPSGraphTensor*)x
                                secondaryTensor:(MPSGraphTensor*)y
                                           name:(NSString*)name;
- (MPSGraphTensor*)multiplicationWithPrimaryTensor:(MPSGraphTensor*)x
                                   secondaryTensor:(MPSGraphTensor*)y
                                              name:(NSString*)name;
- (MPSGraphTensor*)divisionWithPrimaryTensor:(MPSGraphTensor*)x
                             secondaryTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name;
- (MPSGraphTensor*)moduloWithPrimaryTensor:(MPSGraphTensor*)x
                           secondaryTensor:(MPSGraphTensor*)y
                                      name:(NSString*)name;
- (MPSGraphTensor*)floorModuloWithPrimaryTensor:(MPSGraphTensor*)x
                                secondaryTensor:(MPSGraphTensor*)y
                                           name:(NSString*)name;
- (MPSGraphTensor*)divisionNoNaNWithPrimaryTensor:(MPSGraphTensor*)x
                                  secondaryTensor:(MPSGraphTensor*)y
                                             name:(NSString*)name;
- (MPSGraphTensor*)powerWithPrimaryTensor:(MPSGraphTensor*)x
                          secondaryTensor:(MPSGraphTensor*)y
                                     name:(NSString*)name;
- (MPSGraphTensor*)atan2WithPrimaryTensor:(MPSGraphTensor*)x
                          secondaryTensor:(MPSGraphTensor*)y
                                     name:(NSString*)name;
- (MPSGraphTensor*)maximumWithPrimaryTensor:(MPSGraphTensor*)x
                            secondaryTensor:(MPSGraphTensor*)y
                                       name:(NSString*)name;
- (MPSGraphTensor*)minimumWithPrimaryTensor:(MPSGraphTensor*)x
                            secondaryTensor:(MPSGraphTensor*)y
                                       name:(NSString*)name;
- (MPSGraphTensor*)maximumWithNaNPropagationWithPrimaryTensor:(MPSGraphTensor*)x
                                              secondaryTensor:(MPSGraphTensor*)y
                                                         name:(NSString*)name
    API_AVAILABLE(macos(12.0));
- (MPSGraphTensor*)minimumWithNaNPropagationWithPrimaryTensor:(MPSGraphTensor*)x
                                              secondaryTensor:(MPSGraphTensor*)y
                                                         name:(NSString*)name
    API_AVAILABLE(macos(12.0));
- (MPSGraphTensor*)lessThanWithPrimaryTensor:(MPSGraphTensor*)x
                             secondaryTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name;
- (MPSGraphTensor*)lessThanOrEqualToWithPrimaryTensor:(MPSGraphTensor*)x
                                      secondaryTensor:(MPSGraphTensor*)y
                                                 name:(NSString*)name;
- (MPSGraphTensor*)greaterThanWithPrimaryTensor:(MPSGraphTensor*)x
                                secondaryTensor:(MPSGraphTensor*)y
                                           name:(NSString*)name;
- (MPSGraphTensor*)greaterThanOrEqualToWithPrimaryTensor:(MPSGraphTensor*)x
                                         secondaryTensor:(MPSGraphTensor*)y
                                                    name:(NSString*)name;
- (MPSGraphTensor*)equalWithPrimaryTensor:(MPSGraphTensor*)x
                          secondaryTensor:(MPSGraphTensor*)y
                                     name:(NSString*)name;
- (MPSGraphTensor*)notEqualWithPrimaryTensor:(MPSGraphTensor*)x
                             secondaryTensor:(MPSGraphTensor*)y
                                        name:(NSString*)name;
- (MPSGraphTensor*)logicalANDWithPrimaryTensor:(MPSGraphTensor*)x
                               secondaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name;
- (MPSGraphTensor*)logicalORWithPrimaryTensor:(MPSGraphTensor*)x
                              secondaryTensor:(MPSGraphTensor*)y
                                         name:(NSString*)name;
- (MPSGraphTensor*)logicalXORWithPrimaryTensor:(MPSGraphTensor*)x
                               secondaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
- (MPSGraphTensor*)truncateWithTensor:(MPSGraphTensor*)x
                                 name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseNOTWithTensor:(MPSGraphTensor*)x
                                   name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseANDWithPrimaryTensor:(MPSGraphTensor*)x
                               secondaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseORWithPrimaryTensor:(MPSGraphTensor*)x
                              secondaryTensor:(MPSGraphTensor*)y
                                         name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseXORWithPrimaryTensor:(MPSGraphTensor*)x
                               secondaryTensor:(MPSGraphTensor*)y
                                          name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseLeftShiftWithPrimaryTensor:(MPSGraphTensor*)x
                                     secondaryTensor:(MPSGraphTensor*)y
                                                name:(NSString*)name
    API_AVAILABLE(macos(13.0));
- (MPSGraphTensor*)bitwiseRightShiftWithPrimaryTensor:(MPSGraphTensor*)x
                                      secondaryTensor:(MPSGraphTensor*)y
                                                 name:(NSString*)name
    API_AVAILABLE(macos(13.0));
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
