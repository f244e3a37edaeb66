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

// Which of a scatter's values may have the same target.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/index/offsets.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/params.h"

namespace phi::mpsgen {

// Only along an axis that does not move in x can two values have one target.
// So the indices form rows: those axes come last, after the index's others.
struct ScatterRows {
  // A loop over all the rows. A bad index gets the offset -1.
  IndexParams index;
  // A loop over one row.
  Loop rivals;
};

inline ScatterRows RowsOf(const Indexing& at, const LoopAxes& axes) {
  LoopAxes rows, rivals;
  for (const LoopAxis& axis : axes) {
    if (!IsSliced(axis)) (axis.x_stride == 0 ? rivals : rows).push_back(axis);
  }
  rows.insert(rows.end(), rivals.begin(), rivals.end());
  IndexParams index = ParamsOf(at, Merged(rows));
  index.fallback = -1;
  return {index, LoopOf(Merged(rivals))};
}

}  // namespace phi::mpsgen
