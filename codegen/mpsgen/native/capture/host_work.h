// Shaders for what a kernel does on the host, which a replay has no time for.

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
using phi::DataType;

// Each of these shaders is a whole schedule, with a thread for each element.
inline constexpr char kBackwardCopySource[] = R"METAL(
static void run(Memory memory, constant Layout<uint>& layout,
                constant Attributes& attrs, ThreadIds ids) {
  const uint element = ids.group * ids.group_size + ids.tid;
  if (element >= layout.count) return;
  // Unsigned arithmetic wraps, so a negative stride steps back from the start.
  const Offsets<uint> at = locate(layout, element);
  memory.out0[attrs.starts[1] + at.of[1]] = memory.in0[attrs.starts[0] + at.of[0]];
}
)METAL";

// A bad index or divisor is replaced, so that the work after it stays sound.
inline constexpr char kPlacesSource[] = R"METAL(
static void run(Memory memory, constant Layout<uint>& layout,
                constant Attributes& attrs, ThreadIds ids) {
  const uint element = ids.group * ids.group_size + ids.tid;
  if (element >= layout.count) return;
  int place = 0;
  for (int d = 0; d < attrs.depth; ++d) {
    const int size = attrs.sizes[d];
    const long index = memory.in0[element * attrs.depth + d];
    const bool is_bad = index < (attrs.wraps ? -size : 0) || index >= size;
    if (is_bad) memory.out1[0] = 1;
    place = place * size + (is_bad ? 0 : int(index < 0 ? index + size : index));
  }
  memory.out0[element] = place;
}
)METAL";

inline constexpr char kDivisorSource[] = R"METAL(
static void run(Memory memory, constant Layout<uint>& layout,
                constant Attributes&, ThreadIds ids) {
  const uint element = ids.group * ids.group_size + ids.tid;
  if (element >= layout.count) return;
  const Offsets<uint> at = locate(layout, element);
  if (memory.in0[at.of[0]] != 0) return;
  memory.out0[at.of[1]] = 1;
  memory.out1[0] = 1;
}
)METAL";

inline constexpr char kStarts[] = "struct Attributes { uint starts[2]; };";
inline constexpr char kSizes[] =
    "struct Attributes { int depth, wraps, value_error, sizes[kMaxRank]; };";
inline constexpr char kNoAttributes[] = "// It has no attributes.\n";

inline mpsgen::DispatchPlan PlanElements(const LaunchArgs& launch,
                                         int64_t most_threads) {
  mpsgen::DispatchPlan plan = mpsgen::PlanEach(launch, most_threads);
  plan.count = plan.threads = mpsgen::Product(launch.shape);
  for (size_t d = 0; d < launch.shape.size(); ++d) plan.order.push_back(d);
  return plan;
}

inline Command LaunchOf(LaunchArgs launch,
                        const Extents& attributes,
                        const char* declaration,
                        const char* source) {
  for (int64_t number : attributes)
    mpsgen::AppendAttribute(number, DataType::INT32, &launch.attributes);
  const mpsgen::Schedule schedule = {
      {}, {source}, {{"each", "run", false, false}}, PlanElements};
  return mpsgen::ShaderCommand(
      launch, {mpsgen::PlanPass(launch, schedule, declaration, PlanElements)});
}

// The lowest address of an operand, whichever way it runs, and its length.
inline mpsgen::MemoryRange SpanOf(const Extents& shape, Operand operand) {
  for (size_t d = 0; d < shape.size() && !operand.own_shape; ++d) {
    int64_t& stride = operand.strides[d];
    if (stride >= 0) continue;
    operand.data += (shape[d] - 1) * stride * mpsgen::BytesOf(operand.dtype);
    stride = -stride;
  }
  return {operand.data, operand.Bytes(shape), true, false};
}

// As integers, so that every bit stays as it is. A complex number may be
// aligned only as its parts are.
inline LaunchArgs AsIntegers(LaunchArgs launch) {
  const int64_t bytes = mpsgen::BytesOf(launch.operands[0].dtype);
  const int64_t part = std::min<int64_t>(bytes, 4);
  launch.dtype = part == 4   ? DataType::INT32
                 : part == 2 ? DataType::INT16
                             : DataType::INT8;
  launch.shape.push_back(bytes / part);
  for (Operand& operand : launch.operands) {
    operand.dtype = launch.dtype;
    for (int64_t& stride : operand.strides) stride *= bytes / part;
    operand.strides.push_back(1);
  }
  return mpsgen::Collapsed(launch);
}

// Each of these starts from LaunchArgs that has only its kernel and its device.
inline Command CopyLaunch(LaunchArgs launch,
                          const Extents& shape,
                          const Operand& from,
                          const Operand& to) {
  launch.shape = shape;
  launch.operands = {from, to};
  launch = AsIntegers(launch);
  mpsgen::Require(launch.shape.size() <= mpsgen::kMaxRank,
                  "a copy has too many axes");
  if (launch.operands[0].RunsForward() && launch.operands[1].RunsForward()) {
    const mpsgen::Schedule schedule = mpsgen::UnarySchedule();
    return mpsgen::ShaderCommand(
        launch,
        {mpsgen::PlanPass(
            launch, schedule, mpsgen::kCopySource, schedule.plan)});
  }
  std::vector<mpsgen::MemoryRange> spans;
  Extents starts;
  for (const Operand& operand : launch.operands) {
    spans.push_back(SpanOf(launch.shape, operand));
    starts.push_back((operand.data - spans.back().data) /
                     mpsgen::BytesOf(launch.dtype));
    mpsgen::Require(spans.back().bytes <= mpsgen::limits.narrow_index,
                    "a copy is too large");
  }
  spans[1].is_written = true;
  Command command = LaunchOf(launch, starts, kStarts, kBackwardCopySource);
  command.ranges = spans;
  return command;
}

// The alarm is the last output of a check.
inline Operand AlarmOperand(const LaunchArgs& launch) {
  return {nullptr, DataType::INT32, Extents(launch.shape.size()), Extents{1}};
}

// As mpsgen::CheckedPlaces.
inline Command PlacesLaunch(LaunchArgs launch,
                            const LaunchArgs& take,
                            char* places) {
  Operand index = take.operands[1];
  launch.dtype = DataType::INT32;
  launch.shape = {(*index.own_shape)[0]};
  launch.operands = {
      index, {places, DataType::INT32, {1}}, AlarmOperand(launch)};
  launch.output_count = 2;
  Extents attributes = mpsgen::Joined({(*index.own_shape)[1]}, take.config);
  attributes.resize(3 + mpsgen::kMaxRank);
  return LaunchOf(launch, attributes, kSizes, kPlacesSource);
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
  launch.operands.push_back(AlarmOperand(launch));
  launch.output_count = 2;
  return LaunchOf(launch, {}, kNoAttributes, kDivisorSource);
}

}  // namespace capture
