// The Metal buffers that whole programs keep from one run to the next.

#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "program/lazy_allocation.h"
#include "program/step.h"

namespace program {

// Buffers that grow to the largest size that was asked of each.
class BufferList {
 public:
  // A buffer that grows loses its contents.
  void Reserve(const LaunchArgs& origin, const std::vector<int64_t>& lengths) {
    buffers_.resize(std::max(buffers_.size(), lengths.size()));
    for (size_t i = 0; i < lengths.size(); ++i) {
      if (buffers_[i].length >= lengths[i]) continue;
      const AutoreleasePool pool;
      buffers_[i] = {};
      id<MTLBuffer> made = NewBuffer(origin, lengths[i]);
      buffers_[i] = {
          Retained(made), static_cast<char*>([made contents]), lengths[i]};
    }
  }

  char* data(size_t index) const { return buffers_[index].data; }

  Binding At(size_t index, int64_t offset) const {
    return {static_cast<id>(buffers_[index].object.get()),
            static_cast<NSUInteger>(offset)};
  }

  // The buffer is nil if the address is in none of them.
  Binding Find(const char* address) const {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (address >= data(i) && address < data(i) + buffers_[i].length)
        return At(i, address - data(i));
    }
    return {};
  }

 private:
  struct Buffer {
    std::shared_ptr<void> object;
    char* data = nullptr;
    int64_t length = 0;
  };

  std::vector<Buffer> buffers_;
};

// Whole pages of Paddle's memory, wrapped in a buffer.
struct Mapping {
  // Null if Metal has declined.
  std::shared_ptr<void> buffer;
  char* start;
  char* end;
};

// Keeps each mapping for as long as a tensor has its memory. So a weight is
// mapped once, and the GPU sees each change to it. Any thread may use it.
class MappingCache {
 public:
  static MappingCache& Instance() {
    static auto& cache = *new MappingCache;
    return cache;
  }

  // The allocations are in the order of their addresses. Those that share a
  // page share a buffer, since Metal cannot order accesses through two.
  std::vector<Mapping> Map(const LaunchArgs& origin,
                           const std::vector<Holder>& allocations) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<Mapping> mappings;
    for (auto next = allocations.begin(); next != allocations.end();) {
      Mapping pages = PagesOf(*next);
      Owners owners;
      for (; next != allocations.end() && PagesOf(*next).start < pages.end;
           ++next) {
        pages.end = std::max(pages.end, PagesOf(*next).end);
        owners.push_back(next->get());
        held_.emplace(next->get(), *next);
      }
      const auto [entry, is_new] = mappings_.emplace(owners, pages);
      if (is_new) entry->second.buffer = Wrap(origin, pages);
      mappings.push_back(entry->second);
    }
    return mappings;
  }

  // Frees the memory that only this cache still holds.
  void DropUnused() {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto is_unused = [&](const phi::Allocation* owner) {
      return held_.at(owner).use_count() == 1;
    };
    std::set<const phi::Allocation*> mapped;
    for (auto entry = mappings_.begin(); entry != mappings_.end();) {
      const Owners& owners = entry->first;
      if (std::any_of(owners.begin(), owners.end(), is_unused)) {
        entry = mappings_.erase(entry);
      } else {
        mapped.insert(owners.begin(), owners.end());
        ++entry;
      }
    }
    for (auto entry = held_.begin(); entry != held_.end();)
      entry =
          mapped.count(entry->first) ? std::next(entry) : held_.erase(entry);
  }

  void Clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    mappings_.clear();
    held_.clear();
  }

 private:
  using Owners = std::vector<const phi::Allocation*>;

  static Mapping PagesOf(const Holder& allocation) {
    char* first = static_cast<char*>(allocation->ptr());
    char* last = first + allocation->size() - 1;
    return {nullptr,
            first - PageOffset(first),
            last - PageOffset(last) + getpagesize()};
  }

  static std::shared_ptr<void> Wrap(const LaunchArgs& origin,
                                    const Mapping& pages) {
    id<MTLBuffer> buffer =
        [DeviceOf(origin) newBufferWithBytesNoCopy:pages.start
                                            length:pages.end - pages.start
                                           options:MTLResourceStorageModeShared
                                       deallocator:nil];
    return buffer ? Retained([buffer autorelease]) : nullptr;
  }

  std::mutex mutex_;
  // Memory must outlive the buffer that wraps it.
  std::map<const phi::Allocation*, Holder> held_;
  std::map<Owners, Mapping> mappings_;
};

}  // namespace program
