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

// Host memory as the GPU sees it.

#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"

namespace phi::mpsgen {

// A stretch of memory that a graph or a shader uses.
struct MemoryRange {
  char* data;
  int64_t bytes;
  bool is_read;
  bool is_written;
  // Whether it may lie at an offset in its buffer.
  bool takes_offset = true;
  // Whether a copy costs less than a mapping.
  bool is_cheap_to_copy = false;
};

inline MemoryRange RangeOf(const LaunchArgs& launch, size_t index) {
  const Operand& operand = launch.operands[index];
  const bool is_input = index < launch.input_count();
  // The gaps of an output must keep what they hold.
  const bool has_gaps = operand.strides != operand.DenseStrides(launch.shape);
  // A complex view of floats may start between two elements of its own size.
  const bool is_aligned =
      PageOffset(operand.data) % BytesOf(operand.dtype) == 0;
  return {operand.data,
          operand.Bytes(launch.shape),
          is_input || has_gaps,
          !is_input,
          is_aligned};
}

// The buffer lives until the pool drains.
struct Binding {
  id<MTLBuffer> buffer = nil;
  NSUInteger offset = 0;
  bool is_staged = false;
};

// An array over a buffer of under 64 bytes was reported to abort on an M5.
constexpr NSUInteger kBufferGranule = 64;

inline id<MTLBuffer> NewBuffer(const LaunchArgs& launch, NSUInteger bytes) {
  const NSUInteger length =
      (bytes + kBufferGranule - 1) / kBufferGranule * kBufferGranule;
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

// The buffers that wrap some regions' own memory. Metal wraps whole pages, and
// cannot order accesses through two buffers, so regions that share a page share
// a buffer.
class MappedPages {
 public:
  MappedPages(const LaunchArgs& launch,
              const std::vector<MemoryRange>& ranges) {
    const int64_t page = getpagesize();
    std::multimap<char*, char*> spans;
    for (const MemoryRange& range : ranges) {
      char* last = range.data + range.bytes - 1;
      spans.emplace(range.data - PageOffset(range.data),
                    last - PageOffset(last) + page);
    }
    for (auto span = spans.begin(); span != spans.end();) {
      auto [start, end] = *span;
      while (++span != spans.end() && span->first < end)
        end = std::max(end, span->second);
      id<MTLBuffer> buffer = [DeviceOf(launch)
          newBufferWithBytesNoCopy:start
                            length:end - start
                           options:MTLResourceStorageModeShared
                       deallocator:nil];
      buffers_[start] = [buffer autorelease];
    }
  }

  // For one of the regions. The buffer is nil if Metal has declined.
  Binding Find(char* data) const {
    const auto& [start, buffer] = *std::prev(buffers_.upper_bound(data));
    return {buffer, static_cast<NSUInteger>(data - start)};
  }

 private:
  std::map<char*, id<MTLBuffer>> buffers_;
};

inline bool IsWorthMapping(const MemoryRange& range) {
  return !range.is_cheap_to_copy &&
         (range.takes_offset || PageOffset(range.data) == 0);
}

// A copy of the memory at data, as far as any region that starts there reaches.
inline Binding Staged(const LaunchArgs& launch,
                      const std::vector<MemoryRange>& ranges,
                      const char* data) {
  int64_t bytes = 0;
  bool is_read = false;
  for (const MemoryRange& range : ranges) {
    if (range.data != data) continue;
    bytes = std::max(bytes, range.bytes);
    is_read |= range.is_read;
  }
  id<MTLBuffer> buffer = NewBuffer(launch, bytes);
  if (is_read) std::memcpy([buffer contents], data, bytes);
  return {buffer, 0, true};
}

inline std::vector<Binding> Bind(const LaunchArgs& launch,
                                 const std::vector<MemoryRange>& ranges) {
  std::vector<MemoryRange> mapped;
  for (const MemoryRange& range : ranges) {
    if (IsWorthMapping(range)) mapped.push_back(range);
  }
  const MappedPages pages(launch, mapped);
  std::map<char*, Binding> staged;
  std::vector<Binding> bindings;
  for (const MemoryRange& range : ranges) {
    Binding binding;
    if (IsWorthMapping(range)) binding = pages.Find(range.data);
    if (!binding.buffer || (binding.offset != 0 && !range.takes_offset)) {
      if (!staged.count(range.data))
        staged[range.data] = Staged(launch, ranges, range.data);
      binding = staged[range.data];
    }
    bindings.push_back(binding);
  }
  return bindings;
}

}  // namespace phi::mpsgen
