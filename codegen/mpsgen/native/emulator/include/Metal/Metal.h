// The part of Metal that the emulator has, with Apple's types and versions.

#pragma once

#import "emulated.h"

enum MTLResourceOptions : NSUInteger {
  MTLResourceStorageModeShared = 0,
};

enum MTLCommandBufferStatus : NSUInteger {
  MTLCommandBufferStatusNotEnqueued = 0,
  MTLCommandBufferStatusCommitted = 2,
  MTLCommandBufferStatusCompleted = 4,
  MTLCommandBufferStatusError = 5,
};

enum MTLLanguageVersion : NSUInteger {
  MTLLanguageVersion2_4 API_AVAILABLE(macos(12.0)) = 131076,
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  MTLLanguageVersion3_1 API_AVAILABLE(macos(14.0)) = 196609,
#endif
};

enum MTLMathMode : NSInteger {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  MTLMathModeSafe API_AVAILABLE(macos(15.0)) = 0,
  MTLMathModeFast API_AVAILABLE(macos(15.0)) = 2,
#endif
};

enum MTLMathFloatingPointFunctions : NSInteger {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  MTLMathFloatingPointFunctionsFast API_AVAILABLE(macos(15.0)) = 0,
  MTLMathFloatingPointFunctionsPrecise API_AVAILABLE(macos(15.0)) = 1,
#endif
};

struct MTLSize {
  NSUInteger width, height, depth;
};

inline MTLSize MTLSizeMake(NSUInteger width,
                           NSUInteger height,
                           NSUInteger depth) {
  return {width, height, depth};
}

@protocol MTLBuffer <NSObject>
- (void*)contents;
- (NSUInteger)length;
@end

@interface MTLCompileOptions : EmulatedObject
- (void)setPreprocessorMacros:(NSDictionary<NSString*, NSObject*>*)macros;
- (void)setFastMathEnabled:(BOOL)enabled;
- (void)setLanguageVersion:(MTLLanguageVersion)version;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
- (void)setMathMode:(MTLMathMode)mode API_AVAILABLE(macos(15.0));
- (void)setMathFloatingPointFunctions:(MTLMathFloatingPointFunctions)functions
    API_AVAILABLE(macos(15.0));
#endif
@end

@protocol MTLFunction <NSObject>
@end

@protocol MTLLibrary <NSObject>
- (id<MTLFunction>)newFunctionWithName:(NSString*)name;
@end

@protocol MTLComputePipelineState <NSObject>
- (NSUInteger)maxTotalThreadsPerThreadgroup;
- (NSUInteger)threadExecutionWidth;
@end

@protocol MTLCommandEncoder <NSObject>
- (void)endEncoding;
@end

@protocol MTLComputeCommandEncoder <MTLCommandEncoder>
- (void)setComputePipelineState:(id<MTLComputePipelineState>)pipeline;
- (void)setBuffer:(id<MTLBuffer>)buffer
           offset:(NSUInteger)offset
          atIndex:(NSUInteger)index;
- (void)setBytes:(const void*)bytes
          length:(NSUInteger)length
         atIndex:(NSUInteger)index;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)dispatchThreadgroups:(MTLSize)groups
       threadsPerThreadgroup:(MTLSize)threads;
@end

@protocol MTLCommandBuffer <NSObject>
- (id<MTLComputeCommandEncoder>)computeCommandEncoder;
- (void)commit;
- (void)waitUntilCompleted;
- (MTLCommandBufferStatus)status;
- (NSError*)error;
@end

@protocol MTLCommandQueue <NSObject>
- (id<MTLCommandBuffer>)commandBuffer;
@end

@protocol MTLDevice <NSObject>
- (NSString*)name;
- (id<MTLCommandQueue>)newCommandQueue;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithBytes:(const void*)bytes
                             length:(NSUInteger)length
                            options:(MTLResourceOptions)options;
- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)bytes
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:
                                  (void (^)(void*, NSUInteger))deallocator;
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error;
- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                  error:(NSError**)error;
@end

extern "C" id<MTLDevice> MTLCreateSystemDefaultDevice(void);
