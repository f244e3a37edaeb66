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

// Host values that only some formulas ask for.

#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/stage.h"

namespace phi::mpsgen {

// Paddle sums int32 and bool as int64. Narrower integers keep their dtype.
inline DataType SumType(DataType dtype) {
  return dtype == DataType::INT32 || dtype == DataType::BOOL ? DataType::INT64
                                                             : dtype;
}

inline int64_t CountAlong(const Extents& shape, const Extents& axes) {
  const Extents mask = AxisMask(shape.size(), axes);
  int64_t count = 1;
  for (size_t d = 0; d < shape.size(); ++d) count *= mask[d] ? shape[d] : 1;
  return count;
}

// The axes along which a tensor of the shape part was broadcast to whole.
inline Extents BroadcastAxes(const Extents& whole, const Extents& part) {
  if (BroadcastShapes({whole, part}) != whole)
    Reject("shape " + Listed(whole) + " cannot be summed to " + Listed(part));
  const size_t lead = whole.size() - part.size();
  Extents axes;
  for (size_t d = 0; d < whole.size(); ++d) {
    if (d < lead || part[d - lead] != whole[d]) axes.push_back(d);
  }
  return axes;
}

using Reals = std::vector<double>;

inline int64_t Length(const Reals& values) { return values.size(); }

// Scalars keep their dtype, so an int64 past 2^53 stays exact.
using Scalars = std::vector<Scalar>;

inline int64_t Length(const Scalars& values) { return values.size(); }

inline bool HasNegative(const Extents& values) {
  return !values.empty() && *std::min_element(values.begin(), values.end()) < 0;
}

inline Extents Every(const Extents& values, int64_t step) {
  Require(step > 0, "the step of a slice is not positive");
  Extents some;
  for (size_t i = 0; i < values.size(); i += step) some.push_back(values[i]);
  return some;
}

// The elements of an input, which the host can read since memory is shared.
inline Scalars ScalarsOf(const View& x) {
  if (x.dtype() != NumberType(x.dtype()))
    Decline(RunningKernel(), "the host reads only float32, int32 and int64");
  CheckReadable(x);
  x.memory->FetchData();
  Scalars values;
  ReadOnHost(x.shape, x.Over(x.shape), [&](const char* element) {
    if (x.dtype() == DataType::FLOAT32) {
      values.emplace_back(ReadNumber(element, x.dtype()));
    } else {
      values.emplace_back(ReadInteger(element, x.dtype()));
    }
  });
  return values;
}

inline Scalars ScalarsOf(const Views& tensors) {
  Scalars values;
  for (const View& each : tensors) {
    for (const Scalar& value : ScalarsOf(each)) values.push_back(value);
  }
  return values;
}

inline Scalars ScalarsOf(const Scalar& x) { return {x}; }
inline Scalars ScalarsOf(const Reals& x) { return Scalars(x.begin(), x.end()); }

template <typename Number>
std::vector<Number> Converted(const Scalars& values) {
  std::vector<Number> numbers;
  for (const Scalar& value : values) numbers.push_back(value.to<Number>());
  return numbers;
}

template <typename Input>
Reals RealsOf(const Input& x) {
  return Converted<double>(ScalarsOf(x));
}

template <typename Input>
double OnlyReal(const Input& x) {
  const Reals values = RealsOf(x);
  Require(values.size() == 1, "it needs a single number");
  return values[0];
}

template <typename Input>
Extents Items(const Input& x) {
  return Converted<int64_t>(ScalarsOf(x));
}

inline int64_t IntegerSteps(int64_t start, int64_t end, int64_t step) {
  Require(step != 0, "the step is 0");
  if (step > 0 ? end <= start : end >= start) return 0;
  // The distance between two int64 values may need all 64 bits.
  const uint64_t distance = static_cast<uint64_t>(std::max(start, end)) -
                            static_cast<uint64_t>(std::min(start, end));
  const uint64_t stride = step > 0 ? step : -static_cast<uint64_t>(step);
  const uint64_t steps = (distance - 1) / stride + 1;
  Require(steps < 0x1p53, "there are too many steps");
  return steps;
}

// How many steps lie from start up to end, counted in the dtype's arithmetic.
inline int64_t StepsBetween(const Scalars& start,
                            const Scalars& end,
                            const Scalars& step,
                            DataType dtype) {
  Require(start.size() == 1 && end.size() == 1 && step.size() == 1,
          "start, end and step must be single numbers");
  Require(std::isfinite(start[0].to<double>() + end[0].to<double>() +
                        step[0].to<double>()),
          "start, end and step must be finite");
  if (DomainOf(dtype) != Domain::kFloat) {
    return IntegerSteps(
        start[0].to<int64_t>(), end[0].to<int64_t>(), step[0].to<int64_t>());
  }
  const float steps =
      (end[0].to<float>() - start[0].to<float>()) / step[0].to<float>();
  Require(std::fabs(steps) < 0x1p53,
          "the step is 0, or there are too many steps");
  return std::ceil(std::max(steps, 0.0f));
}

}  // namespace phi::mpsgen
