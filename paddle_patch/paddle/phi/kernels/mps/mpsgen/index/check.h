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

// Checks indices against their axes, and flattens each to one int32 offset.

#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/index/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/index/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/arguments.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"

namespace phi::mpsgen {

// In these functions, the launch's only operand holds the indices.

// Throws at the first bad index.
inline std::shared_ptr<char[]> CheckIndicesOnHost(const LaunchArgs& launch,
                                                  const IndexCheck& check) {
  const Operand& indices = launch.operands[0];
  WaitFor(SpanOf(launch.shape, indices));
  const std::shared_ptr<char[]> offsets(
      new char[check.count * sizeof(int32_t)]);
  const char* next = indices.data;
  for (int64_t row = 0; row < check.count; ++row) {
    int64_t offset = 0;
    for (int d = 0; d < check.depth; ++d) {
      const int64_t size = check.sizes[d];
      const int64_t index = ReadInteger(next, indices.dtype);
      next += BytesOf(indices.dtype);
      const int64_t least = check.wraps ? -size : 0;
      if (index < least || index >= size) {
        const std::string cause = "index " + std::to_string(index) +
                                  " is outside " + Listed({least, size - 1});
        if (check.value_error) ThrowInvalid(launch.kernel, cause);
        ThrowOutOfRange(launch.kernel, cause);
      }
      offset = offset * size + (index < 0 ? index + size : index);
    }
    reinterpret_cast<int32_t*>(offsets.get())[row] = offset;
  }
  return offsets;
}

// Sets the int32 at error_flag if any index is bad.
inline Command CheckIndicesCommand(const LaunchArgs& launch,
                                   const IndexCheck& check,
                                   char* offsets,
                                   char* error_flag) {
  const Operand& indices = launch.operands[0];
  const int64_t word = sizeof(int32_t);
  static const auto& source =
      *new std::string(std::string(kIndexParamsSource) + kCheckIndicesSource);
  return UtilityCommand(
      launch,
      source.c_str(),
      "check_indices",
      indices.dtype == DataType::INT32 ? "int" : "long",
      {SpanOf(launch.shape, indices),
       {offsets, check.count * word, /*is_read=*/false, /*is_written=*/true},
       {error_flag, word, /*is_read=*/false, /*is_written=*/true}},
      check,
      check.count);
}

// If a pending command computes the indices, the GPU checks them, and the error
// is thrown when the stream synchronizes. The caller keeps the result until its
// command is done.
inline std::shared_ptr<char[]> CheckIndices(const LaunchArgs& launch,
                                            const IndexCheck& check) {
  if (IsReady(SpanOf(launch.shape, launch.operands[0])))
    return CheckIndicesOnHost(launch, check);
  Stream& stream = *Stream::Current();
  const std::shared_ptr<char[]> offsets =
      NewMemory(check.count * sizeof(int32_t));
  char* error_flag = stream.NewErrorFlag([launch, check] {
    // The host finds the bad index again, in order to name it.
    CheckIndicesOnHost(launch, check);
    ThrowOutOfRange(launch.kernel, "an index is outside its axis");
  });
  stream.Enqueue(CheckIndicesCommand(launch, check, offsets.get(), error_flag));
  return offsets;
}

}  // namespace phi::mpsgen
