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

// Replaces the operands that a lowering cannot take with dense copies.

#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/host_copy.h"

namespace phi::mpsgen {

class Scratch {
 public:
  explicit Scratch(LaunchArgs* launch) : launch_(*launch) {}

  void MakeInputDense(size_t index) {
    Operand& input = launch_.operands[index];
    if (input.IsDense(launch_.shape)) return;
    const Operand copy = DenseLike(input);
    CopyElements(copy.Shape(launch_.shape), input, copy);
    input = copy;
  }

  // The GPU writes a dense array, which CopyBack copies to the output.
  void RedirectOutput(size_t index) {
    Operand& output = launch_.operands[launch_.input_count() + index];
    const Operand copy = DenseLike(output);
    redirected_.emplace_back(copy, output);
    output = copy;
  }

  void CopyBack() const {
    for (const auto& [copy, output] : redirected_)
      CopyElements(output.Shape(launch_.shape), copy, output);
  }

  // Whether writing an output would overwrite an input before it is read.
  bool ClobbersInput(const Operand& output, bool may_run_in_place) const {
    for (size_t i = 0; i < launch_.input_count(); ++i) {
      const Operand& input = launch_.operands[i];
      const bool overlaps =
          SpanOf(launch_.shape, input).Overlaps(SpanOf(launch_.shape, output));
      if (overlaps && !(may_run_in_place && launch_.IsInPlace(input, output)))
        return true;
    }
    return false;
  }

 private:
  Operand DenseLike(Operand operand) {
    operand.strides = operand.DenseStrides(launch_.shape);
    operand.data =
        memory_.emplace_back(NewMemory(operand.Bytes(launch_.shape))).get();
    return operand;
  }

  LaunchArgs& launch_;
  std::vector<std::pair<Operand, Operand>> redirected_;
  std::vector<std::shared_ptr<char[]>> memory_;
};

}  // namespace phi::mpsgen
