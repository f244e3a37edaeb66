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

// The schedule for a running sum. A formula supplies term0 and evaluate0, as
// for a reduction; the config holds exclusive and reverse.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/reduce/rows.h"

namespace phi::mpsgen {

inline constexpr char kScanSource[] = R"METAL(
// Each member sums one stretch of the row, learns what the stretches before it
// hold, and then walks its own again.
template <typename Index>
static void run_scan(Memory memory, constant Layout<Index>& layout,
                     constant Attributes& attrs, Worker worker) {
  const bool exclusive = CONFIG0;
  const bool reverse = CONFIG1;
  const Row<Index> row = row_of(layout, worker);
  const Index stretch = (row.terms + row.team.size - 1) / row.team.size;
  const Index first = row.member * stretch;
  const Index end = first + stretch < row.terms ? first + stretch : row.terms;
  Reduced reduced[1] = {};

  RowSum own = RowSum::start();
  for (Index k = first; k < end && row.team.size > 1; ++k) {
    const Index term = reverse ? row.terms - 1 - k : k;
    const Values values = load(memory, locate_term(layout, row, term));
    own.add(term0(ARGUMENTS reduced, attrs), 0);
  }
  threadgroup NUMBER* totals = reinterpret_cast<threadgroup NUMBER*>(worker.shared);
  totals[worker.place] = own.total;
  threadgroup_barrier(mem_flags::mem_threadgroup);

  RowSum running = RowSum::start();
  for (uint other = worker.place - uint(row.member); other < worker.place; ++other) {
    running.add(totals[other], 0);
  }
  for (Index k = first; k < end; ++k) {
    const Index term = reverse ? row.terms - 1 - k : k;
    const Offsets<Index> at = locate_term(layout, row, term);
    const Values values = load(memory, at);
    const NUMBER before = running.total;
    running.add(term0(ARGUMENTS reduced, attrs), 0);
    reduced[0] = exclusive ? before : running.total;
    memory.out0[at.of[kInputs]] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
  }
}
)METAL";

// A SIMD group walks a contiguous row, with a pack for each member at a time.
inline constexpr char kPackedScanSource[] = R"METAL(
// The sum of the values of the members before this one. The value becomes the
// sum of all.
static NUMBER sum_before(uint member, thread NUMBER& value) {
  NUMBER before = 0;
#pragma unroll
  for (uint mask = 1; mask < kSimd; mask *= 2) {
    const NUMBER other = shuffle(value, mask);
    if (member & mask) before += other;
    value += other;
  }
  return before;
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], pack, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static void run_packed_scan(Memory memory, constant Layout<uint>& layout,
                            constant Attributes& attrs, Worker worker) {
  const bool exclusive = CONFIG0;
  const bool reverse = CONFIG1;
  const Row<uint> row = row_of(layout, worker);
  const uint packs = row.terms / kLanes;
  RowSum carried = RowSum::start();
  for (uint first = 0; first < packs; first += kSimd * kShortRowPacks) {
    Packs held[kShortRowPacks] = {};
#pragma unroll
    for (uint k = 0; k < kShortRowPacks; ++k) {
      const uint turn = first + k * kSimd + row.member;
      const uint pack = reverse ? packs - 1 - turn : turn;
      if (turn < packs) held[k] = Packs{EACH_INPUT(HOLD)};
    }
#pragma unroll
    for (uint k = 0; k < kShortRowPacks; ++k) {
      if (first + k * kSimd >= packs) continue;
      const uint turn = first + k * kSimd + row.member;
      Reduced reduced[1] = {};
      NUMBER sums[kLanes + 1] = {};
#pragma unroll
      for (uint step = 0; step < kLanes; ++step) {
        const Values values = lane_of(held[k], reverse ? kLanes - 1 - step : step);
        sums[step + 1] = sums[step] + (turn < packs ? term0(ARGUMENTS reduced, attrs) : 0);
      }
      NUMBER total = sums[kLanes];
      const NUMBER before = sum_before(row.member, total) - carried.lost;
      if (turn < packs) {
        Pack<RESULT0> results;
#pragma unroll
        for (uint step = 0; step < kLanes; ++step) {
          const uint lane = reverse ? kLanes - 1 - step : step;
          const Values values = lane_of(held[k], lane);
          reduced[0] = carried.total + (before + sums[exclusive ? step : step + 1]);
          results.lanes[lane] = RESULT0(evaluate0(ARGUMENTS reduced, attrs));
        }
        store_pack(results, memory.out0 + row.start.of[kInputs], reverse ? packs - 1 - turn : turn);
      }
      carried.add(total, 0);
    }
  }
}
)METAL";

inline DispatchPlan PlanScan(const LaunchArgs& launch, int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  const bool is_large =
      plan.count * plan.terms >= kLargeWork && plan.terms >= kSimd;
  if (is_large && !plan.is_wide && most_threads >= kSimd &&
      HasPackedRows(launch, plan)) {
    plan.variant = "packed_scan";
    return WithTeams(plan, kSimd);
  }
  plan.variant = plan.is_wide ? "scan_wide" : "scan";
  return WithAnyTeams(launch, plan);
}

inline Schedule ScanSchedule() {
  return {{kTeamSource, kReducersSource},
          {kRowSource, kScanSource},
          {{"scan", "run_scan", false, true},
           {"scan_wide", "run_scan", true, true},
           {"packed_scan", "run_packed_scan", false, true, kPackedScanSource}},
          PlanScan};
}

}  // namespace phi::mpsgen
