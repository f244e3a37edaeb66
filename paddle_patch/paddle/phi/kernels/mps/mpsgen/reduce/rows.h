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

// The schedule for reductions. A team of threads works along each row.
//
// For reduction r a formula supplies Reducer<r> and term<r>, which may read the
// reductions before it. It lists them in EACH_REDUCTION, and its outputs in
// EACH_FULL_OUTPUT and EACH_ROW_OUTPUT.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/reduce/reducers.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/reduce_group.h"

namespace phi::mpsgen {

inline constexpr char kRowSource[] = R"METAL(
// A thread's share of a row. Past the last row, it has no terms.
template <typename Index>
struct Row {
  bool exists;
  Index number;
  Index member;
  Index terms;
  Offsets<Index> start;
  Team team;
};

template <typename Index>
static Row<Index> row_of(constant Layout<Index>& layout, Worker worker) {
  const Index thread_number = Index(worker.group) * worker.size + worker.place;
  Row<Index> row;
  row.team = Team{uint(layout.team), worker.place, worker.shared};
  row.number = thread_number / layout.team;
  row.member = thread_number & (layout.team - 1);
  row.exists = row.number < layout.count;
  row.terms = row.exists ? layout.terms : 0;
  row.start = locate(layout, row.number * (layout.terms ? layout.terms : 1));
  return row;
}

template <typename Index>
static Offsets<Index> locate_term(constant Layout<Index>& layout,
                                  thread const Row<Index>& row, Index term) {
  const uint last = uint(layout.rank) - 1;
  if (row.terms != layout.shape[last]) {
    return locate(layout, row.number * row.terms + term);
  }
  Offsets<Index> at = row.start;
  for (uint i = 0; i < kOperands; ++i) at.of[i] += term * layout.strides[i][last];
  return at;
}
)METAL";

inline constexpr char kReduceSource[] = R"METAL(
#define ONE_MORE(i) +1
enum {
  kReductions = 0 EACH_REDUCTION(ONE_MORE),
  kFullOutputs = 0 EACH_FULL_OUTPUT(ONE_MORE)
};

#define TERM(r) \
  struct Term##r { \
    static NUMBER of(Values values, thread const Reduced* reduced, \
                     constant Attributes& attrs) { \
      return term##r(ARGUMENTS reduced, attrs); \
    } \
  };
EACH_REDUCTION(TERM)

#define STORE(i) \
  memory.out##i[at.of[kInputs + i]] = \
      RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
template <typename Index>
static void store_row(Memory memory, thread const Row<Index>& row,
                      thread const Reduced* reduced, constant Attributes& attrs) {
  if (!row.exists || row.member != 0) return;
  // A row's own outputs read no element.
  const Values values = {};
  const Offsets<Index> at = row.start;
  EACH_ROW_OUTPUT(STORE)
}

// Any axes and any length. Each reduction reads the row again.
template <typename Reducer, typename Term, typename Index>
static Reduced reduce_any(Memory memory, constant Layout<Index>& layout,
                          constant Attributes& attrs, thread const Row<Index>& row,
                          thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
  for (Index term = row.member; term < row.terms; term += row.team.size) {
    const Values values = load(memory, locate_term(layout, row, term));
    reducer.add(Term::of(values, reduced, attrs), long(term));
  }
  reducer.gather(row.team);
  return reducer.result();
}

#define REDUCE_ANY(r) \
  reduced[r] = reduce_any<Reducer##r, Term##r>(memory, layout, attrs, row, reduced);
template <typename Index>
static void run_any_axis(Memory memory, constant Layout<Index>& layout,
                         constant Attributes& attrs, Worker worker) {
  const Row<Index> row = row_of(layout, worker);
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_ANY)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
  for (Index term = row.member; term < row.terms; term += row.team.size) {
    const Offsets<Index> at = locate_term(layout, row, term);
    const Values values = load(memory, at);
    EACH_FULL_OUTPUT(STORE)
  }
}

