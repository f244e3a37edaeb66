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

// Shapes, axes and other lists of integers, computed on the host on each call.

#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/errors.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_args.h"

namespace phi::mpsgen {

// The kernel that this thread is in, for messages.
inline const char*& RunningKernel() {
  static thread_local const char* kernel = "";
  return kernel;
}

// For a call that does not fit the formula. Paddle's CPU kernels take many more
// calls than they document, so this has the same error code as Decline.
[[noreturn]] inline void Reject(const std::string& cause) {
  PADDLE_THROW(common::errors::Unimplemented(
      "MPS kernel %s: %s.", RunningKernel(), cause));
}

inline void Require(bool holds, const std::string& otherwise) {
  if (!holds) Reject(otherwise);
}

inline std::string Listed(const Extents& values) {
  std::string text;
  for (int64_t value : values)
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "[" + text + "]";
}

template <typename Integer>
Extents Ints(const std::vector<Integer>& values) {
  return Extents(values.begin(), values.end());
}

inline int64_t Length(const Extents& values) { return values.size(); }

inline Extents Range(int64_t count) {
  Extents values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// An index into a list, or an axis. A negative one counts from the end.
inline size_t CheckedIndex(int64_t index, int64_t count, const char* noun) {
  if (index < -count || index >= count) {
    Reject(noun + (" " + std::to_string(index)) + " is outside " +
           Listed({-count, count - 1}));
  }
  return index < 0 ? index + count : index;
}

inline int64_t Item(const Extents& values, int64_t index) {
  return values[CheckedIndex(index, Length(values), "index")];
}

// Unlike in Python, a bound past either end is an error.
inline size_t CheckedBound(int64_t bound, int64_t count) {
  return bound == count ? count : CheckedIndex(bound, count, "index");
}

inline Extents Between(const Extents& values, int64_t start, int64_t stop) {
  const size_t first = CheckedBound(start, Length(values));
  const size_t end = std::max(first, CheckedBound(stop, Length(values)));
  return Extents(values.begin() + first, values.begin() + end);
}

inline Extents From(const Extents& values, int64_t start) {
  return Between(values, start, Length(values));
}

inline Extents Joined(Extents first, const Extents& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline int64_t FloorDivide(int64_t a, int64_t b) {
  if (b == 0) Reject("a size or an axis is divided by zero");
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

inline int64_t Remainder(int64_t a, int64_t b) {
  return a - FloorDivide(a, b) * b;
}

inline Extents BroadcastShapes(const std::vector<Extents>& shapes) {
  Extents common;
  for (const Extents& shape : shapes) {
    if (shape.size() > common.size())
      common.insert(common.begin(), shape.size() - common.size(), 1);
    const size_t lead = common.size() - shape.size();
    for (size_t d = 0; d < shape.size(); ++d) {
      int64_t& extent = common[lead + d];
      if (extent == 1) extent = shape[d];
      if (shape[d] < 0 || (shape[d] != 1 && shape[d] != extent))
        Reject("shape " + Listed(shape) + " does not fit the other tensors");
    }
  }
  return common;
}

// 1 for each dimension that is among the axes. As in Paddle, a tensor of rank 0
// takes axis 0 or -1.
inline Extents AxisMask(size_t rank, const Extents& axes) {
  Extents mask(std::max<size_t>(rank, 1));
  for (int64_t axis : axes) {
    if (mask[CheckedIndex(axis, Length(mask), "axis")]++)
      Reject("the axes " + Listed(axes) + " name one axis twice");
  }
  mask.resize(rank);
  return mask;
}

inline Extents ReducedShape(Extents shape, const Extents& axes) {
  const Extents mask = AxisMask(shape.size(), axes);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (mask[d]) shape[d] = 1;
  }
  return shape;
}

inline void CheckChoice(const char* name,
                        const std::string& value,
                        const std::vector<std::string>& choices) {
  if (std::count(choices.begin(), choices.end(), value)) return;
  std::string listed;
  for (const std::string& choice : choices) listed += ", " + choice;
  Reject(name + (" is '" + value) + "', and must be one of" + listed.substr(1));
}

}  // namespace phi::mpsgen
