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

// The schedules for reductions and scans: their variants, and how one is
// chosen.

#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/reduce/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/reduce/tiling.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/elementwise.h"

namespace phi::mpsgen {

// With fewer elements, the general variant is as fast as a specialized one.
constexpr int64_t kSpecializedWork = 4096;
// The input elements that a thread can hold in registers.
constexpr int64_t kHeldElements = 32;
// The threads of a tile, where the length of a row does not decide it.
constexpr int64_t kTileThreads = 256;

inline DispatchPlan PlanGeneral(const DispatchPlan& plan,
                                const char* variant,
                                int64_t most_threads) {
  Tiling tiling;
  tiling.row_vectors = plan.count;
  tiling.width = std::min(most_threads, PowerOfTwoFrom(plan.terms / 4));
  return WithTiles(plan, variant, tiling);
}

inline bool HasFullOutputs(const LaunchArgs& launch, const DispatchPlan& plan) {
  for (size_t i = 0; i < launch.output_count; ++i) {
    if (Product(launch.out(i).Shape(launch.shape)) > plan.count) return true;
  }
  return false;
}

// The longest chunk that fits in registers.
inline int64_t LongestChunk(const Tiling& tiling) {
  const int64_t elements =
      kHeldElements / std::min<int64_t>(PowerOfTwoFrom(tiling.full_inputs), 4);
  return elements / tiling.lanes();
}

// For rows that fit in the registers of one tile.
inline std::optional<DispatchPlan> PlanHeld(const LaunchArgs& launch,
                                            DispatchPlan plan,
                                            Tiling tiling,
                                            int64_t max_threads) {
  // Down columns, a thread also keeps the reducers of several rows.
  if (tiling.is_down_columns) max_threads = std::min<int64_t>(max_threads, 512);
  const auto with_width = [&](int64_t width) {
    Tiling wider = tiling;
    wider.width = width;
    wider.FitColumns(std::min(kTileThreads, max_threads));
    return wider;
  };
  tiling = with_width(
      PowerOfTwoFrom(CeilDiv(tiling.term_vectors, LongestChunk(tiling))));
  const bool would_leave_gpu_idle =
      tiling.tiles() < 32 && tiling.tile_threads() > 512;
  if (tiling.tile_threads() > max_threads || would_leave_gpu_idle)
    return std::nullopt;

  // More threads read memory in longer runs, and hide more of its latency. But
  // past one SIMD group, they need barriers.
  while (true) {
    const Tiling wider = with_width(2 * tiling.width);
    const int64_t vectors = tiling.VectorsPerThread();
    const bool needs_barriers = wider.tile_threads() > kSimd;
    const int64_t most_vectors = tiling.threads() < kEnoughThreads
                                     ? (needs_barriers ? 4 : 1)
                                 : needs_barriers     ? kHeldElements
                                 : tiling.lanes() > 1 ? 4
                                                      : 8;
    if (vectors <= most_vectors || wider.tile_threads() > max_threads) break;
    tiling = wider;
  }
  tiling.chunk = RoundedChunk(tiling.VectorsPerThread());
  // The shortest row that gets this chunk still fills this many vectors.
  int64_t unguarded = tiling.chunk - 1;
  while (unguarded > 0 && RoundedChunk(unguarded) == tiling.chunk) --unguarded;
  plan.macros["UNGUARDED_VECTORS"] = unguarded;
  return Specialized(launch, plan, "held", tiling);
}

// The dispatch that joins the partial results of a pass.
inline DispatchPlan PlanCombine(const LaunchArgs& launch,
                                const DispatchPlan& plan,
                                const char* variant,
                                int64_t max_threads) {
  Tiling tiling;
  tiling.row_vectors = plan.count;
  tiling.columns = std::min<int64_t>(4, PowerOfTwoFrom(plan.count));
  tiling.width = std::min(PowerOfTwoFrom(CeilDiv(plan.splits, 4)),
                          std::min(kTileThreads, max_threads) / tiling.columns);
  return Specialized(launch, plan, variant, tiling);
}

// One dispatch for each pass, and one for the outputs.
inline std::vector<DispatchPlan> PlanSplit(const LaunchArgs& launch,
                                           DispatchPlan plan,
                                           const Tiling& tiling,
                                           int64_t passes,
                                           int64_t max_threads) {
  const bool has_full_outputs = HasFullOutputs(launch, plan);
  // Each tile can join a few partial results for itself, which saves a launch.
  const bool combines = plan.splits > 4 * tiling.width;
  plan.macros["PARTIALS_ARE_COMBINED"] = combines;
  std::vector<DispatchPlan> plans;
  for (int64_t pass = 0; pass < passes; ++pass) {
    plan.macros["PASS"] = pass;
    plans.push_back(
        Specialized(launch, plan, "split_reduce", tiling, plan.splits));
    if (pass + 1 == passes && !has_full_outputs)
      plans.push_back(PlanCombine(launch, plan, "split_finish", max_threads));
    else if (combines)
      plans.push_back(PlanCombine(launch, plan, "split_combine", max_threads));
  }
  plan.macros["PASS"] = passes;
  if (has_full_outputs)
    plans.push_back(
        Specialized(launch, plan, "split_store", tiling, plan.splits));
  return plans;
}

inline DispatchPlan InOrder(const std::vector<DispatchPlan>& plans) {
  DispatchPlan first = plans.front();
  first.later.assign(plans.begin() + 1, plans.end());
  return first;
}

template <int64_t passes, int64_t reductions>
DispatchPlan PlanRows(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  const int64_t tile_threads = std::min(kTileThreads, max_threads);
  if (plan.count * plan.terms < kSpecializedWork)
    return PlanGeneral(
        plan, plan.is_wide ? "any_axis_wide" : "any_axis", tile_threads);
  Tiling tiling = StartTiling(launch, &plan);
  if (const auto held = PlanHeld(launch, plan, tiling, max_threads))
    return *held;

  tiling.chunk = std::min<int64_t>(LongestChunk(tiling), 16);
  // The widest tiles have the fewest rows in flight, so that those stay in the
  // cache between passes.
  const bool rereads = passes > 1 || HasFullOutputs(launch, plan);
  tiling.Fill(rereads && !tiling.is_down_columns ? max_threads : tile_threads);
  int64_t splits = 1;
  if (tiling.threads() < 4 * kEnoughThreads) {
    tiling.Fill(tile_threads);
    splits = std::min(CeilDiv(4 * kEnoughThreads, tiling.threads()),
                      CeilDiv(tiling.VectorsPerThread() * tiling.lanes(), 16));
  }
  SplitRows(splits, &tiling, &plan);
  if (plan.splits == 1) return Specialized(launch, plan, "streamed", tiling);
  plan.scratch_bytes = reductions * plan.splits * plan.count * kPartialBytes;
  return InOrder(PlanSplit(launch, plan, tiling, passes, max_threads));
}

inline Variant SpecializedVariant(const char* name, const char* function) {
  return {name, function, false, /*has_shared_memory=*/true, /*own_source=*/""};
}

inline Variant SplitVariant(const char* name, const char* function) {
  return {name, function, false, true, kSplitSource, /*has_scratch=*/true};
}

// A pass is the reductions that need only those of earlier passes.
template <int64_t passes, int64_t reductions>
Schedule RowsSchedule() {
  return {{kReduceGroupSource, kReducersSource},
          {kRowSource, kReduceRowsSource},
          {{"any_axis", "run_streamed", false, true},
           {"any_axis_wide", "run_streamed", true, true},
           SpecializedVariant("held", "run_held"),
           SpecializedVariant("streamed", "run_streamed"),
           SplitVariant("split_reduce", "run_split_reduce"),
           SplitVariant("split_combine", "run_split_combine<false>"),
           SplitVariant("split_finish", "run_split_combine<true>"),
           SplitVariant("split_store", "run_split_store")},
          PlanRows<passes, reductions>};
}

// For elementwise work whose output may be smaller than its inputs, as the
// gradient of a broadcast is. Such a call is a reduction.
inline Schedule SummedSchedule() {
  Schedule schedule = BroadcastSchedule();
  schedule.when_summed = [] {
    Schedule sum = RowsSchedule<1, 1>();
    sum.after.insert(sum.after.begin(), kBroadcastSumSource);
    return sum;
  };
  return schedule;
}

inline DispatchPlan PlanScan(const LaunchArgs& launch, int64_t max_threads) {
  DispatchPlan plan = StartPlan(launch, max_threads);
  if (plan.count * plan.terms < kSpecializedWork)
    return PlanGeneral(plan, plan.is_wide ? "scan_wide" : "scan", kSimd);
  Tiling tiling = StartTiling(launch, &plan);
  tiling.chunk = tiling.lanes() > 1 ? 4 : 8;
  tiling.Fill(kSimd);
  tiling.width = std::min(
      tiling.width, PowerOfTwoFrom(CeilDiv(tiling.term_vectors, tiling.chunk)));
  tiling.FitColumns(kSimd);
  // Splits cost a second read, and each must add up the totals before it.
  const int64_t splits = std::min({kEnoughThreads / tiling.threads(),
                                   tiling.VectorsPerThread() / tiling.chunk,
                                   64 * tiling.width});
  SplitRows(splits < 4 ? 1 : splits, &tiling, &plan);
  if (plan.splits == 1)
    return Specialized(launch, plan, "streamed_scan", tiling);
  plan.scratch_bytes = plan.splits * plan.count * kPartialBytes;
  plan.macros = {{"PASS", 0}, {"PARTIALS_ARE_COMBINED", 0}};
  return InOrder(
      {Specialized(launch, plan, "split_totals", tiling, plan.splits),
       Specialized(launch, plan, "split_scan", tiling, plan.splits)});
}

// For a running sum or product. The config holds exclusive and reverse.
inline Schedule ScanSchedule() {
  return {{kReduceGroupSource, kReducersSource},
          {kRowSource, kReduceRowsSource, kScanSource},
          {{"scan", "run_scan", false, true},
           {"scan_wide", "run_scan", true, true},
           SpecializedVariant("streamed_scan", "run_scan"),
           SplitVariant("split_totals", "run_split_totals"),
           SplitVariant("split_scan", "run_split_scan")},
          PlanScan};
}

}  // namespace phi::mpsgen
