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

// The queue and the object lifetimes that both lowerings use.

#pragma once

#import <Foundation/Foundation.h>
#import <Metal/Metal.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/runtime/errors.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_args.h"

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

// Keeps an object past the pool's draining.
inline std::shared_ptr<void> Retained(id object) {
  return {[object retain], [](void* held) { [static_cast<id>(held) release]; }};
}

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

inline id<MTLDevice> DeviceOf(const LaunchArgs& launch) {
  if (!launch.device)
    ThrowUnavailable(launch.kernel, "there is no Metal device");
  return static_cast<id<MTLDevice>>(launch.device);
}

inline id<MTLCommandQueue> QueueOf(const LaunchArgs& launch) {
  // Never destroyed: another thread may still run a kernel at exit.
  static auto& mutex = *new std::mutex;
  static auto& queues = *new std::map<void*, id<MTLCommandQueue>>;
  const std::lock_guard<std::mutex> lock(mutex);
  id<MTLCommandQueue>& queue = queues[launch.device];
  if (!queue) queue = [DeviceOf(launch) newCommandQueue];
  if (!queue)
    ThrowUnavailable(launch.kernel, "Metal could not make a command queue");
  return queue;
}

// Before an output is allocated, which in place may cost an input its memory.
inline void CheckDeviceType(const char* kernel, DataType dtype) {
  if (!IsDeviceType(dtype))
    Decline(kernel, "the GPU has no " + DataTypeToString(dtype));
  if (dtype == DataType::BFLOAT16 && !SystemHasBFloat16())
    ThrowNeedsMacOS(kernel, dtype, "14.0");
}

}  // namespace phi::mpsgen
