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

#include "paddle/phi/kernels/mps/mpsgen/device.h"

namespace phi::mpsgen {

// A stretch of memory that a graph or a shader uses.
struct Region {
  char* data;
  int64_t bytes;
  bool is_read;
  bool is_written;
  // Whether it may lie at an offset in its buffer.
  bool takes_offset = true;
  // Whether a copy costs less than a mapping.
  bool is_cheap_to_copy = false;
};

inline Region RegionOf(const Work& work, size_t index) {
  const Operand& operand = work.operands[index];
  const bool is_input = index < work.input_count();
  // The gaps of an output must keep what they hold.
  const bool has_gaps = operand.strides != operand.DenseStrides(work.shape);
  // A complex view of floats may start between two elements of its own size.
  const bool is_aligned =
      PageOffset(operand.data) % BytesOf(operand.dtype) == 0;
  return {operand.data,
          operand.Bytes(work.shape),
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

inline id<MTLBuffer> NewBuffer(const Work& work, NSUInteger bytes) {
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
  return [buffer autorelease];
}

// The buffers that wrap some regions' own memory. Metal wraps whole pages, and
// cannot order accesses through two buffers, so regions that share a page share
// a buffer.
class MappedPages {
 public:
  MappedPages(const Work& work, const std::vector<Region>& regions) {
    const int64_t page = getpagesize();
    std::multimap<char*, char*> spans;
    for (const Region& region : regions) {
      char* last = region.data + region.bytes - 1;
      spans.emplace(region.data - PageOffset(region.data),
                    last - PageOffset(last) + page);
    }
    for (auto span = spans.begin(); span != spans.end();) {
      auto [start, end] = *span;
      while (++span != spans.end() && span->first < end)
        end = std::max(end, span->second);
      id<MTLBuffer> buffer =
          [DeviceOf(work) newBufferWithBytesNoCopy:start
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

inline bool IsWorthMapping(const Region& region) {
  return !region.is_cheap_to_copy &&
         (region.takes_offset || PageOffset(region.data) == 0);
}

// A copy of the memory at data, as far as any region that starts there reaches.
inline Binding Staged(const Work& work,
                      const std::vector<Region>& regions,
                      const char* data) {
  int64_t bytes = 0;
  bool is_read = false;
  for (const Region& region : regions) {
    if (region.data != data) continue;
    bytes = std::max(bytes, region.bytes);
    is_read |= region.is_read;
  }
  id<MTLBuffer> buffer = NewBuffer(work, bytes);
  if (is_read) std::memcpy([buffer contents], data, bytes);
  return {buffer, 0, true};
}

inline std::vector<Binding> Bind(const Work& work,
                                 const std::vector<Region>& regions) {
  std::vector<Region> mapped;
  for (const Region& region : regions) {
    if (IsWorthMapping(region)) mapped.push_back(region);
  }
  const MappedPages pages(work, mapped);
  std::map<char*, Binding> staged;
  std::vector<Binding> bindings;
  for (const Region& region : regions) {
    Binding binding;
    if (IsWorthMapping(region)) binding = pages.Find(region.data);
    if (!binding.buffer || (binding.offset != 0 && !region.takes_offset)) {
      if (!staged.count(region.data))
        staged[region.data] = Staged(work, regions, region.data);
      binding = staged[region.data];
    }
    bindings.push_back(binding);
  }
  return bindings;
}

}  // namespace phi::mpsgen
