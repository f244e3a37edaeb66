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

// The schedules for elementwise work. A formula supplies evaluate0, and one
// more such function for each further output.

#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/reduce_group.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/views.h"

namespace phi::mpsgen {

inline constexpr char kElementwiseSource[] = R"METAL(
enum Repeats { kNothing, kScalars, kRowsOrColumns };

#define LOAD_PACK(i) load_pack(memory.in##i, pack),
#define LOAD_OR_REPEAT(i) \
  load_or_repeat(memory.in##i, pack, layout.strides[i][0]),
#define LOAD_FROM_ROW(i) \
  load_or_repeat(memory.in##i + row * layout.strides[i][0], column, \
                 layout.strides[i][1]),
template <Repeats repeats>
static Packs load_packs(Memory memory, constant Layout<uint>& layout, uint pack) {
  if (repeats == kNothing) return Packs{EACH_INPUT(LOAD_PACK)};
  if (repeats == kScalars) return Packs{EACH_INPUT(LOAD_OR_REPEAT)};
  const uint row = pack / (layout.shape[1] / kLanes);
  const uint column = pack % (layout.shape[1] / kLanes);
  return Packs{EACH_INPUT(LOAD_FROM_ROW)};
}

#define STORE(i) \
  memory.out##i[at.of[kInputs + i]] = RESULT##i(evaluate##i(ARGUMENTS attrs));
template <typename Index>
static void run_one(Memory memory, Offsets<Index> at, constant Attributes& attrs) {
  const Values values = load(memory, at);
  EACH_OUTPUT(STORE)
}

#define RESULTS(i) Pack<RESULT##i> results##i;
#define EVALUATE(i) \
  results##i.lanes[lane] = RESULT##i(evaluate##i(ARGUMENTS attrs));
#define STORE_PACK(i) store_pack(results##i, memory.out##i, pack);
template <Repeats repeats>
static void run_packed(Memory memory, constant Layout<uint>& layout,
                       constant Attributes& attrs, Worker worker) {
  const uint first = worker.group * worker.size * kPacks + worker.place;
  const uint packs = layout.count / kLanes;
  // All loads come first, so that they are in flight together.
  Packs held[kPacks];
#pragma unroll
  for (uint k = 0; k < kPacks; ++k) {
    const uint pack = first + k * worker.size;
    if (pack < packs) held[k] = load_packs<repeats>(memory, layout, pack);
  }
#pragma unroll
  for (uint k = 0; k < kPacks; ++k) {
    const uint pack = first + k * worker.size;
    if (pack >= packs) continue;
    EACH_OUTPUT(RESULTS)
#pragma unroll
    for (uint lane = 0; lane < kLanes; ++lane) {
      const Values values = lane_of(held[k], lane);
      EACH_OUTPUT(EVALUATE)
    }
    EACH_OUTPUT(STORE_PACK)
  }
  if (first < layout.count % kLanes) {
    Offsets<uint> at;
    for (uint i = 0; i < kOperands; ++i) {
      at.of[i] = (packs * kLanes + first) * layout.strides[i][0];
    }
    run_one(memory, at, attrs);
  }
}

template <typename Index>
static void run_strided(Memory memory, constant Layout<Index>& layout,
                        constant Attributes& attrs, Worker worker) {
  // Here, terms is how many elements a thread takes.
  const Index first = Index(worker.group) * worker.size * layout.terms + worker.place;
  for (uint k = 0; k < layout.terms; ++k) {
    const Index element = first + k * worker.size;
    if (element >= layout.count) return;
    run_one(memory, locate(layout, element), attrs);
  }
}
)METAL";

// For the gradient of a broadcast input. The summed dimensions come last.
inline constexpr char kSummedSource[] = R"METAL(
static float2 extend_sum(float2 total, float2 term, thread float2& lost) {
  float lost_x = lost.x;
  float lost_y = lost.y;
  const float2 next = float2(extend_sum(total.x, term.x, lost_x),
                             extend_sum(total.y, term.y, lost_y));
  lost = float2(lost_x, lost_y);
  return next;
}

static float team_sum(Team team, float value) {
  return across<Adding>(team, value);
}

static float2 team_sum(Team team, float2 value) {
  const float x = team_sum(team, value.x);
  return float2(x, team_sum(team, value.y));
}

template <typename Index>
static void run_summed(Memory memory, constant Layout<Index>& layout,
                       constant Attributes& attrs, Worker worker) {
  const Team team = {uint(layout.team), worker.place, worker.shared};
  const Index number = Index(worker.group) * worker.size + worker.place;
  const Index result = number / team.size;
  const Index member = number % team.size;
  const Index terms = result < layout.count ? layout.terms : 0;
  WIDE_RESULT0 total = {};
  WIDE_RESULT0 lost = {};
  for (Index term = member; term < terms; term += team.size) {
    const Values values = load(memory, locate(layout, result * terms + term));
    total = extend_sum(total, evaluate0(ARGUMENTS attrs), lost);
  }
  total = team_sum(team, total);
  if (member == 0 && terms > 0) memory.out0[result] = RESULT0(total);
}
)METAL";

