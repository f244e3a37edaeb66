// Runs a chain as one elementwise shader.

#pragma once

#include <string>
#include <utility>

#include "program/fused_source.h"

namespace program {

// The functions that the elementwise schedule calls, one for each output.
inline std::string ElementwiseSource(const Chain& chain,
                                     const LaunchArgs& launch) {
  std::string text =
      ChainSource(chain, launch) + "typedef ChainAttributes Attributes;\n";
  for (size_t i = 0; i < chain.outputs().size(); ++i) {
    text += Numbered("static RESULT", i) + Numbered(" evaluate", i) + "(" +
            InputList(chain, launch, /*has_types=*/true) +
            " constant Attributes& attrs) {\n  return evaluate_chain(" +
            InputList(chain, launch, /*has_types=*/false) +
            Numbered(" attrs).of", i) + ";\n}\n";
  }
  return text;
}

inline void RunFusedShader(const Chain& chain, LaunchArgs launch) {
  // The source comes before the formula, whose address is a key of the cache.
  static constexpr char kNoFormula[] = "\n";
  if (UsesBFloat16(chain)) launch.dtype = DataType::BFLOAT16;
  launch.attributes = ChainAttributes(chain);
  const auto source = CachedSource(
      chain.Key(), [&] { return ElementwiseSource(chain, launch); });
  launch.config = {source->hash};
  Schedule schedule = BroadcastSchedule();
  schedule.before.push_back(source->text.c_str());
  // All variants are compiled now, so that no later size has to wait for one.
  for (Variant& variant : schedule.variants) {
    // A transpose has two operands.
    if (!variant.own_source || (variant.own_source == kTiledTransposeSource &&
                                launch.operands.size() != 2))
      continue;
    schedule.after.push_back(std::exchange(variant.own_source, nullptr));
  }
  RunShader(launch, schedule, kNoFormula);
}

}  // namespace program
