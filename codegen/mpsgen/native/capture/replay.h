// A trace with buffers of its own, which runs in one command buffer.

#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "capture/packing.h"
#include "capture/trace.h"
#include "paddle/phi/kernels/mps/mpsgen/graph/run.h"

namespace capture {

// This matches its namesake in runtime/capture/native.py.
struct Figures {
  int64_t launches = 0;
  int64_t temporary_bytes = 0;
  int64_t most_alive_bytes = 0;
  // With inputs, outputs and constants, but no weight that is mapped.
  int64_t own_bytes = 0;
  // How long it took to map the weights and make the buffers.
  double mapping_seconds = 0;
  // The same for each launch in turn, op by op.
  double op_by_op_mapping_seconds = 0;
};

enum class Replayed { kDone, kStale, kBadValue, kFailed };

class Record {
 public:
  explicit Record(Trace trace) : trace_(std::move(trace)) {
    const mpsgen::AutoreleasePool pool;
    DropUnneededSteps();
    const auto start = std::chrono::steady_clock::now();
    BindWeights();
    BindTemporaries();
    for (const Step& step : trace_.steps) {
      std::vector<mpsgen::Binding>& bindings = bindings_.emplace_back();
      for (const Slice& slice : step.slices)
        bindings.push_back(BindingOf(slice));
    }
    for (const auto* slices : {&trace_.inputs, &trace_.outputs}) {
      for (const Slice& slice : *slices) {
        if (slice.block) BindingOf(slice);
      }
    }
    if (trace_.alarm)
      alarm_ = reinterpret_cast<int32_t*>(Contents({trace_.alarm}));
    figures.launches = trace_.steps.size();
    figures.mapping_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }

  bool IsStale() const {
    return std::any_of(trace_.watches.begin(),
                       trace_.watches.end(),
                       [](const Watch& watch) { return watch.HasChanged(); });
  }

  Replayed Replay(const char* const* inputs, char* const* outputs) {
    // Its buffers serve one call at a time.
    const std::lock_guard<std::mutex> lock(mutex_);
    if (IsStale()) return Replayed::kStale;
    const mpsgen::AutoreleasePool pool;
    for (const Slice& input : trace_.inputs) {
      if (input.block) std::memcpy(Contents(input), *inputs, input.bytes);
      ++inputs;
    }
    for (Block* weight : staged_weights_)
      std::memcpy(Contents({weight}), weight->data, weight->bytes);
    if (alarm_) *alarm_ = 0;

    mpsgen::CommandBuffer commands(
        mpsgen::GraphCommandBuffer(mpsgen::QueueOf(whole_)));
    for (size_t i = 0; i < trace_.steps.size(); ++i) {
      const mpsgen::Command& command = trace_.steps[i].command;
      command.encode(command.launch, bindings_[i], &commands);
    }
    commands.Finish(whole_);

    if (alarm_ && *alarm_) return Replayed::kBadValue;
    for (const Slice& output : trace_.outputs) {
      if (output.block) std::memcpy(*outputs, Contents(output), output.bytes);
      ++outputs;
    }
    return Replayed::kDone;
  }

  Figures figures;

 private:
  // Such as those that compute a shape, which is by now in the other steps.
  void DropUnneededSteps() {
    std::set<const Block*> needed;
    std::vector<Step> kept;
    for (auto step = trace_.steps.rbegin(); step != trace_.steps.rend();
         ++step) {
      bool is_needed = false;
      for (size_t i = 0; i < step->slices.size(); ++i) {
        const Block* block = step->slices[i].block;
        is_needed |= step->command.ranges[i].is_written &&
                     (block->is_result || needed.count(block));
      }
      if (!is_needed) continue;
      for (const Slice& slice : step->slices) needed.insert(slice.block);
      kept.push_back(std::move(*step));
    }
    trace_.steps.assign(kept.rbegin(), kept.rend());
  }

  id<MTLBuffer> NewBuffer(int64_t bytes) {
    id<MTLBuffer> buffer = mpsgen::NewBuffer(whole_, bytes);
    held_.push_back(mpsgen::Retained(buffer));
    figures.own_bytes += [buffer length];
    return buffer;
  }

  void BindWeights() {
    std::vector<mpsgen::MemoryRange> ranges;
    for (const Block& block : trace_.blocks) {
      if (block.kind == Block::kWeight)
        ranges.push_back({block.data, block.bytes, true, false});
    }
    const mpsgen::MappedPages pages(whole_, ranges);
    for (Block& block : trace_.blocks) {
      if (block.kind != Block::kWeight) continue;
      const mpsgen::Binding mapped = pages.Find(block.data);
      if (!mapped.buffer) {
        staged_weights_.push_back(&block);
        BindingOf({&block});
        continue;
      }
      held_.push_back(mpsgen::Retained(mapped.buffer));
      starts_[&block] = mapped;
    }
  }

  void BindTemporaries() {
    std::map<const Block*, Temporary> lives;
    std::vector<Temporary*> temporaries;
    for (size_t i = 0; i < trace_.steps.size(); ++i) {
      for (const Slice& slice : trace_.steps[i].slices) {
        const Block& block = *slice.block;
        if (block.kind != Block::kComputed || block.is_result) continue;
        const auto [life, is_new] = lives.emplace(
            &block, Temporary{block.bytes, i, i, block.takes_offset});
        life->second.last = i;
        if (is_new) temporaries.push_back(&life->second);
      }
    }
    std::vector<id<MTLBuffer>> buffers;
    for (int64_t length : Pack(temporaries)) {
      buffers.push_back(NewBuffer(length));
      figures.temporary_bytes += length;
    }
    figures.most_alive_bytes = MostAlive(temporaries);
    for (const auto& [block, life] : lives)
      starts_[block] = {buffers[life.buffer],
                        static_cast<NSUInteger>(life.offset)};
  }

  // A block that has no place yet gets a buffer to itself.
  mpsgen::Binding BindingOf(const Slice& slice) {
    const Block& block = *slice.block;
    mpsgen::Binding& start = starts_[&block];
    if (!start.buffer) {
      start.buffer = NewBuffer(block.bytes);
      if (block.kind == Block::kConstant)
        std::memcpy(
            [start.buffer contents], block.contents.data(), block.bytes);
    }
    return {start.buffer, start.offset + slice.offset};
  }

  char* Contents(const Slice& slice) {
    const mpsgen::Binding binding = BindingOf(slice);
    return static_cast<char*>([binding.buffer contents]) + binding.offset;
  }

  // The weights come first, so that they outlive the buffers that wrap them.
  Trace trace_;
  const mpsgen::LaunchArgs whole_ = {"capture", bridge::DefaultDevice()};
  std::vector<std::shared_ptr<void>> held_;
  std::map<const Block*, mpsgen::Binding> starts_;
  // For each step.
  std::vector<std::vector<mpsgen::Binding>> bindings_;
  // Those that Metal has declined to map.
  std::vector<Block*> staged_weights_;
  int32_t* alarm_ = nullptr;
  std::mutex mutex_;
};

}  // namespace capture
