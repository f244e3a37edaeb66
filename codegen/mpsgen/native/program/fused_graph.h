// Runs a chain as one MPSGraph, by calling its steps' builders in turn.

#pragma once

#include <vector>

#include "program/chain.h"

namespace program {

// A GraphBuilder is a plain function, so it finds its chain here.
inline const Chain*& ChainBeingBuilt() {
  static thread_local const Chain* chain = nullptr;
  return chain;
}

inline MPSGraphTensor* ChainGraph(MPSGraph* graph, GraphArgs* args) {
  const Chain& chain = *ChainBeingBuilt();
  // An input gets its placeholder only if a builder asks for it.
  std::vector<MPSGraphTensor*> values(chain.inputs().size(), nil);
  for (const Chain::Link& link : chain.links()) {
    const auto source = [&](size_t slot) {
      const size_t inputs = link.arguments.size();
      if (slot >= inputs)
        return args->Attribute(link.first_attribute + slot - inputs);
      const size_t value = link.arguments[slot];
      if (!values[value]) values[value] = args->Stored(value);
      return values[value];
    };
    const LaunchArgs signature = chain.SignatureOf(link, args->launch().kernel);
    GraphArgs own(graph, signature, source);
    own.Store(reinterpret_cast<GraphBuilder>(link.formula.graph)(graph, &own));
    // Each result is rounded to its dtype, as if it had gone through memory.
    for (MPSGraphTensor* result : own.stored()) {
      const DataType dtype = chain.dtype_of(values.size());
      values.push_back(own.Cast(own.Cast(result, WideType(dtype)), dtype));
    }
  }
  const std::vector<size_t>& outputs = chain.output_values();
  for (size_t i = 0; i + 1 < outputs.size(); ++i)
    args->Store(values[outputs[i]]);
  return values[outputs.back()];
}

inline void RunFusedGraph(const Chain& chain, LaunchArgs launch) {
  launch.config = chain.Key();
  ChainBeingBuilt() = &chain;
  RunGraph(launch, ChainGraph);
}

}  // namespace program
