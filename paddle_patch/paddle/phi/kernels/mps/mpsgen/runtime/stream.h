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

// Collects a kernel's graphs and shaders, and runs them with one wait.
//
// Commands are encoded only when the stream synchronizes. By then all of their
// memory is known, so each page is mapped by one buffer, as Metal needs in
// order to track hazards. It also means that a kernel which throws or declines
// before then has run nothing.

#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/command.h"

namespace phi::mpsgen {

// A stream is its thread's current one for as long as it lives. Commands that
// are still pending when it is destroyed never run.
class Stream {
 public:
  // Past these limits the stream synchronizes, so that it stays bounded.
  static constexpr size_t kMaxPendingCommands = 256;
  static constexpr int64_t kMaxKeptBytes = 256 << 20;

  // Runs commands in order, and waits for them.
  using Submitter = std::function<void(const std::vector<Command>&)>;

  // With a submitter of its own, a stream takes any number of commands.
  Stream(const char* kernel, void* device, Submitter submit = nullptr)
      : origin_{kernel, device}, submit_(std::move(submit)) {
    Current() = this;
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { Current() = nullptr; }

  // Null if the thread has none.
  static Stream*& Current() {
    static thread_local Stream* stream = nullptr;
    return stream;
  }

  // Arguments that have only their kernel and their device.
  const LaunchArgs& origin() const { return origin_; }

  void Enqueue(const Command& command) {
    pending_.push_back(command);
    const bool is_full = !submit_ && pending_.size() >= kMaxPendingCommands;
    if (is_full || kept_bytes_ > kMaxKeptBytes) Synchronize();
  }

  // Keeps memory alive until the commands that are pending now have run.
  void Keep(std::shared_ptr<const void> memory, int64_t bytes) {
    if (pending_.empty()) return;
    kept_.push_back(std::move(memory));
    kept_bytes_ += bytes;
  }

  // Whether the host may access the range now, without a wait.
  bool IsReady(const MemoryRange& range) const {
    for (const Command& command : pending_) {
      for (const MemoryRange& used : command.ranges) {
        if (used.HasHazardWith(range)) return false;
      }
    }
    return true;
  }

  // An int32 that the next command sets if it finds an error. After the wait,
  // `raise` is then called to throw it.
  char* NewErrorFlag(std::function<void()> raise) {
    const auto flag = BufferPool::Instance().Allocate(origin_, sizeof(int32_t));
    std::fill_n(flag.get(), sizeof(int32_t), 0);
    checks_.push_back({flag, std::move(raise)});
    return flag.get();
  }

  bool has_error_flags() const { return !checks_.empty(); }

  // Runs all pending commands, waits, and throws the first error. It waits more
  // than once only if a staged copy must pass through the host: see Batch.
  void Synchronize() {
    const AutoreleasePool pool;
    const auto commands = std::exchange(pending_, {});
    const auto kept = std::exchange(kept_, {});
    const auto checks = std::exchange(checks_, {});
    kept_bytes_ = 0;
    if (!commands.empty()) submit_ ? submit_(commands) : RunInBatches(commands);
    for (const ErrorCheck& check : checks) {
      if (*reinterpret_cast<const int32_t*>(check.flag.get())) check.raise();
    }
  }

 private:
  struct ErrorCheck {
    std::shared_ptr<char[]> flag;
    std::function<void()> raise;
  };

  static void RunInBatches(const std::vector<Command>& commands) {
    for (size_t done = 0; done < commands.size();) {
      const AutoreleasePool pool;
      const Batch batch(&commands[done], commands.size() - done);
      batch.RunAndWait();
      done += batch.size();
    }
  }

  LaunchArgs origin_;
  Submitter submit_;
  std::vector<Command> pending_;
  std::vector<std::shared_ptr<const void>> kept_;
  int64_t kept_bytes_ = 0;
  std::vector<ErrorCheck> checks_;
};

// The functions below use the current stream. If there is none, each command
// runs at once and nothing is ever pending.

inline void RunCommand(const Command& command) {
  if (Stream* stream = Stream::Current()) return stream->Enqueue(command);
  const AutoreleasePool pool;
  Batch(&command, 1).RunAndWait();
}

// For host memory that a command uses. Call it after RunCommand.
inline void KeepUntilDone(std::shared_ptr<const void> memory,
                          int64_t bytes = 0) {
  if (Stream* stream = Stream::Current())
    stream->Keep(std::move(memory), bytes);
}

// A temporary. Its owner may drop it while commands that use it are pending.
inline std::shared_ptr<char[]> NewMemory(int64_t bytes) {
  const Stream* stream = Stream::Current();
  if (!stream) return std::shared_ptr<char[]>(new char[bytes]);
  const auto buffer = BufferPool::Instance().Allocate(stream->origin(), bytes);
  return {buffer.get(),
          [buffer, bytes](char*) { KeepUntilDone(buffer, bytes); }};
}

inline bool IsReady(const MemoryRange& range) {
  return !Stream::Current() || Stream::Current()->IsReady(range);
}

inline void WaitFor(const MemoryRange& range) {
  if (!IsReady(range)) Stream::Current()->Synchronize();
}

}  // namespace phi::mpsgen
