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

// Elementwise variants for large views, which still move whole packs.

#pragma once

#include <algorithm>
#include <optional>

#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"

namespace phi::mpsgen {

// Any rank, where along the last axis each operand is packs or one value.
inline constexpr char kPacksSource[] = R"METAL(
#define LOAD_AT(i) \
  load_or_repeat(memory.in##i + at[k].of[i], 0, layout.strides[i][layout.rank - 1]),
#define STORE_AT(i) store_pack(results##i, memory.out##i + at[k].of[kInputs + i], 0);
static void run_packs(Memory memory, constant Layout<uint>& layout,
                      constant Attributes& attrs, Worker worker) {
  const uint first = worker.group * worker.size * kPacks + worker.place;
  const uint packs = layout.count / kLanes;
  Offsets<uint> at[kPacks];
  Packs held[kPacks];
#pragma unroll
  for (uint k = 0; k < kPacks; ++k) {
    const uint pack = first + k * worker.size;
    if (pack >= packs) continue;
    at[k] = locate(layout, pack * kLanes);
    held[k] = Packs{EACH_INPUT(LOAD_AT)};
  }
#pragma unroll
  for (uint k = 0; k < kPacks; ++k) {
    if (first + k * worker.size >= packs) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_OUTPUT(EVALUATE)
    }
    EACH_OUTPUT(STORE_AT)
  }
}
)METAL";

// A transpose. The input runs down the last axis but one, and the output across
// the last. A thread turns a square of packs in its registers, and 128 threads
// cover 64 by 32 elements.
inline constexpr char kSquaresSource[] = R"METAL(
static void run_squares(Memory memory, constant Layout<uint>& layout,
                        constant Attributes& attrs, Worker worker) {
  const uint last = layout.rank - 1;
  const uint height = layout.shape[last - 1];
  const uint width = layout.shape[last];
  const uint tiles_across = (width + 31) / 32;
  const uint tiles_down = (height + 63) / 64;
  const uint number = worker.group * worker.size + worker.place;
  const uint tile = number / 128;
  const uint column = tile % tiles_across * 32 + number % 8 * kLanes;
  const uint row = tile / tiles_across % tiles_down * 64 + number / 8 % 16 * kLanes;
  const uint plane = tile / tiles_across / tiles_down;
  if (row >= height || column >= width) return;
  const Offsets<uint> at = locate(layout, (plane * height + row) * width + column);
  Pack<INPUT0> columns[kLanes];
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    columns[k] = load_pack(memory.in0 + at.of[0] + k * layout.strides[0][last], 0);
  }
#pragma unroll
  for (uint k = 0; k < kLanes; ++k) {
    Pack<RESULT0> results;
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      results.lanes[lane] = RESULT0(evaluate0(columns[lane].lanes[k], attrs));
    }
    store_pack(results, memory.out0 + at.of[1] + k * layout.strides[1][last - 1], 0);
  }
}
)METAL";

inline LaunchArgs OnlyOperand(LaunchArgs launch, size_t index) {
  launch.operands = {launch.operands[index]};
  return launch;
}

inline std::optional<DispatchPlan> PlanSquares(const LaunchArgs& launch,
                                               DispatchPlan plan) {
  if (launch.operands.size() != 2) return std::nullopt;
  const Extents& strides = launch.operands[0].strides;
  const size_t down =
      std::find(strides.begin(), strides.end(), 1) - strides.begin();
  const size_t across = launch.shape.size() - 1;
  if (down >= across ||
      std::min(launch.shape[down], launch.shape[across]) < 16 ||
      !HasWholePacks(OnlyOperand(launch, 0), down) ||
      !HasWholePacks(OnlyOperand(launch, 1), across))
    return std::nullopt;
  plan.variant = "squares";
  std::rotate(plan.order.begin() + down,
              plan.order.begin() + down + 1,
              plan.order.end() - 1);
  const int64_t planes = plan.count / launch.shape[down] / launch.shape[across];
  plan.threads = planes * CeilDiv(launch.shape[down], 64) *
                 CeilDiv(launch.shape[across], 32) * 128;
  return plan;
}

// In place of a plan that would move one element at a time.
inline std::optional<DispatchPlan> PlanLargeView(const LaunchArgs& launch,
                                                 DispatchPlan strided) {
  if (strided.count < kLargeWork) return std::nullopt;
  if (!HasWholePacks(launch, launch.shape.size() - 1))
    return PlanSquares(launch, strided);
  strided.variant = "packs";
  return strided;
}

}  // namespace phi::mpsgen
