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

// The hook through which `capture` records a model. Paddle itself never sets
// it.

#pragma once

#include <memory>

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_args.h"

namespace phi::mpsgen {

struct Command;
struct IndexCheck;

// A replay runs no host code. So whatever touches a tensor's memory hands its
// job to the recorder, which does it, and notes how the GPU can repeat it.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual std::shared_ptr<char[]> NewMemory(int64_t bytes) = 0;
  virtual void Run(const Command& command) = 0;
  virtual void CopyElements(const Extents& shape,
                            const Operand& from,
                            const Operand& to) = 0;
  virtual bool HasZero(const Extents& shape, const Operand& integers) = 0;
  virtual std::shared_ptr<char[]> CheckIndices(const LaunchArgs& launch,
                                               const IndexCheck& check) = 0;
  // For a read that the GPU cannot repeat.
  virtual void HostReads(const Extents& shape, const Operand& operand) = 0;
};

inline Recorder*& ActiveRecorder() {
  static thread_local Recorder* recorder = nullptr;
  return recorder;
}

}  // namespace phi::mpsgen
