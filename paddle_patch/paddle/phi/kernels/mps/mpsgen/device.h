// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// The queue, buffers and object lifetimes that both lowerings use.

#pragma once

#import <Foundation/Foundation.h>
#import <Metal/Metal.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/errors.h"
#include "paddle/phi/kernels/mps/mpsgen/work.h"

namespace phi::mpsgen {

// Unlike @autoreleasepool, this also drains when an exception passes.
class AutoreleasePool {
 public:
  AutoreleasePool() : pool_([[NSAutoreleasePool alloc] init]) {}
  AutoreleasePool(const AutoreleasePool&) = delete;
  AutoreleasePool& operator=(const AutoreleasePool&) = delete;
  ~AutoreleasePool() { [pool_ drain]; }

 private:
  NSAutoreleasePool* pool_;
};

inline bool SystemHasBFloat16() {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  if (@available(macOS 14.0, *)) {
    return true;
  }
#endif
  return false;
}

inline std::string Describe(NSError* error) {
  return error ? [[error localizedDescription] UTF8String]
               : "Metal gave no reason";
}

inline id<MTLDevice> DeviceOf(const Work& work) {
  if (!work.device) ThrowUnavailable(work.kernel, "there is no Metal device");
  return static_cast<id<MTLDevice>>(work.device);
}

inline id<MTLCommandQueue> QueueOf(const Work& work) {
  // Never destroyed: another thread may still run a kernel at exit.
  static auto& mutex = *new std::mutex;
  static auto& queues = *new std::map<void*, id<MTLCommandQueue>>;
  const std::lock_guard<std::mutex> lock(mutex);
  id<MTLCommandQueue>& queue = queues[work.device];
  if (!queue) queue = [DeviceOf(work) newCommandQueue];
  if (!queue)
    ThrowUnavailable(work.kernel, "Metal could not make a command queue");
  return queue;
}

// MPSContext has no queue for Paddle to wait on, so each kernel waits itself.
inline void Finish(const Work& work, id<MTLCommandBuffer> commands) {
  [commands commit];
  [commands waitUntilCompleted];
  if ([commands status] != MTLCommandBufferStatusCompleted) {
    ThrowUnavailable(work.kernel,
                     "the GPU did not finish: " + Describe([commands error]));
  }
}

// Host memory as the GPU sees it. The buffer lives until the pool drains.
struct Binding {
  id<MTLBuffer> buffer = nil;
  NSUInteger offset = 0;
  bool is_staged = false;
};

// A complex view of floats may start between two elements of its own size.
inline bool IsAligned(const Operand& operand) {
  return PageOffset(operand.data) % BytesOf(operand.dtype) == 0;
}

// Metal wraps whole pages only. The buffer is nil if it declines.
inline Binding Wrap(const Work& work, char* data, NSUInteger bytes) {
  const NSUInteger page = getpagesize();
  const NSUInteger offset = PageOffset(data);
  id<MTLBuffer> buffer = [DeviceOf(work)
      newBufferWithBytesNoCopy:data - offset
                        length:(offset + bytes + page - 1) / page * page
                       options:MTLResourceStorageModeShared
                   deallocator:nil];
  return {[buffer autorelease], offset, false};
}

// An array over a buffer of under 64 bytes was reported to abort on an M5.
constexpr NSUInteger kBufferGranule = 64;

// A buffer of its own, filled from contents unless that is null.
inline Binding StagedBuffer(const Work& work,
                            const char* contents,
                            NSUInteger bytes) {
  const NSUInteger length =
      (bytes + kBufferGranule - 1) / kBufferGranule * kBufferGranule;
  id<MTLBuffer> buffer =
      [DeviceOf(work) newBufferWithLength:length
                                  options:MTLResourceStorageModeShared];
  if (!buffer) {
    ThrowUnavailable(
        work.kernel,
        "Metal could not allocate " + std::to_string(length) + " bytes");
  }
  if (contents) std::memcpy([buffer contents], contents, bytes);
  return {[buffer autorelease], 0, true};
}

inline void CopyBack(const Work& work,
                     const Operand& output,
                     const Binding& binding) {
  if (binding.is_staged)
    std::memcpy(
        output.data, [binding.buffer contents], output.Bytes(work.shape));
}

// Before an output is allocated, which in place may cost an input its memory.
inline void CheckDeviceType(const char* kernel, DataType dtype) {
  if (!IsDeviceType(dtype))
    Decline(kernel, "the GPU has no " + DataTypeToString(dtype));
  if (dtype == DataType::BFLOAT16 && !SystemHasBFloat16())
    ThrowNeedsMacOS(kernel, dtype, "14.0");
}

}  // namespace phi::mpsgen
