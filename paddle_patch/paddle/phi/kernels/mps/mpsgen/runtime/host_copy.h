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

// Copies and checks that the host makes, since it shares Paddle's MPS memory.

#pragma once

#include <algorithm>
#include <cstring>

#include "paddle/phi/kernels/mps/mpsgen/runtime/stream.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/strided_copy.h"

namespace phi::mpsgen {

// Calls visit(from element, to element) at every position of the shape.
template <typename Visit>
void ForEachElement(const Extents& shape,
                    const Operand& from,
                    const Operand& to,
                    Visit visit) {
  const int64_t from_bytes = BytesOf(from.dtype);
  const int64_t to_bytes = BytesOf(to.dtype);
  Extents position(shape.size());
  int64_t from_index = 0;
  int64_t to_index = 0;
  for (int64_t left = Product(shape); left > 0; --left) {
    visit(from.data + from_index * from_bytes, to.data + to_index * to_bytes);
    for (size_t d = shape.size(); d-- > 0;) {
      const int64_t move = ++position[d] < shape[d] ? 1 : 1 - shape[d];
      from_index += move * from.strides[d];
      to_index += move * to.strides[d];
      if (move == 1) break;
      position[d] = 0;
    }
  }
}

// Calls visit(element) for each element, once the GPU has computed them.
template <typename Visit>
void ReadOnHost(Extents shape, Operand operand, Visit visit) {
  // The leading axis lets a 0-d tensor be walked like any other.
  shape.insert(shape.begin(), 1);
  operand.strides.insert(operand.strides.begin(), 0);
  WaitFor(SpanOf(shape, operand));
  ForEachElement(shape, operand, operand, [&](const char* element, char*) {
    visit(element);
  });
}

inline int64_t ReadInteger(const char* element, DataType dtype) {
  if (dtype == DataType::INT32)
    return *reinterpret_cast<const int32_t*>(element);
  return *reinterpret_cast<const int64_t*>(element);
}

inline double ReadNumber(const char* element, DataType dtype) {
  if (dtype == DataType::FLOAT32)
    return *reinterpret_cast<const float*>(element);
  return static_cast<double>(ReadInteger(element, dtype));
}

// Copies between layouts. Where the dtypes differ, it widens a number to
// float64 or a complex type, which the GPU cannot do. If the host would have to
// wait for the memory, the GPU makes the copy where it can.
inline void CopyElements(const Extents& shape,
                         const Operand& from,
                         const Operand& to) {
  if (Product(shape) == 0) return;
  if (!IsReady(SpanOf(shape, from)) ||
      !IsReady(SpanOf(shape, to, /*is_written=*/true))) {
    Stream& stream = *Stream::Current();
    if (from.dtype == to.dtype) {
      const auto copy =
          StridedCopyCommand(IntegerCopyArgs(stream.origin(), shape, from, to));
      if (copy) return stream.Enqueue(*copy);
    }
    stream.Synchronize();
  }
  const size_t bytes = SizeOf(to.dtype);
  const bool has_runs =
      !shape.empty() && from.strides.back() == 1 && to.strides.back() == 1;
  if (from.dtype == to.dtype && has_runs) {
    const Extents runs(shape.begin(), shape.end() - 1);
    return ForEachElement(
        runs, from, to, [&](const char* source, char* target) {
          std::memcpy(target, source, shape.back() * bytes);
        });
  }
  ForEachElement(shape, from, to, [&](const char* source, char* target) {
    if (from.dtype == to.dtype) {
      std::memcpy(target, source, bytes);
    } else if (to.dtype == DataType::COMPLEX64) {
      const float parts[] = {static_cast<float>(ReadNumber(source, from.dtype)),
                             0};
      std::memcpy(target, parts, bytes);
    } else {
      const double parts[] = {ReadNumber(source, from.dtype), 0};
      std::memcpy(target, parts, bytes);
    }
  });
}

inline bool HasZero(const Extents& shape, const Operand& integers) {
  const size_t bytes = SizeOf(integers.dtype);
  const int64_t zero = 0;
  bool found = false;
  ReadOnHost(integers.Shape(shape), integers, [&](const char* element) {
    found |= std::memcmp(element, &zero, bytes) == 0;
  });
  return found;
}

}  // namespace phi::mpsgen
