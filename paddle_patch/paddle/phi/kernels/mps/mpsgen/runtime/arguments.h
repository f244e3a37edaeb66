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

// Paddle's tensors and attributes, as LaunchArgs holds them.

#pragma once

#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/errors.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/host_copy.h"

namespace phi::mpsgen {

inline Extents ExtentsOf(const DDim& dims) {
  return Extents(dims.Get(), dims.Get() + std::max(dims.size(), 0));
}

inline Extents ShapeOf(const DenseTensor& tensor) {
  return ExtentsOf(tensor.dims());
}

inline Extents StridesOf(const DenseTensor& tensor) {
  const Extents strides = ExtentsOf(tensor.strides());
  const Extents shape = ShapeOf(tensor);
  return strides.size() == shape.size() ? strides : FullStrides(shape);
}

inline char* DataOf(const DenseTensor& tensor) {
  return static_cast<char*>(const_cast<void*>(tensor.data()));
}

inline Operand OperandOver(const DenseTensor& tensor, const Extents& common) {
  return OperandOver(DataOf(tensor),
                     tensor.dtype(),
                     ShapeOf(tensor),
                     StridesOf(tensor),
                     common);
}

inline void CheckWritable(const char* kernel, const DenseTensor& out) {
  const Extents shape = ShapeOf(out);
  if (OperandOver(out, shape).Shape(shape) != shape) {
    ThrowInvalid(kernel,
                 "elements of the output share memory. Clone the tensor first");
  }
}

// A GPU does not trap on an integer division by zero, so the host looks first.
inline void CheckDivisor(const char* kernel, const DenseTensor& divisor) {
  if (NumberType(divisor.dtype()) == DataType::FLOAT32 || divisor.numel() == 0)
    return;
  const Extents shape = ShapeOf(divisor);
  if (HasZero(shape, OperandOver(divisor, shape))) {
    ThrowInvalid(kernel,
                 "Integer division by zero encountered. Check the divisor");
  }
}

inline bool IsSubnormal(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL;
}

// For an attribute whose exact size matters, such as a factor. The GPU cannot
// compute with a subnormal one. In float16 the difference is too small to show.
template <typename T>
void DeclineIfSubnormal(const char* kernel, const Scalar& value) {
  const DataType dtype = DataTypeOf<T>();
  if (NumberType(dtype) == DataType::FLOAT32 && dtype != DataType::FLOAT16 &&
      IsSubnormal(value.to<float>())) {
    Decline(kernel, "the GPU would read a subnormal attribute as 0");
  }
}

// Paddle's elementwise kernels for bool convert their attributes to bool.
template <typename T>
Scalar AttributeFor(const Scalar& value) {
  return std::is_same_v<T, bool> ? Scalar(value.to<bool>()) : value;
}

// The GPU reads a subnormal as 0, which would defeat a guard such as x + 1e-40.
// So a subnormal becomes the smallest normal number of its sign.
inline float RoundedUpToNormal(float value) {
  if (!IsSubnormal(value)) return value;
  return std::copysign(std::numeric_limits<float>::min(), value);
}

// Adds a value to LaunchArgs::attributes, for arithmetic in dtype.
inline void AppendAttribute(const Scalar& value,
                            DataType dtype,
                            std::vector<char>* attributes) {
  const auto append = [attributes](auto number) {
    const char* bytes = reinterpret_cast<const char*>(&number);
    attributes->insert(attributes->end(), bytes, bytes + sizeof(number));
  };
  if (NumberType(dtype) == DataType::FLOAT32) {
    append(RoundedUpToNormal(value.to<float>()));
  } else if (dtype == DataType::INT64) {
    append(value.to<int64_t>());
  } else if (dtype == DataType::BOOL) {
    // A number that is not 0, such as 0.5 or 2^32, must stay true.
    const int32_t whole = value.to<int32_t>();
    append(whole != 0 ? whole : static_cast<int32_t>(value.to<bool>()));
  } else {
    // Not by way of int64, which would turn -inf into 0.
    append(value.to<int32_t>());
  }
}

}  // namespace phi::mpsgen
