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

// Metal buffers for temporaries, which are reused from one kernel to the next.

#pragma once

#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"

namespace phi::mpsgen {

// Where the GPU finds a range of memory.
struct Binding {
  id<MTLBuffer> buffer = nil;
  NSUInteger offset = 0;
  // Whether the buffer holds a copy of the memory.
  bool is_staged = false;
};

// An array over a buffer of under 64 bytes was reported to abort on an M5.
constexpr NSUInteger kBufferGranule = 64;

inline id<MTLBuffer> NewBuffer(const LaunchArgs& launch, NSUInteger bytes) {
  const NSUInteger length = CeilDiv(bytes, kBufferGranule) * kBufferGranule;
  id<MTLBuffer> buffer =
      [DeviceOf(launch) newBufferWithLength:length
                                    options:MTLResourceStorageModeShared];
  if (!buffer) {
    ThrowUnavailable(
        launch.kernel,
        "Metal could not allocate " + std::to_string(length) + " bytes");
  }
  return [buffer autorelease];
}

// A request takes the smallest idle buffer that is large enough. If there is
// none, a new buffer replaces a smaller one. So the pool settles at about what
// the largest kernel needs, however shapes change. Any thread may use it.
class BufferPool {
 public:
  // The limits on buffers that are kept for reuse.
  static constexpr size_t kMaxIdleBuffers = 64;
  static constexpr int64_t kMaxIdleBytes = 64 << 20;

  static BufferPool& Instance() {
    static auto& pool = *new BufferPool;
    return pool;
  }

  // The contents of a buffer, which returns to the pool with the last pointer.
  // The GPU must be done with it by then.
  std::shared_ptr<char[]> Allocate(const LaunchArgs& launch, int64_t bytes) {
    const AutoreleasePool autorelease_pool;
    const std::lock_guard<std::mutex> lock(mutex_);
    auto fit = idle_.lower_bound(bytes);
    while (fit != idle_.end() && fit->second.device != launch.device) ++fit;
    Buffer buffer;
    if (fit != idle_.end()) {
      buffer = TakeIdle(fit);
    } else {
      if (!idle_.empty()) TakeIdle(std::prev(idle_.end()));
      const int64_t length = SizeClass(bytes);
      id<MTLBuffer> made = NewBuffer(launch, length);
      buffer = {Retained(made),
                static_cast<char*>([made contents]),
                length,
                launch.device};
    }
    in_use_[buffer.data] = buffer;
    return {buffer.data, [this](char* data) { Release(data); }};
  }

  // The buffer is nil if the address is not in a temporary.
  Binding Find(char* address) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto after = in_use_.upper_bound(address);
    if (after == in_use_.begin()) return {};
    const Buffer& buffer = std::prev(after)->second;
    if (address >= buffer.data + buffer.length) return {};
    return {static_cast<id>(buffer.object.get()),
            static_cast<NSUInteger>(address - buffer.data)};
  }

  void Clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    idle_.clear();
    idle_bytes_ = 0;
  }

 private:
  struct Buffer {
    std::shared_ptr<void> object;
    char* data;
    int64_t length;
    void* device;
  };

  // By length.
  using IdleBuffers = std::multimap<int64_t, Buffer>;

  // A power of two, so that growing shapes seldom need a new buffer. A buffer
  // that is too large to keep is not rounded.
  static int64_t SizeClass(int64_t bytes) {
    if (bytes > kMaxIdleBytes) return bytes;
    int64_t length = 4096;
    while (length < bytes) length *= 2;
    return length;
  }

  Buffer TakeIdle(IdleBuffers::iterator idle) {
    idle_bytes_ -= idle->first;
    return std::move(idle_.extract(idle).mapped());
  }

  void Release(char* data) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const Buffer buffer = in_use_.extract(data).mapped();
    if (buffer.length > kMaxIdleBytes) return;
    idle_.emplace(buffer.length, buffer);
    idle_bytes_ += buffer.length;
    while (idle_bytes_ > kMaxIdleBytes) TakeIdle(std::prev(idle_.end()));
    if (idle_.size() > kMaxIdleBuffers) TakeIdle(idle_.begin());
  }

  std::mutex mutex_;
  std::map<char*, Buffer> in_use_;
  IdleBuffers idle_;
  int64_t idle_bytes_ = 0;
};

}  // namespace phi::mpsgen
