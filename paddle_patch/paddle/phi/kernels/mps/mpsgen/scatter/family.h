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

// Writes values into a copy of a tensor, at given indices.
//
// It is a shader in both lowerings, since Apple does not say in which order
// MPSGraph's scatters take equal indices.

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/scatter/sorted.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/tiles.h"

namespace phi::mpsgen {

inline ScatterMode ModeNamed(const std::string& name) {
  const std::vector<std::string> names = {
      "set", "add", "mul", "mean", "max", "min"};
  CheckChoice("a scatter's mode", name, names);
  return ScatterMode(std::find(names.begin(), names.end(), name) -
                     names.begin());
}

inline View Scatter(LaunchPlan* plan,
                    const View& x,
                    const View& index,
                    View values,
                    const Indexing& at,
                    const std::string& mode_name,
                    bool include_self) {
  const ScatterMode mode = ModeNamed(mode_name);
  CheckFits(at, x, index);
  Require(BroadcastShapes({at.shape, values.shape}) == at.shape,
          "values of shape " + Listed(values.shape) + " do not fit " +
              Listed(at.shape));
  Require(DomainOf(x.dtype()) != Domain::kComplex &&
              DomainOf(values.dtype()) != Domain::kComplex,
          "it cannot scatter complex numbers");
  if (Product(at.shape) == 0) return x;
  values = Readable(plan, values);
  const LoopAxes axes = AxesOf(at, values);
  const ScatterRows rows = RowsOf(at, axes);
  const Combining combining = {mode, include_self};
  // A later stage must not read a rounded result.
  const bool may_round = mode != kSet || values.dtype() != x.dtype();
  const View out = plan->DenseCopy(
      x, may_round && IsFloat(x) ? DataType::FLOAT32 : x.dtype());
  AddExternKernel(plan,
                  {values, DenseIndex(plan, index)},
                  {out},
                  FitsTiles(rows, axes)
                      ? TileScatter(rows, combining, at.bad_index)
                      : SortedScatter(rows, axes, combining, at.bad_index));
  return out;
}

}  // namespace phi::mpsgen
