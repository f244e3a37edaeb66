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

#include "paddle/phi/kernels/mps/mpsgen/shapes.h"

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

}  // namespace phi::mpsgen
