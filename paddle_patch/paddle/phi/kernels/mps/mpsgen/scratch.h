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

// Stands dense host copies in for the operands that a lowering cannot take.

#pragma once

#include <algorithm>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/host.h"

namespace phi::mpsgen {

// What a lowering can do without the host's help.
struct Abilities {
  bool reads_strides;
  bool reduces_in_place;
};

class Scratch {
 public:
  // result_type is the dtype that the GPU writes.
  Scratch(Work* work, Abilities abilities, DataType result_type)
      : work_(*work), out_(work->out()) {
    const Extents& shape = work->shape;
    const bool needs_full =
        work->along_axis || !(abilities.reads_strides || InputsSpanShape());
    for (size_t i = 0; i < work->input_count(); ++i) {
      Operand& input = work->operands[i];
      const Extents wanted =
          needs_full ? FullStrides(shape) : input.DenseStrides(shape);
      const bool runs_forward =
          *std::min_element(input.strides.begin(), input.strides.end()) >= 0;
      if (input.strides == wanted ||
          (abilities.reads_strides && runs_forward && !needs_full))
        continue;
      const Operand copy = Allocate(input.dtype, wanted);
      CopyElements(copy.Shape(shape), input, copy);
      input = copy;
    }
    const Extents dense = out_.DenseStrides(shape);
    if (result_type != out_.dtype || out_.strides != dense ||
        OutputClobbersInput(abilities)) {
      work->operands.back() = Allocate(result_type, dense);
    }
  }

  void DeliverOutput() const {
    if (work_.out().data != out_.data)
      CopyElements(out_.Shape(work_.shape), work_.out(), out_);
  }

 private:
  Operand Allocate(DataType dtype, const Extents& strides) {
    Operand operand{nullptr, dtype, strides};
    operand.data = memory_.emplace_back(operand.Bytes(work_.shape)).data();
    return operand;
  }

  // False for an expanded view, whose shape is larger than its memory.
  bool InputsSpanShape() const {
    for (size_t d = 0; d < work_.shape.size(); ++d) {
      bool spanned = false;
      for (size_t i = 0; i < work_.input_count(); ++i)
        spanned |= work_.operands[i].strides[d] != 0;
      if (!spanned) return false;
    }
    return true;
  }

  bool OutputClobbersInput(Abilities abilities) const {
    const bool may_alias = abilities.reduces_in_place || !work_.along_axis;
    for (size_t i = 0; i < work_.input_count(); ++i) {
      const Operand& input = work_.operands[i];
      const bool overlaps = input.data < out_.data + out_.Bytes(work_.shape) &&
                            out_.data < input.data + input.Bytes(work_.shape);
      if (overlaps &&
          !(may_alias && work_.IsInPlace(input) && !work_.IsSummed()))
        return true;
    }
    return false;
  }

  const Work& work_;
  const Operand out_;
  std::vector<std::vector<char>> memory_;
};

}  // namespace phi::mpsgen
