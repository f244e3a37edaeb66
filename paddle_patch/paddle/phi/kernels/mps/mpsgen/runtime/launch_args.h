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

// What one graph or one shader computes, as pointers and strides over a common
// shape.

#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/dtypes.h"

namespace phi::mpsgen {

using Extents = std::vector<int64_t>;

// Variables, so that tests can reach each limit with small tensors.
struct Limits {
  // MPSGraph aborts at 2^31 elements or 2^32 bytes in one tensor.
  int64_t graph_elements = (int64_t{1} << 31) - 1;
  int64_t graph_bytes = (int64_t{1} << 32) - 1;
  // Past this, a shader counts in 64 bits.
  int64_t narrow_index = (int64_t{1} << 31) - 1;
};
inline Limits limits;

inline size_t PageOffset(const char* data) {
  return reinterpret_cast<uintptr_t>(data) % getpagesize();
}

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

template <typename T>
std::vector<char> AsBytes(const std::vector<T>& values) {
  const char* start = reinterpret_cast<const char*>(values.data());
  return {start, start + values.size() * sizeof(T)};
}

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

struct Operand {
  char* data;
  DataType dtype;
  // In elements. Where it is 0, an input is broadcast and an output is reduced.
  Extents strides;
  // For an input, whether only the outputs for whole rows depend on it.
  bool is_for_row_outputs = false;

  // The operand's own shape: 1 wherever its stride is 0.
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

  bool IsDense(const Extents& common) const {
    return strides == DenseStrides(common);
  }

  bool RunsForward() const {
    return strides.empty() ||
           *std::min_element(strides.begin(), strides.end()) >= 0;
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

// A tensor broadcast to a common shape, with the last dimensions aligned.
inline Operand OperandOver(char* data,
                           DataType dtype,
                           const Extents& shape,
                           const Extents& strides,
                           const Extents& common) {
  Operand operand{data, dtype, Extents(common.size())};
  const size_t lead = common.size() - shape.size();
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] != 1) operand.strides[lead + d] = strides[d];
  }
  return operand;
}

// What a stage computes, in one lowering or the other.
struct Formula {
  // A GraphBuilder.
  intptr_t graph = 0;
  // Metal source.
  const char* shader = nullptr;
};

struct LaunchArgs {
  const char* kernel;
  void* device;
  // The dtype whose arithmetic is used.
  DataType dtype;
  Extents shape;
  // The inputs, then the outputs.
  std::vector<Operand> operands;
  // The attributes, packed as NumberType(dtype).
  std::vector<char> attributes;
  size_t output_count = 1;
  // For work along rows, 1 at each dimension that a row spans. Otherwise empty.
  Extents row_dimensions = {};
  // The rows have no elements, though the shape shows one.
  bool has_empty_rows = false;
  // Host values that a graph or a shader is compiled for.
  Extents config = {};
  // If this is set, a Runner only writes its formula here, for the fuser.
  Formula* formula_out = nullptr;

  Domain domain() const { return DomainOf(dtype); }
  size_t input_count() const { return operands.size() - output_count; }
  const Operand& out(size_t index = 0) const {
    return operands[input_count() + index];
  }

  bool HasRows() const { return !row_dimensions.empty(); }

  // Without rows, an output dimension with stride 0 is summed over.
  bool IsReduced(size_t d) const {
    return HasRows() ? row_dimensions[d] != 0
                     : shape[d] != 1 && out().strides[d] == 0;
  }

  bool IsSummed() const { return !HasRows() && out().Shape(shape) != shape; }

  // False where all inputs are broadcast, so that none of them has the size.
  bool IsSpanned(size_t d) const {
    for (size_t i = 0; i < input_count(); ++i) {
      if (operands[i].strides[d] != 0) return true;
    }
    return false;
  }

  // Whether an input is that output, element for element, and only the thread
  // that writes an element needs its old value.
  bool IsInPlace(const Operand& input, const Operand& output) const {
    return input.data == output.data && input.dtype == output.dtype &&
           input.strides == output.strides &&
           (input.is_for_row_outputs || output.Shape(shape) == shape);
  }

  void EraseDimension(size_t d) {
    shape.erase(shape.begin() + d);
    if (HasRows()) row_dimensions.erase(row_dimensions.begin() + d);
    for (Operand& operand : operands)
      operand.strides.erase(operand.strides.begin() + d);
  }
};

// A generated function that hands LaunchArgs to its graph or its shader.
using Runner = void (*)(const LaunchArgs& launch);

// How a kernel was generated, for the stages that it does not write itself.
struct Lowering {
  Runner copy;
  // For an extern kernel that has both a graph and a shader.
  bool prefers_shaders;
};

// Leaves out dimensions of size 1, but one dimension always remains.
inline LaunchArgs Squeezed(LaunchArgs launch) {
  for (size_t d = launch.shape.size(); d-- > 0;) {
    if (launch.shape[d] == 1 && launch.shape.size() > 1)
      launch.EraseDimension(d);
  }
  if (Product(launch.shape) == 1) {
    launch.shape = {1};
    for (Operand& operand : launch.operands) operand.strides = {1};
  }
  return launch;
}

// Merges neighbouring dimensions that are contiguous in every operand.
inline LaunchArgs Collapsed(LaunchArgs launch) {
  launch = Squeezed(launch);
  for (size_t d = launch.shape.size(); d-- > 1;) {
    bool merges = launch.IsReduced(d - 1) == launch.IsReduced(d);
    for (const Operand& operand : launch.operands) {
      merges &= operand.strides[d - 1] == operand.strides[d] * launch.shape[d];
    }
    if (!merges) continue;
    launch.shape[d] *= launch.shape[d - 1];
    launch.EraseDimension(d - 1);
  }
  return launch;
}

}  // namespace phi::mpsgen
