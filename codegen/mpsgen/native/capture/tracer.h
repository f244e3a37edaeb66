// Adds launches to a trace, and finds the block behind each address.

#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "capture/guard.h"
#include "capture/host_work.h"

namespace capture {

using Holder = std::shared_ptr<phi::Allocation>;

class Tracer {
 public:
  explicit Tracer(Guard* guard) : guard_(*guard) {}

  Trace& trace() { return trace_; }

  Block* NewBlock(Block block) {
    return &trace_.blocks.emplace_back(std::move(block));
  }

  // The tensors of the kernel that is running.
  void SetOperands(std::vector<const phi::DenseTensor*> tensors) {
    operands_.clear();
    for (const phi::DenseTensor* tensor : tensors) {
      // Such a tensor is most likely a shape, which the host must read.
      const bool is_list =
          tensor->numel() <= kLongestList &&
          mpsgen::DomainOf(tensor->dtype()) == mpsgen::Domain::kInteger;
      operands_.emplace(tensor->Holder(), is_list);
    }
  }

  bool IsOperand(const Holder& holder) const { return operands_.count(holder); }

  // Paddle made it from shapes alone. A static graph may later reuse its
  // memory.
  void AddConstant(const Holder& holder) { made_.insert(holder); }
  bool IsConstant(const Holder& holder) const { return made_.count(holder); }

  // Null for memory that is no tensor from outside.
  Holder OutsideAt(const char* address) const {
    if (guard_.Find(address)) return nullptr;
    for (const auto& [holder, is_list] : operands_) {
      if (Holds(holder, address) && !IsConstant(holder)) return holder;
    }
    return nullptr;
  }

  bool Varies(const char* address) const {
    if (const Block* block = guard_.Find(address)) return block->varies;
    const Holder holder = OutsideAt(address);
    return holder && !operands_.at(holder);
  }

  bool IsWeight(const char* address) const {
    return std::any_of(weights_.begin(), weights_.end(), [=](const auto& each) {
      return Holds(each.first, address);
    });
  }

  void AddWatch(const char* data, int64_t bytes) {
    trace_.watches.push_back({data, {data, data + bytes}, OutsideAt(data)});
  }

  // Memory that is in no block is a weight, or else is taken as a constant.
  Slice SliceOf(char* data, int64_t bytes) {
    if (bytes == 0) return {};
    Block* block = guard_.Find(data);
    if (!block && Varies(data)) block = WeightOf(OutsideAt(data));
    if (block) return {block, data - block->data, bytes};
    if (OutsideAt(data)) AddWatch(data, bytes);
    return {ConstantOf({data, static_cast<size_t>(bytes)}), 0, bytes};
  }

  // The launch writes only blocks, and the alarm, whose address is null.
  void Add(const Command& command) {
    Step step{command, {}};
    std::vector<Step> afterwards;
    for (const mpsgen::MemoryRange& range : command.ranges) {
      Slice slice = range.data ? SliceOf(range.data, range.bytes) : Alarm();
      const bool may_be_offset =
          slice.offset != 0 || slice.block->kind == Block::kWeight;
      if (!range.takes_offset && may_be_offset) {
        const Slice own = {
            NewBlock({Block::kComputed, range.bytes}), 0, range.bytes};
        if (range.is_read)
          trace_.steps.push_back(CopyStep(command.launch, slice, own));
        if (range.is_written)
          afterwards.push_back(CopyStep(command.launch, own, slice));
        slice = own;
      }
      slice.block->takes_offset &= range.takes_offset;
      step.slices.push_back(slice);
    }
    trace_.steps.push_back(step);
    for (const Step& each : afterwards) trace_.steps.push_back(each);
  }

 private:
  static constexpr int64_t kLongestList = 16;

  static bool Holds(const Holder& holder, const char* address) {
    const char* start = static_cast<const char*>(holder->ptr());
    return address >= start && address < start + holder->size();
  }

  Block* WeightOf(const Holder& holder) {
    Block*& block = weights_[holder];
    if (!block) {
      block = NewBlock({Block::kWeight,
                        static_cast<int64_t>(holder->size()),
                        static_cast<char*>(holder->ptr())});
      block->holder = holder;
    }
    return block;
  }

  Block* ConstantOf(std::string_view contents) {
    const auto found = constants_.find(contents);
    if (found != constants_.end()) return found->second;
    Block* block =
        NewBlock({Block::kConstant, static_cast<int64_t>(contents.size())});
    block->contents = contents;
    return constants_[block->contents] = block;
  }

  Slice Alarm() {
    if (!trace_.alarm)
      trace_.alarm = NewBlock({Block::kComputed, sizeof(int32_t)});
    trace_.alarm->is_result = true;
    return {trace_.alarm, 0, sizeof(int32_t)};
  }

  // The plan reads only the alignment of an address.
  static Step CopyStep(const LaunchArgs& near,
                       const Slice& from,
                       const Slice& to) {
    const auto operand = [](const Slice& slice) -> Operand {
      const uintptr_t address =
          reinterpret_cast<uintptr_t>(slice.block->data) + slice.offset;
      return {reinterpret_cast<char*>(address), DataType::INT8, {1}};
    };
    return {CopyLaunch({near.kernel, near.device},
                       {from.bytes},
                       operand(from),
                       operand(to)),
            {from, to}};
  }

  Guard& guard_;
  Trace trace_;
  // With whether each is a short list of integers.
  std::map<Holder, bool> operands_;
  std::set<Holder> made_;
  std::map<Holder, Block*> weights_;
  std::map<std::string_view, Block*> constants_;
};

}  // namespace capture
