// Removes the steps of a segment that need not run.

#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "program/step.h"

namespace program {

using MemorySet = std::set<const Memory*>;

inline MemorySet MemoriesOf(const std::vector<View*>& views) {
  MemorySet memories;
  for (const View* view : views) memories.insert(view->memory.get());
  return memories;
}

inline void DropDeadSteps(const std::vector<View*>& results,
                          std::vector<Step>* steps) {
  MemorySet needed = MemoriesOf(results);
  std::vector<Step> kept;
  for (auto step = steps->rbegin(); step != steps->rend(); ++step) {
    if (step->node->MarkInputsIfNeeded(&needed)) kept.push_back(*step);
  }
  steps->assign(kept.rbegin(), kept.rend());
}

// Whether it leaves the bytes as they are, as a reshape does.
inline bool IsPlainCopy(const Step& step) {
  if (!step.is_copy) return false;
  const View& from = step.inputs()[0];
  const View& to = step.outputs()[0];
  return from.IsDense() && from.cast == DataType::UNDEFINED && IsWhole(to) &&
         from.dtype() == to.dtype() && from.shape == to.shape;
}

// Lets the readers of a plain copy read its source. No step overwrites a
// source: a segment gives each value memory of its own.
inline void ForwardCopies(const std::vector<View*>& results,
                          std::vector<Step>* steps) {
  std::map<const Memory*, int> writers;
  for (const Step& step : *steps) {
    for (const View& output : step.outputs()) ++writers[output.memory.get()];
  }
  std::map<const Memory*, View> sources;
  const auto forward = [&](View* view) {
    const auto source = sources.find(view->memory.get());
    if (source == sources.end()) return;
    view->memory = source->second.memory;
    view->offset += source->second.offset;
  };
  MemorySet claimed = MemoriesOf(results);
  for (Step& step : *steps) {
    for (View& input : step.node->mutable_inputs()) forward(&input);
    if (!IsPlainCopy(step)) continue;
    const View& from = step.inputs()[0];
    const Memory* to = step.outputs()[0].memory.get();
    // A sum's order depends on alignment, so that must stay as in new memory.
    const int64_t start =
        PageOffset(from.memory->data) + from.offset * BytesOf(from.dtype());
    if (writers[to] > 1 || start % 64 != 0) continue;
    // A result takes over its source, unless another result has done so.
    if (claimed.count(to) &&
        !(IsWhole(from) && claimed.insert(from.memory.get()).second))
      continue;
    sources.emplace(to, from);
  }
  for (View* result : results) forward(result);
}

}  // namespace program
