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

// The scatter of single elements in short rows: see scatter_tiles.metal.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/scatter/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/rows.h"

namespace phi::mpsgen {

// Short rows share a threadgroup of about this size.
constexpr int64_t kScatterGroup = 256;

inline bool FitsTiles(const ScatterRows& rows, const LoopAxes& axes) {
  return CountOf(rows.rivals) <= kScatterTile &&
         std::none_of(axes.begin(), axes.end(), IsSliced);
}

// The launch's shape is the number of tiles, and the values in one.
inline DispatchPlan PlanScatterTiles(const LaunchArgs& launch,
                                     int64_t max_threads) {
  DispatchPlan plan = {"scatter_tiles"};
  plan.count = Product(launch.shape);
  plan.group = std::min(CeilDiv(launch.shape[1], kSimd) * kSimd, max_threads);
  // With smaller threadgroups, fewer threads wait at each barrier.
  if (plan.count >= 8 * kEnoughThreads)
    plan.group = std::min(plan.group, kScatterGroup);
  plan.threads = launch.shape[0] * plan.group;
  plan.shared_bytes =
      kScatterTile * (BytesOf(WideType(launch.out().dtype)) +
                      2 * sizeof(int32_t) + 2 * sizeof(int16_t) + sizeof(bool));
  return plan;
}

// Its inputs are the values and the index.
inline ExternKernel::Launcher TileScatter(const ScatterRows& rows,
                                          Combining combining,
                                          BadIndex bad_index) {
  const int length = CountOf(rows.rivals);
  const int count = CountOf(rows.index.loop);
  const int tile =
      std::min(length * std::max<int>(kScatterGroup / length, 1), count);
  const TileScatterParams params = {rows.index, count, tile, combining};
  return [=](ExternArgs args) {
    args.outputs.push_back(
        ErrorFlag(args.kernel, args.inputs[1], rows.index, bad_index));
    args.updates_outputs = true;
    const Variant variant = {"scatter_tiles",
                             "run_scatter_tiles",
                             /*is_wide=*/false,
                             /*has_shared_memory=*/true};
    DispatchExtern(args,
                   params,
                   {kCombineSource,
                    {kIndexParamsSource, kLoopSource, kScatterParamsSource},
                    {{"kIsSum", combining.mode == kAdd}}},
                   {{}, {kScatterTilesSource}, {variant}, PlanScatterTiles},
                   {CeilDiv(count, tile), tile});
  };
}

}  // namespace phi::mpsgen
