// The part of MPSGraph that the emulator has, with Apple's types and versions.

#pragma once

#import <MetalPerformanceShaders/MetalPerformanceShaders.h>

@class MPSGraphOperation;

enum MPSGraphOptimization : uint64_t {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
  MPSGraphOptimizationLevel0 API_AVAILABLE(macos(12.3)) = 0,
  MPSGraphOptimizationLevel1 API_AVAILABLE(macos(12.3)) = 1,
#endif
};

@interface MPSGraphTensor : EmulatedObject <NSCopying>
- (MPSShape*)shape;
- (MPSDataType)dataType;
@end

@interface MPSGraphShapedType : EmulatedObject
- (instancetype)initWithShape:(MPSShape*)shape dataType:(MPSDataType)type;
@end

typedef NSDictionary<MPSGraphTensor*, MPSGraphShapedType*>
    MPSGraphTensorShapedTypeDictionary;

@interface MPSGraphDevice : EmulatedObject
+ (instancetype)deviceWithMTLDevice:(id<MTLDevice>)device;
@end

@interface MPSGraphTensorData : EmulatedObject
- (instancetype)initWithMTLBuffer:(id<MTLBuffer>)buffer
                            shape:(MPSShape*)shape
                         dataType:(MPSDataType)type;
- (instancetype)initWithMPSNDArray:(MPSNDArray*)array;
@end

typedef NSDictionary<MPSGraphTensor*, MPSGraphTensorData*>
    MPSGraphTensorDataDictionary;

@interface MPSGraphCompilationDescriptor : EmulatedObject
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
- (void)setOptimizationLevel:(MPSGraphOptimization)level
    API_AVAILABLE(macos(12.3));
#endif
@end

typedef void (^MPSGraphExecutableCompletionHandler)(
    NSArray<MPSGraphTensorData*>* results, NSError* error);

@interface MPSGraphExecutableExecutionDescriptor : EmulatedObject
- (void)setCompletionHandler:(MPSGraphExecutableCompletionHandler)handler
    API_AVAILABLE(macos(12.0));
@end

@interface MPSGraphExecutable : EmulatedObject
- (NSArray<MPSGraphTensor*>*)targetTensors API_AVAILABLE(macos(12.0));
- (NSArray<MPSGraphTensor*>*)feedTensors API_AVAILABLE(macos(12.0));
- (NSArray<MPSGraphTensorData*>*)
    encodeToCommandBuffer:(MPSCommandBuffer*)commands
              inputsArray:(NSArray<MPSGraphTensorData*>*)inputs
             resultsArray:(NSArray<MPSGraphTensorData*>*)results
      executionDescriptor:(MPSGraphExecutableExecutionDescriptor*)descriptor
    API_AVAILABLE(macos(12.0));
@end

@interface MPSGraph : EmulatedObject
- (void)runWithMTLCommandQueue:(id<MTLCommandQueue>)queue
                         feeds:(MPSGraphTensorDataDictionary*)feeds
              targetOperations:(NSArray<MPSGraphOperation*>*)operations
             resultsDictionary:(MPSGraphTensorDataDictionary*)results;
- (MPSGraphExecutable*)
        compileWithDevice:(MPSGraphDevice*)device
                    feeds:(MPSGraphTensorShapedTypeDictionary*)feeds
            targetTensors:(NSArray<MPSGraphTensor*>*)targets
         targetOperations:(NSArray<MPSGraphOperation*>*)operations
    compilationDescriptor:(MPSGraphCompilationDescriptor*)descriptor
    API_AVAILABLE(macos(12.0));
@end

#import "MPSGraphCompositeOps.h"
#import "MPSGraphOperations.h"
#import "MPSGraphProductOps.h"
#import "MPSGraphReductionOps.h"
#import "MPSGraphTensorShapeOps.h"
