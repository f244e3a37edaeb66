// Runs a chain as one elementwise shader.

#pragma once

#include <string>
#include <utility>

#include "program/fused_source.h"

namespace program {

// Small work takes the variant for large work too, so that a new size compiles
// nothing.
inline DispatchPlan PlanChain(const LaunchArgs& launch, int64_t max_threads) {
  const auto view = PlanView(launch, max_threads);
  return view ? *view : PlanElementwise(launch, max_threads);
}

inline void RunFusedShader(const Chain& chain, LaunchArgs launch) {
  // The source comes before the formula, whose address is a key of the cache.
  static constexpr char kNoFormula[] = "\n";
  if (UsesBFloat16(chain)) launch.dtype = DataType::BFLOAT16;
  launch.attributes = ChainAttributes(chain);
  const auto source = CachedSource(SourceKey(chain), [&] {
    return ChainSource(chain, launch) +
           "#define HAS_CHAIN\ntypedef ChainAttributes Attributes;\n";
  });
  launch.config = {source->hash};
  Schedule schedule = BroadcastSchedule();
  schedule.before.push_back(source->text.c_str());
  schedule.plan = PlanChain;
  // The size decides whether a transpose is tiled, so both ways are compiled
  // together. A transpose has two operands.
  for (Variant& variant : schedule.variants) {
    if (variant.own_source == kTiledTransposeSource &&
        launch.operands.size() == 2)
      schedule.after.push_back(std::exchange(variant.own_source, nullptr));
  }
  RunShader(launch, schedule, kNoFormula);
}

}  // namespace program
