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

// Gives the GPU access to host memory, by mapping it or by staging a copy.

#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/buffer_pool.h"

namespace phi::mpsgen {

// Memory that a graph or a shader uses.
struct MemoryRange {
  char* data;
  int64_t bytes;
  bool is_read;
  bool is_written;
  // Whether it may lie at an offset in its buffer.
  bool takes_offset = true;
  // Whether a copy costs less than a mapping.
  bool is_cheap_to_copy = false;

  bool Overlaps(const MemoryRange& other) const {
    return data < other.data + other.bytes && other.data < data + bytes;
  }

  // Whether the order of the two accesses matters.
  bool HasHazardWith(const MemoryRange& other) const {
    return (is_written || other.is_written) && Overlaps(other);
  }
};

inline MemoryRange RangeOf(const LaunchArgs& launch, size_t index) {
  const Operand& operand = launch.operands[index];
  const bool is_input = index < launch.input_count();
  // The gaps of an output must keep what they hold.
  const bool has_gaps = !operand.IsDense(launch.shape);
  // A complex view of floats may start between two elements of its own size.
  const bool is_aligned =
      PageOffset(operand.data) % BytesOf(operand.dtype) == 0;
  return {operand.data,
          operand.Bytes(launch.shape),
          is_input || has_gaps,
          !is_input,
          is_aligned};
}

// The memory that an operand covers, even if some strides are negative.
inline MemoryRange SpanOf(const Extents& shape,
                          Operand operand,
                          bool is_written = false) {
  for (size_t d = 0; d < shape.size(); ++d) {
    int64_t& stride = operand.strides[d];
    if (stride >= 0) continue;
    operand.data += (shape[d] - 1) * stride * BytesOf(operand.dtype);
    stride = -stride;
  }
  return {operand.data, operand.Bytes(shape), /*is_read=*/true, is_written};
}

// The buffers that wrap some ranges' own memory. Metal wraps whole pages, and
// cannot order accesses through two buffers, so ranges that share a page share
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

  // For one of the ranges. The buffer is nil if Metal has declined.
  Binding Find(char* data) const {
    const auto& [start, buffer] = *std::prev(buffers_.upper_bound(data));
    return {buffer, static_cast<NSUInteger>(data - start)};
  }

 private:
  std::map<char*, id<MTLBuffer>> buffers_;
};

// A small range is copied, unless a range that overlaps it needs the original.
inline bool IsWorthMapping(const MemoryRange& range,
                           const std::vector<MemoryRange>& ranges) {
  if (!range.takes_offset && PageOffset(range.data) != 0) return false;
  return std::any_of(
      ranges.begin(), ranges.end(), [&](const MemoryRange& other) {
        return other.Overlaps(range) &&
               (!other.is_cheap_to_copy || other.data != range.data);
      });
}

// A copy of the memory at data, as far as any range that starts there reaches.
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

// One binding for each range of a command buffer. A temporary is bound in its
// own buffer. Other memory is mapped, or else staged, and those buffers live
// until the autorelease pool drains.
inline std::vector<Binding> Bind(const LaunchArgs& launch,
                                 const std::vector<MemoryRange>& ranges) {
  std::vector<Binding> bindings;
  std::vector<MemoryRange> mapped;
  std::set<size_t> mapped_indices;
  for (size_t i = 0; i < ranges.size(); ++i) {
    bindings.push_back(BufferPool::Instance().Find(ranges[i].data));
    if (bindings[i].buffer || !IsWorthMapping(ranges[i], ranges)) continue;
    mapped.push_back(ranges[i]);
    mapped_indices.insert(i);
  }
  const MappedPages pages(launch, mapped);
  for (size_t i : mapped_indices) bindings[i] = pages.Find(ranges[i].data);

  // Ranges that start at one address share a copy, so that each launch sees
  // what an earlier one wrote.
  std::map<char*, Binding> staged;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const MemoryRange& range = ranges[i];
    const bool is_bound =
        bindings[i].buffer && (range.takes_offset || bindings[i].offset == 0);
    if (!is_bound && !staged.count(range.data))
      staged[range.data] = Staged(launch, ranges, range.data);
  }
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (staged.count(ranges[i].data)) bindings[i] = staged[ranges[i].data];
  }
  return bindings;
}

}  // namespace phi::mpsgen
