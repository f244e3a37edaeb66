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

// One graph or shader that is ready to run, and the command buffer it runs in.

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
#include "paddle/phi/kernels/mps/mpsgen/runtime/record.h"

namespace phi::mpsgen {

// How often the host has waited for the GPU.
inline std::atomic<int64_t> waits{0};

// What a graph's completion handler reports, from another thread. On Linux, a
// block that holds a file's private struct does not link.
using Failure = std::pair<std::mutex, std::optional<std::string>>;

class CommandBuffer {
 public:
  explicit CommandBuffer(id<MTLCommandBuffer> buffer) : buffer_(buffer) {}
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  // An encoder that is dropped before endEncoding aborts.
  ~CommandBuffer() { EndEncoding(); }

  // Shaders that follow one another share it. It runs them in order.
  id<MTLComputeCommandEncoder> Encoder() {
    if (!encoder_) encoder_ = [buffer_ computeCommandEncoder];
    return encoder_;
  }

  // For a graph, which makes its own encoders.
  id<MTLCommandBuffer> Buffer() {
    EndEncoding();
    return buffer_;
  }

  const std::shared_ptr<Failure>& failure() const { return failure_; }

  // The wait is also one for completion handlers.
  void Finish(const LaunchArgs& launch) {
    [Buffer() commit];
    [buffer_ waitUntilCompleted];
    ++waits;
    auto& [mutex, cause] = *failure_;
    const std::lock_guard<std::mutex> lock(mutex);
    if ([buffer_ status] != MTLCommandBufferStatusCompleted)
      cause = Describe([buffer_ error]);
    if (cause)
      ThrowUnavailable(launch.kernel, "the GPU did not finish: " + *cause);
  }

 private:
  void EndEncoding() { [std::exchange(encoder_, nil) endEncoding]; }

  id<MTLCommandBuffer> buffer_;
  id<MTLComputeCommandEncoder> encoder_ = nil;
  std::shared_ptr<Failure> failure_ = std::make_shared<Failure>();
};

inline id<MTLCommandBuffer> PlainCommandBuffer(id<MTLCommandQueue> queue) {
  return [queue commandBuffer];
}

struct Command {
  LaunchArgs launch;
  std::vector<MemoryRange> ranges;
  // It takes a binding for each region, and uses no address of the work's.
  std::function<void(
      const LaunchArgs&, const std::vector<Binding>&, CommandBuffer*)>
      encode;
  id<MTLCommandBuffer> (*command_buffer)(id<MTLCommandQueue>) =
      PlainCommandBuffer;
};

// MPSContext has no queue for Paddle to wait on, so each launch waits itself.
inline void RunBound(const Command& command,
                     const std::vector<Binding>& bindings) {
  CommandBuffer commands(command.command_buffer(QueueOf(command.launch)));
  command.encode(command.launch, bindings, &commands);
  commands.Finish(command.launch);
  for (size_t i = 0; i < bindings.size(); ++i) {
    const MemoryRange& range = command.ranges[i];
    if (range.is_written && bindings[i].is_staged)
      std::memcpy(range.data, [bindings[i].buffer contents], range.bytes);
  }
}

inline void RunCommand(const Command& command) {
  if (Recorder* recorder = ActiveRecorder()) return recorder->Run(command);
  RunBound(command, Bind(command.launch, command.ranges));
}

}  // namespace phi::mpsgen
