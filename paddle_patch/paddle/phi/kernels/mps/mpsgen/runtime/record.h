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

// A kernel call once it is planned, and the hook that can take it over. mpsgen
// uses the hook to run a whole program with one wait. Paddle never sets it.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/stage.h"

namespace phi::mpsgen {

struct OutputBinding {
  DenseTensor* tensor;
  View view;
  DataType dtype;
  // The stage that writes it directly, and can do so through its strides.
  Stage* writer = nullptr;
  // The tensor's dtype, where the host converts the GPU's result to it.
  std::optional<DataType> widened_dtype = std::nullopt;

  // Paddle could not infer a shape that depends on the values of an input.
  void SetShape() const {
    if (ShapeOf(*tensor) == view.shape && tensor->dims().size() >= 0) return;
    const DenseTensorMeta meta(dtype,
                               common::make_ddim(view.shape),
                               tensor->layout(),
                               tensor->offset());
    tensor->set_meta(meta);
  }
};

using PlanNodes = std::vector<std::shared_ptr<PlanNode>>;

struct PlannedCall {
  const char* kernel;
  const Lowering& lowering;
  const PlanNodes& nodes;
  // Also those that no node reads.
  const std::vector<std::shared_ptr<Memory>>& inputs;
  // Each is the whole of a temporary that has no data yet.
  const std::vector<OutputBinding>& outputs;
};

class Recorder {
 public:
  virtual ~Recorder() = default;

  // True if it has given each output memory, and will run the nodes later.
  virtual bool Record(const PlannedCall& call) = 0;
};

inline Recorder*& ActiveRecorder() {
  static thread_local Recorder* recorder = nullptr;
  return recorder;
}

}  // namespace phi::mpsgen
