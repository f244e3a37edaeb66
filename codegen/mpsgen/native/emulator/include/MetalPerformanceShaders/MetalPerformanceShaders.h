// The part of MetalPerformanceShaders that the emulator has.

#pragma once

#import <Metal/Metal.h>

typedef NSArray<NSNumber*> MPSShape;

enum MPSDataType : uint32_t {
  MPSDataTypeUInt8 = 8,
  MPSDataTypeInt8 = 536870920,
  MPSDataTypeInt16 = 536870928,
  MPSDataTypeInt32 = 536870944,
  MPSDataTypeInt64 = 536870976,
  MPSDataTypeFloat16 = 268435472,
  MPSDataTypeFloat32 = 268435488,
  MPSDataTypeBool API_AVAILABLE(macos(12.0)) = 2147483656,
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130100
  MPSDataTypeComplexFloat32 API_AVAILABLE(macos(13.1)) = 285212736,
#endif
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  MPSDataTypeBFloat16 API_AVAILABLE(macos(14.0)) = 2415919120,
#endif
};

@interface MPSCommandBuffer : EmulatedObject <MTLCommandBuffer>
+ (instancetype)commandBufferFromCommandQueue:(id<MTLCommandQueue>)queue;
@end

@interface MPSNDArrayDescriptor : EmulatedObject
+ (instancetype)descriptorWithDataType:(MPSDataType)type
                                 shape:(NSArray<NSNumber*>*)shape;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
- (void)setPreferPackedRows:(BOOL)packed API_AVAILABLE(macos(15.0));
#endif
@end

@interface MPSNDArray : EmulatedObject
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSNDArrayDescriptor*)descriptor
    API_AVAILABLE(macos(15.0));
#endif
@end
