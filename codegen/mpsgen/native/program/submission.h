// Binds the memory of a segment's commands, and runs them in one command
// buffer.

#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "program/buffers.h"
#include "program/packing.h"

namespace program {

// A page on Apple silicon. Less than that is copied: it shares its page with
// other memory, and to map it would take longer.
constexpr size_t kSmallestMappedBytes = 16 * 1024;

class Submission {
 public:
  // A range lies in the arena, in the pool of temporaries, in a mapping, or
  // else is copied through `staging`.
  Submission(const std::vector<Command>& commands,
             const BufferList& arena,
             const std::vector<Mapping>& mappings,
             BufferList* staging)
      : commands_(commands), staging_(*staging) {
    for (const Command& command : commands) {
      for (const MemoryRange& range : command.ranges) {
        Binding binding = arena.Find(range.data);
        if (!binding.buffer) binding = FindMapped(mappings, range);
        if (!binding.buffer) binding = BufferPool::Instance().Find(range.data);
        if (!binding.buffer) staged_.push_back({range, bindings_.size()});
        bindings_.push_back(binding);
      }
    }
    StageRanges();
  }

  void Encode(CommandBuffer* buffer) {
    auto first = bindings_.begin();
    for (const Command& command : commands_) {
      const auto end = first + command.ranges.size();
      EncodeWithoutOffsets(command, {first, end}, buffer);
      first = end;
    }
  }

  // After the wait.
  void CopyBack() const {
    for (const Staged& each : staged_) {
      if (each.range.is_written)
        std::memcpy(each.range.data, each.copy, each.range.bytes);
    }
  }

 private:
  struct Staged {
    MemoryRange range;
    size_t binding;
    size_t buffer = 0;
    int64_t offset = 0;
    char* copy = nullptr;
  };

  static Binding FindMapped(const std::vector<Mapping>& mappings,
                            const MemoryRange& range) {
    const auto found = std::partition_point(
        mappings.begin(), mappings.end(), [&](const Mapping& mapping) {
          return mapping.end <= range.data;
        });
    if (found == mappings.end() || range.data < found->start ||
        range.data + range.bytes > found->end)
      return {};
    return {static_cast<id>(found->buffer.get()),
            static_cast<NSUInteger>(range.data - found->start)};
  }

  // Ranges that overlap share one copy, so that each launch sees what an
  // earlier one wrote. All go into the first buffer, unless they take no
  // offset.
  void StageRanges() {
    std::sort(staged_.begin(), staged_.end(), [](auto& a, auto& b) {
      return a.range.data < b.range.data;
    });
    std::vector<int64_t> lengths = {kAlignment};
    for (auto first = staged_.begin(); first != staged_.end();) {
      char* const start = first->range.data;
      char* end = start;
      bool any_takes_offset = false;
      bool all_take_offsets = true;
      auto next = first;
      for (; next == first || (next != staged_.end() && next->range.data < end);
           ++next) {
        end = std::max(end, next->range.data + next->range.bytes);
        any_takes_offset |= next->range.takes_offset;
        all_take_offsets &= next->range.takes_offset;
      }
      const size_t buffer = all_take_offsets ? 0 : lengths.size();
      if (buffer > 0) lengths.push_back(0);
      // A shader was planned for the alignment of the original.
      const int64_t offset =
          lengths[buffer] +
          (any_takes_offset ? PageOffset(start) % kAlignment : 0);
      lengths[buffer] = Aligned(offset + (end - start));
      for (; first != next; ++first) {
        first->buffer = buffer;
        first->offset = offset + (first->range.data - start);
      }
    }
    staging_.Reserve(commands_[0].launch, lengths);
    for (Staged& each : staged_) {
      each.copy = staging_.data(each.buffer) + each.offset;
      bindings_[each.binding] = staging_.At(each.buffer, each.offset);
      if (each.range.is_read)
        std::memcpy(each.copy, each.range.data, each.range.bytes);
    }
  }

  // Before macOS 15 a graph takes no offset into a buffer. The GPU then copies
  // such an operand to a buffer of its own, and back.
  void EncodeWithoutOffsets(const Command& command,
                            const std::vector<Binding>& bindings,
                            CommandBuffer* buffer) {
    std::vector<Binding> used = bindings;
    for (size_t i = 0; i < used.size(); ++i) {
      const MemoryRange& range = command.ranges[i];
      if (range.takes_offset || used[i].offset == 0) continue;
      BufferPool& pool = BufferPool::Instance();
      scratch_.push_back(pool.Allocate(command.launch, range.bytes));
      used[i] = pool.Find(scratch_.back().get());
      if (range.is_read) Copy(range.bytes, bindings[i], used[i], buffer);
    }
    command.encode(command.launch, used, buffer);
    for (size_t i = 0; i < used.size(); ++i) {
      const MemoryRange& range = command.ranges[i];
      if (range.is_written && used[i].buffer != bindings[i].buffer)
        Copy(range.bytes, used[i], bindings[i], buffer);
    }
  }

  void Copy(int64_t bytes,
            const Binding& from,
            const Binding& to,
            CommandBuffer* buffer) const {
    const bool has_words = (bytes | from.offset | to.offset) % 4 == 0;
    const Operand run = {
        nullptr, has_words ? DataType::INT32 : DataType::INT8, {1}};
    const Extents shape = {bytes / BytesOf(run.dtype)};
    const auto copy = StridedCopyCommand(
        IntegerCopyArgs(commands_[0].launch, shape, run, run));
    if (!copy)
      ThrowUnavailable(commands_[0].launch.kernel, "a copy is too large");
    copy->encode(copy->launch, {from, to}, buffer);
  }

  const std::vector<Command>& commands_;
  BufferList& staging_;
  // For the ranges of all commands, in order.
  std::vector<Binding> bindings_;
  std::vector<Staged> staged_;
  std::vector<std::shared_ptr<char[]>> scratch_;
};

}  // namespace program