// Contiguous rows, each read once and held in registers.
template <typename Reducer, typename Term, uint count>
static Reduced reduce_held(thread const Packs* held, constant Attributes& attrs,
                           thread const Row<uint>& row, thread const Reduced* reduced) {
  Reducer reducer = Reducer::start();
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint pack = row.member + k * row.team.size;
    if (pack >= row.terms / kLanes) continue;
    NUMBER terms[kLanes];
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      terms[lane] = Term::of(lane_of(held[k], lane), reduced, attrs);
    }
    reducer.add_pack(terms, long(pack * kLanes));
  }
  reducer.gather(row.team);
  return reducer.result();
}

#define HOLD(i) \
  load_or_repeat(memory.in##i + row.start.of[i], pack, \
                 kInputs == 1 ? 1 : layout.strides[i][layout.rank - 1]),
#define REDUCE_HELD(r) \
  reduced[r] = reduce_held<Reducer##r, Term##r, count>(held, attrs, row, reduced);
#define RESULTS(i) Pack<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = RESULT##i(evaluate##i(ARGUMENTS reduced, attrs));
#define STORE_PACK(i) \
  store_pack(results##i, memory.out##i + row.start.of[kInputs + i], pack);
template <uint count>
static void run_held_rows(Memory memory, constant Layout<uint>& layout,
                          constant Attributes& attrs, Worker worker) {
  const Row<uint> row = row_of(layout, worker);
  Packs held[count];
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint pack = row.member + k * row.team.size;
    if (pack < row.terms / kLanes) held[k] = Packs{EACH_INPUT(HOLD)};
  }
  Reduced reduced[kReductions] = {};
  EACH_REDUCTION(REDUCE_HELD)
  store_row(memory, row, reduced, attrs);
  if (kFullOutputs == 0) return;
#pragma unroll
  for (uint k = 0; k < count; ++k) {
    const uint pack = row.member + k * row.team.size;
    if (pack >= row.terms / kLanes) continue;
    EACH_FULL_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_FULL_OUTPUT(EVALUATE)
    }
    EACH_FULL_OUTPUT(STORE_PACK)
  }
}
)METAL";

// Whether a row is one run of whole packs in every operand that moves along it.
inline bool HasPackedRows(const LaunchArgs& launch, const DispatchPlan& plan) {
  const size_t along = plan.order.back();
  const bool is_one_run =
      launch.IsReduced(along) && launch.shape[along] == plan.terms;
  const bool repeats_only_input =
      launch.input_count() == 1 && launch.operands[0].strides[along] == 0;
  return is_one_run && plan.terms % kLanes == 0 && !repeats_only_input &&
         IsPacked(launch, along);
}

inline DispatchPlan PlanRows(const LaunchArgs& launch, int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  if (!plan.is_wide && HasPackedRows(launch, plan)) {
    const int64_t packs = plan.terms / kLanes;
    const bool is_short = packs <= kShortRowPacks * kSimd;
    const int64_t team = PowerOfTwoFrom(
        CeilDiv(packs, is_short ? kShortRowPacks : kLongRowPacks));
    plan.variant = is_short ? "short_rows" : "long_rows";
    if (team <= most_threads) return WithTeams(plan, team);
  }
  plan.variant = plan.is_wide ? "any_axis_wide" : "any_axis";
  int64_t team = WithAnyTeams(launch, plan).team;
  // With few rows, larger teams give each thread fewer loads to wait for.
  const bool is_large = plan.count * plan.terms >= kLargeWork && team > 1;
  while (is_large && plan.count * team < 2 * kEnoughThreads &&
         2 * team <= std::min(plan.terms, most_threads))
    team *= 2;
  return WithTeams(plan, team);
}

inline Schedule RowsSchedule() {
  return {{kTeamSource, kReducersSource},
          {kRowSource, kReduceSource},
          {{"short_rows", "run_held_rows<kShortRowPacks>", false, true},
           {"long_rows", "run_held_rows<kLongRowPacks>", false, true},
           {"any_axis", "run_any_axis", false, true},
           {"any_axis_wide", "run_any_axis", true, true}},
          PlanRows};
}

}  // namespace phi::mpsgen
