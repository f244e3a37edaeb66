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

#include <cmath>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/stage.h"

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

// The elements of an input, which the host can read since memory is shared.
inline Reals RealsOf(const View& x) {
  if (x.dtype() != NumberType(x.dtype()))
    Decline(RunningKernel(), "the host reads only float32, int32 and int64");
  CheckReadable(x);
  Reals values;
  const Extents shape = Joined({1}, x.shape);
  const Operand operand = x.Over(shape);
  if (Recorder* recorder = ActiveRecorder())
    recorder->HostReads(shape, operand);
  ForEachElement(shape, operand, operand, [&](const char* element, char*) {
    values.push_back(ReadNumber(element, x.dtype()));
  });
  return values;
}

inline Reals RealsOf(const Scalar& x) { return {x.to<double>()}; }

inline Extents Items(const Views& tensors) {
  Extents items;
  for (const View& each : tensors) items = Joined(items, Ints(RealsOf(each)));
  return items;
}

inline Extents Items(const View& x) { return Items(Views{x}); }

// How many steps lie from start up to end, counted in the dtype's arithmetic.
inline int64_t StepsBetween(const Reals& start,
                            const Reals& end,
                            const Reals& step,
                            DataType dtype) {
  Require(start.size() == 1 && end.size() == 1 && step.size() == 1,
          "start, end and step must be single numbers");
  double steps =
      (std::trunc(end[0]) - std::trunc(start[0])) / std::trunc(step[0]);
  if (DomainOf(dtype) == Domain::kFloat)
    steps = (static_cast<float>(end[0]) - static_cast<float>(start[0])) /
            static_cast<float>(step[0]);
  Require(std::fabs(steps) < 0x1p53, "the step is 0, or an end is not finite");
  return std::ceil(std::max(steps, 0.0));
}

}  // namespace phi::mpsgen
