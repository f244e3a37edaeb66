// The matrix product.

#pragma once

@interface MPSGraph (MatrixMultiplication)
- (MPSGraphTensor*)matrixMultiplicationWithPrimaryTensor:(MPSGraphTensor*)x
                                         secondaryTensor:(MPSGraphTensor*)y
                                                    name:(NSString*)name;
@end