inline const char* PackedVariant(const LaunchArgs& launch) {
  const size_t rank = launch.shape.size();
  if (rank > 2 || !IsPacked(launch, rank - 1)) return nullptr;
  for (size_t i = 0; i < launch.output_count; ++i) {
    if (launch.out(i).strides != FullStrides(launch.shape)) return nullptr;
  }
  bool repeats = false;
  for (const Operand& operand : launch.operands)
    repeats |= operand.strides.back() == 0;
  if (rank == 1 && !repeats) return "contiguous";
  if (launch.input_count() == 1) return nullptr;
  return rank == 1 ? "scalar" : "rows";
}

inline DispatchPlan PlanElementwise(const LaunchArgs& launch,
                                    int64_t most_threads) {
  DispatchPlan plan = StartPlan(launch, most_threads);
  if (launch.IsSummed()) {
    plan.variant = plan.is_wide ? "summed_wide" : "summed";
    return WithAnyTeams(launch, plan);
  }
  plan.variant = plan.is_wide ? "strided_wide" : PackedVariant(launch);
  if (!plan.variant) plan.variant = "strided";
  plan.terms = kLanes * kPacks;
  plan.threads = CeilDiv(plan.count, plan.terms);
  plan.group = std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
  return plan;
}

// Kernel files from mpsgen 0.1 know only the plan above.
inline DispatchPlan PlanElementwiseBySize(const LaunchArgs& launch,
                                          int64_t most_threads) {
  DispatchPlan plan = PlanElementwise(launch, most_threads);
  if (std::string_view(plan.variant) != "strided") return plan;
  if (const std::optional<DispatchPlan> packed = PlanLargeView(launch, plan))
    return *packed;
  // Each load is waited for, so small work is spread over more threads.
  plan.terms = std::clamp<int64_t>(plan.count / kEnoughThreads, 1, plan.terms);
  plan.threads = CeilDiv(plan.count, plan.terms);
  return plan;
}

// A formula takes the first of these that serves it, since each variant costs
// time to compile.
enum class Operands { kOne, kSeveral, kSeveralAndSummed };

inline Schedule ElementwiseSchedule(Operands operands) {
  Schedule schedule{{},
                    {kElementwiseSource},
                    {{"contiguous", "run_packed<kNothing>", false, false},
                     {"strided", "run_strided", false, false},
                     {"strided_wide", "run_strided", true, false},
                     {"packs", "run_packs", false, false, kPacksSource},
                     {"squares", "run_squares", false, false, kSquaresSource}},
                    PlanElementwiseBySize};
  if (operands == Operands::kOne) return schedule;
  schedule.variants.push_back({"scalar", "run_packed<kScalars>", false, false});
  schedule.variants.push_back(
      {"rows", "run_packed<kRowsOrColumns>", false, false});
  if (operands == Operands::kSeveral) return schedule;
  schedule.before.push_back(kTeamSource);
  schedule.after.push_back(kSummedSource);
  schedule.variants.push_back({"summed", "run_summed", false, true});
  schedule.variants.push_back({"summed_wide", "run_summed", true, true});
  return schedule;
}

inline Schedule UnarySchedule() { return ElementwiseSchedule(Operands::kOne); }
inline Schedule BroadcastSchedule() {
  return ElementwiseSchedule(Operands::kSeveral);
}
inline Schedule SummedSchedule() {
  return ElementwiseSchedule(Operands::kSeveralAndSummed);
}

}  // namespace phi::mpsgen
