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

// Copies between any two layouts on the GPU, bit for bit.

#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/utility_command.h"

namespace phi::mpsgen {

// Starts and strides are in elements. A stride may be negative.
struct StridedCopyParams {
  static constexpr size_t kMaxRank = 10;
  int32_t count, rank, from_start, to_start;
  int32_t shape[kMaxRank], from_strides[kMaxRank], to_strides[kMaxRank];
};

// A copy's arguments as integers of at most 4 bytes, so that every bit stays as
// it is. A complex number may be aligned only as its parts are.
inline LaunchArgs IntegerCopyArgs(const LaunchArgs& origin,
                                  const Extents& shape,
                                  const Operand& from,
                                  const Operand& to) {
  const int64_t bytes = BytesOf(from.dtype);
  const int64_t word = std::min<int64_t>(bytes, 4);
  const DataType dtype = word == 4   ? DataType::INT32
                         : word == 2 ? DataType::INT16
                                     : DataType::INT8;
  LaunchArgs launch = {origin.kernel, origin.device, dtype, shape, {from, to}};
  launch.shape.push_back(bytes / word);
  for (Operand& operand : launch.operands) {
    operand.dtype = dtype;
    for (int64_t& stride : operand.strides) stride *= bytes / word;
    operand.strides.push_back(1);
  }
  return Collapsed(launch);
}

// `launch` comes from IntegerCopyArgs. The result is empty if the copy has too
// many axes, or needs 64-bit offsets.
inline std::optional<Command> StridedCopyCommand(const LaunchArgs& launch) {
  const Operand& from = launch.operands[0];
  const Operand& to = launch.operands[1];
  const std::vector<MemoryRange> ranges = {
      SpanOf(launch.shape, from),
      SpanOf(launch.shape, to, /*is_written=*/true)};
  if (launch.shape.size() > StridedCopyParams::kMaxRank ||
      std::max(ranges[0].bytes, ranges[1].bytes) > limits.narrow_index)
    return std::nullopt;

  const int64_t word = BytesOf(launch.dtype);
  StridedCopyParams params = {};
  params.count = Product(launch.shape);
  params.rank = launch.shape.size();
  params.from_start = (from.data - ranges[0].data) / word;
  params.to_start = (to.data - ranges[1].data) / word;
  std::copy(launch.shape.begin(), launch.shape.end(), params.shape);
  std::copy(from.strides.begin(), from.strides.end(), params.from_strides);
  std::copy(to.strides.begin(), to.strides.end(), params.to_strides);
  const char* element = word == 4 ? "int" : word == 2 ? "short" : "char";
  return UtilityCommand(launch,
                        kStridedCopySource,
                        "strided_copy",
                        element,
                        ranges,
                        params,
                        params.count);
}

}  // namespace phi::mpsgen
