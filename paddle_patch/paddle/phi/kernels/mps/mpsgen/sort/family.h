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

// A stable merge sort for rows of any length.
//
// It is a shader in both lowerings. Apple does not say whether MPSGraph's sort
// is stable, and its argsort and top-k were reported to give wrong results.

#pragma once

#include <algorithm>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/host/family.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"
#include "paddle/phi/kernels/mps/mpsgen/sort/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/sort/params.h"

namespace phi::mpsgen {

// Twice over, a tile of 64-bit keys and their positions takes 24 of the 32 KB
// of threadgroup memory.
constexpr int64_t kLargestTile = 1024;
constexpr int64_t kMergedRuns = 8;

// The launch's shape is the number of tiles, and the elements in one.
inline DispatchPlan PlanSortTiles(const LaunchArgs& launch,
                                  int64_t max_threads) {
  const int64_t tile = launch.shape[1];
  DispatchPlan plan = {"sort_tiles"};
  plan.group = std::min(tile, max_threads);
  plan.count = launch.shape[0] * tile;
  plan.threads = launch.shape[0] * plan.group;
  plan.shared_bytes =
      2 * tile * (BytesOf(launch.out(1).dtype) + sizeof(int32_t));
  return plan;
}

// Sorts the rows of a dense [outer, length, inner] input. The first positions
// of each sorted row go to the output, which is [outer, count, inner]. Returns
// their keys. An int32 in ascending order is its own key.
inline View RunSort(const ExternArgs& args, bool descending) {
  const Extents& shape = args.inputs[0].shape;
  const int64_t count = args.outputs[0].shape[1];
  const DataType key_type = args.inputs[0].dtype() == DataType::INT64
                                ? DataType::INT64
                                : DataType::INT32;
  SortParams p = {};
  p.rows = shape[0] * shape[2];
  p.inner = shape[2];
  p.length = shape[1];
  p.run = 1;
  p.ways = std::min(PowerOfTwoFrom(p.length), kLargestTile);
  p.descending = descending;
  p.tile = std::max<int64_t>(p.ways, kGroup);
  ExternArgs pass = {args.kernel, args.device, args.inputs};
  for (bool is_first = true;; is_first = false) {
    const int64_t group_length = int64_t{p.run} * p.ways;
    const int64_t groups = CeilDiv(p.length, group_length);
    const int64_t in_last_group = p.length - (groups - 1) * group_length;
    p.merged_run = std::min(count, group_length);
    p.merged_length =
        (groups - 1) * p.merged_run + std::min(count, in_last_group);
    const Extents merged = {shape[0], p.merged_length, p.inner};
    pass.outputs = {
        groups == 1 ? args.outputs[0] : ScratchView(merged, DataType::INT32),
        ScratchView(merged, key_type)};
    if (is_first) {
      const Variant variant = {"sort_tiles",
                               "run_sort_tiles",
                               /*is_wide=*/false,
                               /*has_shared_memory=*/true};
      DispatchExtern(pass,
                     p,
                     {kKeysSource, {kSortParamsSource, kSearchSource}},
                     {{}, {kSortTilesSource}, {variant}, PlanSortTiles},
                     {CeilDiv(p.rows * groups * p.ways, p.tile), p.tile});
    } else {
      RunThreads(
          pass,
          p,
          {kMergeRunsSource, {kSortParamsSource, kKeysSource, kSearchSource}},
          int64_t{p.rows} * p.length);
    }
    if (groups == 1) return pass.outputs[1];
    pass.inputs = pass.outputs;
    p.length = p.merged_length;
    p.run = p.merged_run;
    p.ways = kMergedRuns;
  }
}

// As in Paddle, a tensor of rank 0 is a row of one.
inline Extents SortedShape(Extents shape, int64_t axis, int64_t count) {
  const int64_t length = CountAlong(shape, {axis});
  Require(count >= 0 && count <= length,
          "a row of " + std::to_string(length) + " has no first " +
              std::to_string(count));
  if (shape.empty()) Require(count == 1, "a tensor of rank 0 cannot be cut");
  if (!shape.empty()) shape[CheckedIndex(axis, Length(shape), "axis")] = count;
  return shape;
}

// The indices of each row's first `count` elements in sorted order.
inline View SortedIndices(LaunchPlan* plan,
                          const View& x,
                          int64_t axis,
                          int64_t count,
                          bool descending) {
  const Extents shape = SortedShape(x.shape, axis, count);
  if (Product(shape) == 0 || shape.empty())
    return Zeros(shape, DataType::INT64);
  const int64_t along = CheckedIndex(axis, Length(shape), "axis");
  const int64_t outer = Product(Between(shape, 0, along));
  const int64_t inner = Product(From(shape, along + 1));
  const View rows = Dense(plan, x, {outer, x.shape[along], inner});
  // A row is padded to a power of two.
  CheckExternSize(2 * Product(x.shape));
  const View indices = Temporary({outer, count, inner}, DataType::INT64);
  AddExternKernel(plan, {rows}, {indices}, [=](const ExternArgs& args) {
    RunSort(args, descending);
  });
  return Reshape(plan, indices, shape);
}

}  // namespace phi::mpsgen
