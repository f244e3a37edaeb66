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

// Graphs and shaders that are ready to run, and the command buffer they run in.

#pragma once

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/buffers.h"

namespace phi::mpsgen {

// How often the host has waited for the GPU.
inline std::atomic<int64_t> waits{0};
// How many shaders and graphs have been encoded.
inline std::atomic<int64_t> launches{0};

// What a graph's completion handler reports, from another thread. On Linux, a
// block that holds a file's private struct does not link.
using Failure = std::pair<std::mutex, std::optional<std::string>>;

// A shader that is ready to be encoded.
struct ShaderDispatch {
  std::shared_ptr<void> pipeline;
  // Arguments that are passed as bytes, after the buffers.
  std::vector<std::vector<char>> constants;
  // In the whole dispatch, and in a threadgroup.
  int64_t threads, group;
  int64_t shared_bytes = 0;
};

class CommandBuffer {
 public:
  explicit CommandBuffer(id<MTLCommandBuffer> buffer) : buffer_(buffer) {}
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;

  // If encoding throws, a graph may already have committed earlier work, which
  // must finish before its memory is freed.
  ~CommandBuffer() {
    try {
      if (!is_committed_) CommitAndWait();
    } catch (...) {
      // The exception that is already on its way is the one to report.
    }
  }

  void Encode(const ShaderDispatch& shader,
              const std::vector<Binding>& bindings) {
    // Shaders that follow one another share an encoder. It runs them in order.
    if (!encoder_) encoder_ = [buffer_ computeCommandEncoder];
    [encoder_ setComputePipelineState:static_cast<id>(shader.pipeline.get())];
    NSUInteger index = 0;
    for (const Binding& binding : bindings)
      [encoder_ setBuffer:binding.buffer offset:binding.offset atIndex:index++];
    for (const std::vector<char>& bytes : shader.constants)
      [encoder_ setBytes:bytes.data() length:bytes.size() atIndex:index++];
    if (shader.shared_bytes > 0)
      [encoder_ setThreadgroupMemoryLength:shader.shared_bytes atIndex:0];
    const int64_t groups = CeilDiv(shader.threads, shader.group);
    [encoder_ dispatchThreadgroups:MTLSizeMake(groups, 1, 1)
             threadsPerThreadgroup:MTLSizeMake(shader.group, 1, 1)];
    ++launches;
  }

  // For a graph, which makes its own encoders.
  id<MTLCommandBuffer> Buffer() {
    [std::exchange(encoder_, nil) endEncoding];
    return buffer_;
  }

  const std::shared_ptr<Failure>& failure() const { return failure_; }

  // The wait is also one for completion handlers.
  void Finish(const LaunchArgs& launch) {
    CommitAndWait();
    auto& [mutex, cause] = *failure_;
    const std::lock_guard<std::mutex> lock(mutex);
    if ([buffer_ status] != MTLCommandBufferStatusCompleted)
      cause = Describe([buffer_ error]);
    if (cause)
      ThrowUnavailable(launch.kernel, "the GPU did not finish: " + *cause);
  }

 private:
  void CommitAndWait() {
    is_committed_ = true;
    [Buffer() commit];
    [buffer_ waitUntilCompleted];
    ++waits;
  }

  id<MTLCommandBuffer> buffer_;
  id<MTLComputeCommandEncoder> encoder_ = nil;
  bool is_committed_ = false;
  std::shared_ptr<Failure> failure_ = std::make_shared<Failure>();
};

inline id<MTLCommandBuffer> PlainCommandBuffer(id<MTLCommandQueue> queue) {
  return [queue commandBuffer];
}

// A compiled graph or shader, with the memory that it uses.
struct Command {
  LaunchArgs launch;
  std::vector<MemoryRange> ranges;
  // It takes a binding for each range, and uses no address from the LaunchArgs.
  std::function<void(
      const LaunchArgs&, const std::vector<Binding>&, CommandBuffer*)>
      encode;
  id<MTLCommandBuffer> (*command_buffer)(id<MTLCommandQueue>) =
      PlainCommandBuffer;
};

// Shaders that run one after another on the same ranges.
inline Command CommandOf(const LaunchArgs& launch,
                         const std::vector<MemoryRange>& ranges,
                         const std::vector<ShaderDispatch>& shaders) {
  const auto encode = [shaders](auto&, auto& bindings, CommandBuffer* buffer) {
    for (const auto& shader : shaders) buffer->Encode(shader, bindings);
  };
  return {launch, ranges, encode};
}

// Commands that run in one command buffer, with their memory bound. It needs an
// autorelease pool for as long as it lives.
class Batch {
 public:
  // Takes as many of the commands as can share a command buffer: at least one.
  Batch(const Command* commands, size_t count) : commands_(commands) {
    do {
      size_ = count;
      BindRanges();
      count = CountCoherent();
    } while (count < size_);
  }

  size_t size() const { return size_; }

  void RunAndWait() const {
    // Shaders can use a graph's kind of command buffer, but not the reverse.
    auto make_buffer = PlainCommandBuffer;
    for (size_t i = 0; i < size_; ++i) {
      if (commands_[i].command_buffer != PlainCommandBuffer)
        make_buffer = commands_[i].command_buffer;
    }
    CommandBuffer buffer(make_buffer(QueueOf(commands_->launch)));
    auto first = bindings_.begin();
    for (size_t i = 0; i < size_; ++i) {
      const Command& command = commands_[i];
      const auto end = first + command.ranges.size();
      command.encode(command.launch, {first, end}, &buffer);
      first = end;
    }
    buffer.Finish(commands_->launch);
    for (size_t i = 0; i < ranges_.size(); ++i) {
      const MemoryRange& range = ranges_[i];
      if (range.is_written && bindings_[i].is_staged)
        std::memcpy(range.data, [bindings_[i].buffer contents], range.bytes);
    }
  }

 private:
  void BindRanges() {
    ranges_.clear();
    for (size_t i = 0; i < size_; ++i) {
      const std::vector<MemoryRange>& own = commands_[i].ranges;
      ranges_.insert(ranges_.end(), own.begin(), own.end());
    }
    bindings_ = Bind(commands_->launch, ranges_);
  }

  // A write through one buffer is not seen through another. This counts the
  // commands before the first one that would get wrong data in that way.
  size_t CountCoherent() const {
    size_t first = 0;
    for (size_t i = 0; i < size_; ++i) {
      const size_t end = first + commands_[i].ranges.size();
      for (size_t own = first; own < end; ++own) {
        for (size_t earlier = 0; earlier < first; ++earlier) {
          if (ranges_[own].HasHazardWith(ranges_[earlier]) &&
              bindings_[own].buffer != bindings_[earlier].buffer)
            return i;
        }
      }
      first = end;
    }
    return size_;
  }

  const Command* commands_;
  size_t size_ = 0;
  // Those of all the commands, in order.
  std::vector<MemoryRange> ranges_;
  std::vector<Binding> bindings_;
};

}  // namespace phi::mpsgen
