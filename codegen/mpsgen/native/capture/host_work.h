// Shaders for what a kernel does on the host, since a replay runs no host code.

#pragma once

#include <string>
#include <vector>

#include "capture/trace.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/copy.h"

namespace capture {

using mpsgen::Command;
using mpsgen::Extents;
using mpsgen::LaunchArgs;
using mpsgen::Operand;
using mpsgen::SpanOf;
using phi::DataType;

inline constexpr char kNoAttributes[] = "// It has no attributes.\n";

inline mpsgen::DispatchPlan PlanElements(const LaunchArgs& launch,
                                         int64_t most_threads) {
  mpsgen::DispatchPlan plan = mpsgen::PlanPerElement(launch, most_threads);
  plan.count = plan.threads = mpsgen::Product(launch.shape);
  for (size_t d = 0; d < launch.shape.size(); ++d) plan.order.push_back(d);
  return plan;
}

// Each of these starts from LaunchArgs that has only its kernel and its device.
inline Command CopyLaunch(LaunchArgs launch,
                          const Extents& shape,
                          const Operand& from,
                          const Operand& to) {
  launch = mpsgen::IntegerCopyArgs(launch, shape, from, to);
  mpsgen::Require(launch.shape.size() <= mpsgen::kMaxRank,
                  "a copy has too many axes");
  if (launch.operands[0].RunsForward() && launch.operands[1].RunsForward()) {
    const mpsgen::Schedule schedule = mpsgen::UnarySchedule();
    return mpsgen::ShaderCommand(
        launch,
        {mpsgen::PlanPass(
            launch, schedule, mpsgen::kCopySource, schedule.plan)});
  }
  const auto command = mpsgen::StridedCopyCommand(launch);
  mpsgen::Require(command.has_value(), "a copy is too large");
  return *command;
}

// As mpsgen::HasZero.
inline Command DivisorLaunch(LaunchArgs launch,
                             const Extents& shape,
                             Operand divisor) {
  // The order in which it looks is free, so it runs forward.
  divisor.data = SpanOf(shape, divisor).data;
  for (int64_t& stride : divisor.strides) stride = std::abs(stride);
  launch.dtype = divisor.dtype;
  launch.shape = mpsgen::Joined({1}, divisor.Shape(shape));
  divisor.strides = mpsgen::Joined({0}, divisor.strides);
  launch.operands = {divisor, divisor};
  launch = mpsgen::Collapsed(launch);
  // The alarm is the last output.
  launch.operands.push_back(
      {nullptr, DataType::INT32, Extents(launch.shape.size())});
  launch.output_count = 2;
  const mpsgen::Schedule schedule = {
      {},
      {mpsgen::kCheckDivisorSource},
      {{"per_element", "run_check_divisor", false, false}},
      PlanElements};
  return mpsgen::ShaderCommand(
      launch,
      {mpsgen::PlanPass(launch, schedule, kNoAttributes, PlanElements)});
}

}  // namespace capture
