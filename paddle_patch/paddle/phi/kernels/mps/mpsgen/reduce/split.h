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

// The schedule for a single reduction whose outputs are all for whole rows.
//
// With few results, a team for each would leave most of a GPU idle. So one pass
// reduces parts of the rows, and a second joins them, always in the same order.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/reduce/rows.h"

namespace phi::mpsgen {

// A shorter row has a team to itself.
constexpr int64_t kLongestWholeRow = 16384;

inline constexpr char kPartsSource[] = R"METAL(
static device Reducer0* place_of_part(Worker worker, constant Layout<uint>& layout,
                                      uint row, uint number) {
  return reinterpret_cast<device Reducer0*>(worker.parts) + number * layout.count + row;
}

// A row, for a thread that takes only the terms from first up to end.
struct Part {
  Row<uint> row;
  uint first;
  uint end;
};

static Part part_of(constant Layout<uint>& layout, uint row, uint number) {
  // Each is whole packs, so the last few may be empty.
  const uint terms = ((layout.terms - 1) / layout.parts / kLanes + 1) * kLanes;
  Part part;
  part.row.number = row;
  part.row.terms = layout.terms;
  part.row.start = locate(layout, row * layout.terms);
  part.first = number * terms;
  part.end = part.first + terms < layout.terms ? part.first + terms : layout.terms;
  return part;
}
)METAL";

// A threadgroup is one SIMD group, which needs no barrier, and takes one part.
inline constexpr char kRowPartsSource[] = R"METAL(
#define HOLD_OF_PART(i) \
  load_or_repeat(memory.in##i + part.row.start.of[i], pack, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
static Reducer0 reduce_packs(Memory memory, constant Layout<uint>& layout,
                             constant Attributes& attrs, thread const Part& part, uint first) {
  Reducer0 reducer = Reducer0::start();
  Packs held[kLongRowPacks];
#pragma unroll
  for (uint k = 0; k < kLongRowPacks; ++k) {
    const uint pack = first + k * kSimd;
    if (pack < part.end / kLanes) held[k] = Packs{EACH_INPUT(HOLD_OF_PART)};
  }
#pragma unroll
  for (uint k = 0; k < kLongRowPacks; ++k) {
    const uint pack = first + k * kSimd;
    if (pack >= part.end / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term0::of(lane_of(held[k], lane), nullptr, attrs);
    }
    reducer.add_pack(terms, long(pack * kLanes));
  }
  return reducer;
}

template <bool is_packed>
static void run_row_parts(Memory memory, constant Layout<uint>& layout,
                          constant Attributes& attrs, Worker worker) {
  const uint number = worker.group % layout.parts;
  const Part part = part_of(layout, worker.group / layout.parts, number);
  Reducer0 reducer = Reducer0::start();
  if (is_packed) {
    for (uint pack = part.first / kLanes + worker.place; pack < part.end / kLanes;
         pack += kLongRowPacks * kSimd) {
      reducer.join(reduce_packs(memory, layout, attrs, part, pack));
    }
  } else {
#pragma unroll 8
    for (uint term = part.first + worker.place; term < part.end; term += kSimd) {
      const Values values = load(memory, locate_term(layout, part.row, term));
      reducer.add(Term0::of(values, nullptr, attrs), long(term));
    }
  }
  reducer.gather(Team{kSimd, worker.place, worker.shared});
  if (worker.place == 0) *place_of_part(worker, layout, part.row.number, number) = reducer;
}
)METAL";

