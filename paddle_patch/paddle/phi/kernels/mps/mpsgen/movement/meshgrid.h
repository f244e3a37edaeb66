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

// Spreads vectors over a grid, each along an axis of its own, and sums back.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/movement/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_reduction.h"

namespace phi::mpsgen {

inline Extents GridShape(const Views& vectors) {
  Extents shape;
  for (const View& each : vectors) {
    Require(each.shape.size() < 2, "a grid is made of vectors and numbers");
    shape.push_back(Product(each.shape));
  }
  return shape;
}

inline Views Meshgrid(Views vectors) {
  const Extents shape = GridShape(vectors);
  for (size_t d = 0; d < vectors.size(); ++d) {
    Extents strides(shape.size(), 0);
    if (shape[d] > 1) strides[d] = vectors[d].strides[0];
    vectors[d].shape = shape;
    vectors[d].strides = strides;
  }
  return vectors;
}

// The adjoint of Meshgrid: each grid, summed over all axes but its own.
inline Views GridSums(LaunchPlan* plan, const Views& grids, const Views& like) {
  const Extents shape = GridShape(like);
  Require(grids.size() == like.size(), "each vector needs one grid");
  Views sums;
  for (size_t d = 0; d < grids.size(); ++d) {
    const View& grid = grids[d];
    Require(grid.shape == shape,
            "shape " + Listed(grid.shape) + " is not that of the grid");
    if (Product(shape) == 0) {
      sums.push_back(Zeros(like[d].shape, grid.dtype()));
      continue;
    }
    GridSumParams params;
    params.size = shape[d];
    params.inner = Product(From(shape, d + 1));
    params.terms = Product(shape) / shape[d];
    sums.push_back(Temporary(like[d].shape, NumberType(grid.dtype())));
    AddExternKernel(
        plan, {Dense(plan, grid)}, {sums.back()}, [=](const ExternArgs& args) {
          RunSums(args,
                  params,
                  {kGridSumSource, {kMovementParamsSource}},
                  params.terms);
        });
  }
  return sums;
}

}  // namespace phi::mpsgen
