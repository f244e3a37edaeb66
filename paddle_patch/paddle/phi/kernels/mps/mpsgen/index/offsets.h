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

// Checks indices against their axes, and turns them into offsets.
//
// The host does this if the indices are few and ready. Otherwise the GPU does,
// and a bad index is raised when the stream synchronizes.

#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/index/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/index/indexing.h"
#include "paddle/phi/kernels/mps/mpsgen/index/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

// The host takes about as long over this many as over encoding a few launches.
constexpr int64_t kMostIndicesOnHost = 4096;

using LoopAxes = std::vector<LoopAxis>;

// Without axes of size 1, and with neighbours merged where strides allow.
inline LoopAxes Merged(const LoopAxes& axes) {
  LoopAxes merged;
  for (LoopAxis axis : axes) {
    if (axis.size == 1) continue;
    const auto continues = [&](int LoopAxis::* stride) {
      return merged.back().*stride == int64_t{axis.size} * (axis.*stride);
    };
    if (!merged.empty() && continues(&LoopAxis::x_stride) &&
        continues(&LoopAxis::index_stride) &&
        continues(&LoopAxis::value_stride)) {
      axis.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

// The loop over a selection. A scatter's values broadcast to its shape.
inline LoopAxes AxesOf(const Indexing& at, const View& values = ShapeOnly({})) {
  CheckExternSize(Product(at.shape));
  const Extents in_index = OperandOver(nullptr,
                                       DataType::INT32,
                                       at.index_shape,
                                       FullStrides(at.index_shape),
                                       at.shape)
                               .strides;
  const Extents in_values =
      OperandOver(
          nullptr, values.dtype(), values.shape, values.strides, at.shape)
          .strides;
  LoopAxes axes;
  for (size_t d = 0; d < at.shape.size(); ++d) {
    axes.push_back({static_cast<int>(at.shape[d]),
                    static_cast<int>(at.strides[d]),
                    static_cast<int>(in_index[d] * Length(at.bounds)),
                    static_cast<int>(in_values[d])});
  }
  return Merged(axes);
}

// Along such an axis the index stays the same, and the elements of x differ.
inline bool IsSliced(const LoopAxis& axis) {
  return axis.index_stride == 0 && axis.x_stride != 0;
}

inline Loop LoopOf(const LoopAxes& axes) {
  Loop loop = {static_cast<int>(axes.size())};
  Require(axes.size() <= std::size(loop.axes), "the index has too many axes");
  std::copy(axes.begin(), axes.end(), loop.axes);
  return loop;
}

inline int64_t CountOf(const Loop& loop) {
  int64_t count = 1;
  for (int d = 0; d < loop.rank; ++d) count *= loop.axes[d].size;
  return count;
}

inline IndexParams ParamsOf(const Indexing& at, const LoopAxes& axes) {
  IndexParams params = {LoopOf(axes)};
  Require(at.bounds.size() <= std::size(params.bounds),
          "an index has too many coordinates");
  params.offset = at.offset;
  params.depth = at.bounds.size();
  std::copy(at.bounds.begin(), at.bounds.end(), params.bounds);
  std::copy(at.steps.begin(), at.steps.end(), params.steps);
  params.wraps = at.wraps;
  return params;
}

// An index with no coordinates is empty, and no buffer can be.
inline View DenseIndex(LaunchPlan* plan, const View& index) {
  if (Product(index.shape) > 0) return Dense(plan, index);
  return HostTensor(std::vector<int32_t>{0}, {1});
}

inline bool IsOnHost(const View& indices, int64_t most = kMostIndicesOnHost) {
  const int64_t count = Product(indices.shape);
  return count <= most &&
         IsReady({indices.data(), count * BytesOf(indices.dtype())});
}

inline int64_t IndexAt(const View& indices, int64_t i) {
  return ReadInteger(indices.data() + i * BytesOf(indices.dtype()),
                     indices.dtype());
}

// Throws at the first bad index.
inline void CheckOnHost(const char* kernel,
                        const View& indices,
                        const IndexParams& params,
                        BadIndex bad_index) {
  const int64_t count = params.depth ? Product(indices.shape) : 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = IndexAt(indices, i);
    const int64_t bound = params.bounds[i % params.depth];
    const int64_t least = params.wraps ? -bound : 0;
    if (index >= least && index < bound) continue;
    const std::string cause = "index " + std::to_string(index) +
                              " is outside " + Listed({least, bound - 1});
    if (bad_index == BadIndex::kValueError) ThrowInvalid(kernel, cause);
    ThrowOutOfRange(kernel, cause);
  }
}

// The int32 that the next shader sets if it finds a bad index.
inline View ErrorFlag(const char* kernel,
                      const View& indices,
                      const IndexParams& params,
                      BadIndex bad_index) {
  if (bad_index == BadIndex::kIgnored) return ScratchView({1}, DataType::INT32);
  if (IsOnHost(indices)) {
    CheckOnHost(kernel, indices, params, bad_index);
    return ScratchView({1}, DataType::INT32);
  }
  const auto raise = [=] {
    // The host finds the bad index again, in order to name it.
    CheckOnHost(kernel, indices, params, bad_index);
    ThrowOutOfRange(kernel, "an index is outside its axis");
  };
  char* flag = Stream::Current()->NewErrorFlag(raise);
  return {std::make_shared<Memory>(Memory{flag, DataType::INT32, 1}), {1}, {1}};
}

// For a launcher: integers that the host has computed.
inline View ScratchTable(std::vector<int32_t> values) {
  const auto kept = std::make_shared<std::vector<int32_t>>(std::move(values));
  return ScratchView({static_cast<int64_t>(kept->size())},
                     DataType::INT32,
                     {kept, reinterpret_cast<char*>(kept->data())});
}

// As selected_offset in loop.metal, for indices that have been checked.
inline View OffsetsOnHost(const View& indices, const IndexParams& params) {
  std::vector<int32_t> offsets(CountOf(params.loop), params.offset);
  for (size_t element = 0; element < offsets.size(); ++element) {
    int64_t first = 0;
    int64_t left = element;
    for (int d = params.loop.rank - 1; d >= 0; --d) {
      const LoopAxis& axis = params.loop.axes[d];
      offsets[element] += left % axis.size * axis.x_stride;
      first += left % axis.size * axis.index_stride;
      left /= axis.size;
    }
    for (int d = 0; d < params.depth; ++d) {
      const int64_t index = IndexAt(indices, first + d);
      offsets[element] +=
          (index < 0 ? index + params.bounds[d] : index) * params.steps[d];
    }
  }
  return ScratchTable(std::move(offsets));
}

// For each element of the loop, its offset in x as an int32.
inline View OffsetsOf(const ExternArgs& args,
                      const View& indices,
                      const IndexParams& params,
                      BadIndex bad_index) {
  const View flag = ErrorFlag(args.kernel, indices, params, bad_index);
  const int64_t count = CountOf(params.loop);
  if (bad_index != BadIndex::kIgnored && count <= kMostIndicesOnHost &&
      IsOnHost(indices))
    return OffsetsOnHost(indices, params);
  const View offsets = ScratchView({count}, DataType::INT32);
  RunPerElement({args.kernel, args.device, {indices}, {offsets, flag}},
                params,
                {kOffsetsSource, {kIndexParamsSource, kLoopSource}});
  return offsets;
}

}  // namespace phi::mpsgen