// The rows lie side by side, and a thread takes a part of a pack of them.
inline constexpr char kColumnPartsSource[] = R"METAL(
#define HOLD_ACROSS(i) \
  load_or_repeat(memory.in##i + at.of[i], 0, beside.of[i] - part.row.start.of[i]),
static void run_column_parts(Memory memory, constant Layout<uint>& layout,
                             constant Attributes& attrs, Worker worker) {
  const uint packs = layout.count / kLanes;
  const uint thread_number = worker.group * worker.size + worker.place;
  const uint number = thread_number / packs;
  if (number >= layout.parts) return;
  const Part part = part_of(layout, thread_number % packs * kLanes, number);
  const Offsets<uint> beside = locate(layout, (part.row.number + 1) * layout.terms);
  Reducer0 reducers[kLanes];
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) reducers[lane] = Reducer0::start();
  for (uint first = part.first; first < part.end; first += kLongRowPacks) {
    Packs held[kLongRowPacks];
#pragma unroll
    for (uint k = 0; k < kLongRowPacks; ++k) {
      const Offsets<uint> at = locate_term(layout, part.row, first + k);
      if (first + k < part.end) held[k] = Packs{EACH_INPUT(HOLD_ACROSS)};
    }
#pragma unroll
    for (uint k = 0; k < kLongRowPacks; ++k) {
      if (first + k >= part.end) continue;
#pragma unroll
      for (uint lane = 0; lane < kLanes; ++lane) {
        reducers[lane].add(Term0::of(lane_of(held[k], lane), nullptr, attrs), long(first + k));
      }
    }
  }
#pragma unroll
  for (uint lane = 0; lane < kLanes; ++lane) {
    *place_of_part(worker, layout, part.row.number + lane, number) = reducers[lane];
  }
}
)METAL";

inline constexpr char kJoinSource[] = R"METAL(
static void run_join(Memory memory, constant Layout<uint>& layout,
                     constant Attributes& attrs, Worker worker) {
  const Row<uint> row = row_of(layout, worker);
  const uint parts = row.exists ? layout.parts : 0;
  Reducer0 reducer = Reducer0::start();
#pragma unroll 8
  for (uint part = row.member; part < parts; part += row.team.size) {
    reducer.join(*place_of_part(worker, layout, row.number, part));
  }
  reducer.gather(row.team);
  const Reduced reduced[1] = {reducer.result()};
  store_row(memory, row, reduced, attrs);
}
)METAL";

inline DispatchPlan PlanRowsOrParts(const LaunchArgs& launch,
                                    int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  const size_t last = launch.shape.size() - 1;
  const bool is_large = !plan.is_wide && plan.count * plan.terms >= kLargeWork;
  if (is_large && !launch.IsReduced(last) && plan.terms >= 64 &&
      HasWholePacks(launch, last)) {
    const int64_t packs = plan.count / kLanes;
    plan.variant = "column_parts";
    plan.parts = std::min(CeilDiv(kEnoughThreads, packs), plan.terms / 16);
    plan.threads = packs * plan.parts;
    return plan;
  }
  // Many rows that lie side by side are better read by a thread each.
  if (!is_large || plan.terms <= kLongestWholeRow ||
      WithAnyTeams(launch, plan).team == 1)
    return PlanRows(launch, most_threads);
  plan.variant = HasPackedRows(launch, plan) ? "packed_parts" : "any_parts";
  plan.parts = std::min(CeilDiv(4 * kEnoughThreads, plan.count * kSimd),
                        CeilDiv(plan.terms, kSimd * kLongRowPacks * kLanes));
  plan.team = plan.group = kSimd;
  plan.threads = plan.count * plan.parts * kSimd;
  return plan;
}

inline DispatchPlan PlanJoin(const LaunchArgs& launch, int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  plan.variant = "join";
  plan.parts = PlanRowsOrParts(launch, most_threads).parts;
  int64_t team = PowerOfTwoFrom(plan.parts / 4);
  while (team > most_threads) team /= 2;
  return WithTeams(plan, team);
}

inline Schedule OneReductionSchedule() {
  Schedule schedule = RowsSchedule();
  schedule.after.push_back(kPartsSource);
  schedule.variants.insert(
      schedule.variants.end(),
      {{"packed_parts",
        "run_row_parts<true>",
        false,
        true,
        kRowPartsSource,
        true},
       {"any_parts",
        "run_row_parts<false>",
        false,
        true,
        kRowPartsSource,
        true},
       {"column_parts",
        "run_column_parts",
        false,
        false,
        kColumnPartsSource,
        true},
       {"join", "run_join", false, true, kJoinSource, true}});
  schedule.plan = PlanRowsOrParts;
  schedule.plan_joining = PlanJoin;
  return schedule;
}

}  // namespace phi::mpsgen
