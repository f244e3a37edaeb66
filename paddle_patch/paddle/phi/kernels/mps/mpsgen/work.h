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

// One output to compute, as pointers and strides over a common shape.

#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/dtypes.h"

namespace phi::mpsgen {

using Extents = std::vector<int64_t>;

inline int64_t Product(const Extents& extents) {
  int64_t product = 1;
  for (int64_t extent : extents) product *= extent;
  return product;
}

inline Extents FullStrides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;)
    strides[d - 1] = strides[d] * shape[d];
  return strides;
}

struct Operand {
  char* data;
  DataType dtype;
  // In elements. Where it is 0, an input is broadcast and the output is summed.
  Extents strides;

  // The operand's own shape: 1 wherever it does not move.
  Extents Shape(Extents common) const {
    for (size_t d = 0; d < common.size(); ++d) {
      if (strides[d] == 0) common[d] = 1;
    }
    return common;
  }

  // The strides that it would have with no gaps.
  Extents DenseStrides(const Extents& common) const {
    Extents dense(common.size());
    int64_t step = 1;
    for (size_t d = common.size(); d-- > 0;) {
      if (strides[d] == 0) continue;
      dense[d] = step;
      step *= common[d];
    }
    return dense;
  }

  // Elements from its first to its last. Strides must not be negative.
  int64_t Span(const Extents& common) const {
    int64_t span = 1;
    for (size_t d = 0; d < common.size(); ++d)
      span += (common[d] - 1) * strides[d];
    return span;
  }

  int64_t Bytes(const Extents& common) const {
    return Span(common) * BytesOf(dtype);
  }
};

struct Work {
  const char* kernel;
  void* device;
  DataType dtype;
  // Along an axis, the shape is [outer, axis, inner].
  bool along_axis;
  Extents shape;
  // The inputs, then the output.
  std::vector<Operand> operands;
  // The attributes, packed as NumberType(dtype).
  std::vector<char> attributes;

  size_t input_count() const { return operands.size() - 1; }
  const Operand& out() const { return operands.back(); }
  bool IsSummed(size_t d) const { return out().strides[d] == 0; }

  bool IsSummed() const { return out().Shape(shape) != shape; }

  // Whether an input is the output, element for element.
  bool IsInPlace(const Operand& input) const {
    return input.data == out().data && input.dtype == out().dtype &&
           input.strides == out().strides;
  }
};

// Merges neighbouring dimensions that every operand walks as one.
inline Work Collapsed(Work work) {
  for (size_t d = work.shape.size(); d-- > 1;) {
    bool merges = true;
    for (const Operand& operand : work.operands) {
      merges &= operand.strides[d - 1] == operand.strides[d] * work.shape[d];
    }
    if (!merges) continue;
    work.shape[d] *= work.shape[d - 1];
    work.shape.erase(work.shape.begin() + d - 1);
    for (Operand& operand : work.operands) {
      operand.strides.erase(operand.strides.begin() + d - 1);
    }
  }
  return work;
}

}  // namespace phi::mpsgen
