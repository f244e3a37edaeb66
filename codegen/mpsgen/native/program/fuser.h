// Groups a segment's steps into launches.
//
// A launch stays open while a later elementwise step may join it. It closes,
// and takes its place in the order, before any other step that depends on it.
// So open launches never depend on each other, and may merge.

#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "program/chain.h"
#include "program/simplify.h"

namespace program {

class Fuser {
 public:
  // Metal binds at most 31 buffers, and a shader needs two for itself.
  static constexpr size_t kMaxOperands = 28;
  // A longer chain saves little, and takes longer to compile.
  static constexpr size_t kMaxSteps = 32;

  Fuser(const std::vector<Step>& steps, MemorySet results)
      : results_(std::move(results)) {
    for (const Step& step : steps) {
      const bool is_elementwise = IsElementwise(step);
      for (const View& input : step.inputs()) {
        ++uses_[input.memory.get()].reads;
        uses_[input.memory.get()].elementwise_reads_left += is_elementwise;
      }
      for (const View& output : step.outputs())
        ++uses_[output.memory.get()].writes;
    }
    for (const Step& step : steps) Add(step);
    while (!open_.empty()) Close(open_.begin());
  }

  std::vector<Launch> TakeLaunches() { return std::move(closed_); }

 private:
  using OpenLaunch = std::list<Launch>::iterator;

  struct Uses {
    int reads = 0;
    int writes = 0;
    int elementwise_reads_left = 0;
  };

  void Add(const Step& step) {
    Launch launch;
    if (IsElementwise(step)) {
      launch.chain = {step};
      for (const View& input : step.inputs())
        --uses_[input.memory.get()].elementwise_reads_left;
    } else {
      launch.head = step;
    }
    for (OpenLaunch next = open_.begin(); next != open_.end();) {
      const OpenLaunch other = next++;
      if (!DependsOn(step, *other)) continue;
      if (!launch.chain.empty() && Merge(*other, step, &launch)) {
        open_.erase(other);
      } else {
        Close(other);
      }
    }
    open_.push_back(launch);
    // To wait any longer would only keep its inputs alive.
    for (OpenLaunch next = open_.begin(); next != open_.end();) {
      const OpenLaunch other = next++;
      if (!MayGrow(*other)) Close(other);
    }
  }

  static bool Mentions(const Views& views, const View& view) {
    return std::any_of(views.begin(), views.end(), [&](const View& each) {
      return each.memory == view.memory;
    });
  }

  static bool DependsOn(const Step& step, const Launch& launch) {
    for (const Step* earlier : launch.steps()) {
      for (const View& written : earlier->outputs()) {
        if (Mentions(step.inputs(), written)) return true;
      }
      for (const View& written : step.outputs()) {
        if (Mentions(earlier->inputs(), written) ||
            Mentions(earlier->outputs(), written))
          return true;
      }
    }
    return false;
  }

  bool MayGrow(const Launch& launch) {
    if (launch.head && (launch.head->stage() || !launch.head->takes_epilogue))
      return false;
    for (const Step* step : launch.steps()) {
      for (const View& output : step->outputs()) {
        if (uses_[output.memory.get()].elementwise_reads_left > 0) return true;
      }
    }
    return false;
  }

  // Whether the step reads the launch's results element for element, and writes
  // nothing that the launch uses.
  bool CanFollow(const Step& step, const Launch& launch) {
    const Extents& shape = step.stage()->shape();
    if (!launch.chain.empty() && launch.shape() != shape) return false;
    for (const Step* earlier : launch.steps()) {
      for (const View& output : step.outputs()) {
        if (Mentions(earlier->inputs(), output) ||
            Mentions(earlier->outputs(), output))
          return false;
      }
      for (const View& written : earlier->outputs()) {
        for (const View& input : step.inputs()) {
          if (input.memory != written.memory) continue;
          if (uses_[written.memory.get()].writes > 1 || !IsWhole(written) ||
              !IsWhole(input) || Product(input.shape) != Product(shape))
            return false;
        }
      }
    }
    return true;
  }

  // Puts `earlier` in front of `launch`, whose last step is `step`.
  bool Merge(const Launch& earlier, const Step& step, Launch* launch) {
    if (!CanFollow(step, earlier)) return false;
    Launch merged = {earlier.head ? earlier.head : launch->head, earlier.chain};
    merged.chain.insert(
        merged.chain.end(), launch->chain.begin(), launch->chain.end());
    merged.stored = StoredOutputs(merged);
    const size_t head_operands =
        merged.head ? merged.head->inputs().size() + 1 : 0;
    const Chain chain(merged);
    if (merged.chain.size() > kMaxSteps || !chain.has_one_attribute_type() ||
        chain.inputs().size() + merged.stored.size() + head_operands >
            kMaxOperands)
      return false;
    // A launch has one head, so the other one runs before it.
    if (earlier.head && launch->head) Emit({launch->head});
    *launch = merged;
    return true;
  }

  Views StoredOutputs(const Launch& launch) {
    std::map<const Memory*, int> inner_reads;
    for (const Step& step : launch.chain) {
      for (const View& input : step.inputs()) ++inner_reads[input.memory.get()];
    }
    Views stored;
    for (const Step* step : launch.steps()) {
      for (const View& output : step->outputs()) {
        const Memory* memory = output.memory.get();
        if (results_.count(memory) || uses_[memory].reads > inner_reads[memory])
          stored.push_back(output);
      }
    }
    return stored;
  }

  void Emit(Launch launch) {
    launch.stored = StoredOutputs(launch);
    closed_.push_back(std::move(launch));
  }

  void Close(OpenLaunch launch) {
    Emit(std::move(*launch));
    open_.erase(launch);
  }

  const MemorySet results_;
  std::map<const Memory*, Uses> uses_;
  std::list<Launch> open_;
  std::vector<Launch> closed_;
};

}  // namespace program
