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

// How each dtype is computed.

#pragma once

#include <cstdint>

#include "paddle/phi/common/data_type.h"

namespace phi::mpsgen {

enum class Domain { kFloat, kInteger, kBool, kComplex };

template <typename T>
DataType DataTypeOf() {
  return CppTypeToDataType<T>::Type();
}

inline int64_t BytesOf(DataType dtype) {
  return static_cast<int64_t>(SizeOf(dtype));
}

inline Domain DomainOf(DataType dtype) {
  switch (dtype) {
    case DataType::FLOAT32:
    case DataType::FLOAT16:
    case DataType::BFLOAT16:
      return Domain::kFloat;
    case DataType::COMPLEX64:
      return Domain::kComplex;
    case DataType::BOOL:
      return Domain::kBool;
    default:
      return Domain::kInteger;
  }
}

inline bool IsDeviceType(DataType dtype) {
  return DomainOf(dtype) != Domain::kInteger || dtype == DataType::INT32 ||
         dtype == DataType::INT64 || dtype == DataType::INT8 ||
         dtype == DataType::INT16 || dtype == DataType::UINT8;
}

// A cast to a type that the GPU lacks is finished on the host.
inline bool IsWidenedOnHost(DataType result, DataType kernel) {
  return DomainOf(kernel) != Domain::kComplex &&
         (result == DataType::FLOAT64 || result == DataType::COMPLEX64 ||
          result == DataType::COMPLEX128);
}

// The type of a kernel's arithmetic. Narrower types are widened to it, and the
// result is rounded once.
inline DataType NumberType(DataType dtype) {
  if (DomainOf(dtype) == Domain::kFloat ||
      DomainOf(dtype) == Domain::kComplex) {
    return DataType::FLOAT32;
  }
  return dtype == DataType::INT64 ? dtype : DataType::INT32;
}

// The type that a result passes through on its way to being stored.
inline DataType WideType(DataType dtype) {
  return dtype == DataType::BOOL || dtype == DataType::COMPLEX64
             ? dtype
             : NumberType(dtype);
}

}  // namespace phi::mpsgen
