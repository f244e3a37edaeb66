// The kernel calls that a program has made since the last wait.
//
// Each call is planned as usual, and its outputs get a LazyAllocation. Nothing
// runs until the host needs a result. By then Paddle has dropped the tensors
// that it is done with, so only the others are stored.

#pragma once

#include <algorithm>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/core/kernel_registry.h"
#include "program/collector.h"
#include "program/executor.h"
#include "program/log.h"

namespace program {

using phi::DenseTensor;

class Segment final : public Recorder, public PendingWork {
 public:
  // A longer program is cut, so that what it holds stays bounded.
  static constexpr size_t kMaxSteps = 4096;

  bool Record(const PlannedCall& call) override {
    const std::lock_guard<std::recursive_mutex> lock(mutex_);
    std::vector<Step> steps;
    for (const auto& node : call.nodes) steps.push_back(StepOf(call, node));
    for (const OutputBinding& output : call.outputs) output.SetShape();
    if (IsView(call, steps)) return true;
    if (!CanWait(call, steps)) {
      const std::string reason = std::string(call.kernel) + " runs op by op";
      Finish(reason);
      Log::Instance().Add(reason, {{call.kernel}});
      return false;
    }
    if (!FitsPendingValues(call, steps))
      Finish(std::string(call.kernel) + " uses a result in another layout");
    if (steps_.size() >= kMaxSteps) Finish("the segment is full");
    // An output may be an input too, so the inputs are looked up first.
    std::vector<int64_t> aliases;
    std::vector<std::set<DenseTensor*>> in_place;
    for (const OutputBinding& output : call.outputs) {
      in_place.push_back(OverwrittenInputs(call, output));
      aliases.push_back(CountAliases(output.tensor->Holder()) -
                        in_place.back().size());
    }
    for (Step& step : steps) {
      for (View& input : step.node->mutable_inputs()) Resolve(&input);
      steps_.push_back(step);
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      AddResult(call.kernel, call.outputs[i], aliases[i]);
      for (DenseTensor* input : in_place[i])
        input->ResetHolder(call.outputs[i].tensor->Holder());
    }
    return true;
  }

  // Runs what is pending, and waits. `reason` says why, for the log.
  void Finish(const std::string& reason) {
    const std::lock_guard<std::recursive_mutex> lock(mutex_);
    if (!results_.empty()) RunPending(reason);
    RaiseKeptError();
  }

  void FinishForHost(size_t result) noexcept override {
    const std::lock_guard<std::recursive_mutex> lock(mutex_);
    // Another thread may have finished it in the meantime.
    if (result >= results_.size()) return;
    try {
      const std::string producer = results_[result].kernel;
      RunPending(cpu_reader_ ? *cpu_reader_ + " runs on the CPU"
                             : "the host reads a result of " + producer);
    } catch (...) {
      kept_error_ = std::current_exception();
    }
  }

  void RaiseKeptError() {
    const std::lock_guard<std::recursive_mutex> lock(mutex_);
    if (kept_error_)
      std::rethrow_exception(std::exchange(kept_error_, nullptr));
  }

  // A LazyAllocation guards only itself. This tells whether a kernel that uses
  // the tensor now would race with pending work through any other holder.
  bool HasHazardWith(const DenseTensor& tensor, bool is_written) {
    const std::lock_guard<std::recursive_mutex> lock(mutex_);
    const Holder& memory = MemoryOf(tensor.Holder());
    if (!memory || IsPending(tensor.Holder())) return false;
    const auto overlaps = [&](const Holder& other) {
      return RangeOf(memory).Overlaps(RangeOf(other));
    };
    return std::any_of(overwritten_.begin(), overwritten_.end(), overlaps) ||
           (is_written && std::any_of(read_.begin(), read_.end(), overlaps));
  }

  // For the log: the CPU kernel that was last given a pending input, or null.
  void set_cpu_reader(const std::string* kernel) { cpu_reader_ = kernel; }

  void ReleaseBuffers() { executor_ = {}; }

 private:
  struct Result {
    const char* kernel;
    std::weak_ptr<LazyAllocation> holder;
    View view;
    // Where the tensor starts in its holder, in bytes.
    size_t offset;
    // Memory that must get the value even if the holder is dropped.
    Holder shared;
    bool is_state;
  };

  static MemoryRange RangeOf(const Holder& memory) {
    return {static_cast<char*>(memory->ptr()),
            static_cast<int64_t>(memory->size())};
  }

  static size_t BytesIn(const View& view) {
    return Product(view.shape) * BytesOf(view.dtype());
  }

  // A stage that this system cannot run declines here, in time for the CPU.
  static Step StepOf(const PlannedCall& call,
                     const std::shared_ptr<PlanNode>& node) {
    Step step{call.kernel, node, node->runner() == call.lowering.copy};
    step.takes_epilogue = call.lowering.prefers_shaders;
    if (const Stage* stage = step.stage()) {
      LaunchArgs question{call.kernel, nullptr, stage->dtype()};
      question.formula_out = &step.formula;
      stage->runner()(question);
    }
    return step;
  }

  // As for a reshape, where Paddle has given the output the input's memory.
  static bool IsView(const PlannedCall& call, const std::vector<Step>& steps) {
    if (steps.size() != 1 || call.outputs.size() != 1 || !IsPlainCopy(steps[0]))
      return false;
    const View& from = steps[0].inputs()[0];
    const DenseTensor* in = from.memory->tensor;
    const DenseTensor* out = call.outputs[0].tensor;
    return in && from.offset == 0 && out->Holder() == in->Holder() &&
           out->offset() == in->offset() && out->dtype() == in->dtype() &&
           out->meta().is_contiguous();
  }

  // The other tensors that reach its memory, and that no LazyAllocation guards.
  int64_t CountAliases(const Holder& holder) const {
    if (const LazyAllocation* lazy = AsLazy(holder)) return lazy->aliases;
    return holder ? holder.use_count() - 1 - read_.count(holder) : 0;
  }

  // Paddle reads conditions and sizes outside any kernel, and might do so
  // through an alias.
  static bool MayBeReadByPaddle(const OutputBinding& output) {
    return output.tensor->numel() == 1 ||
           DomainOf(output.dtype) != Domain::kFloat;
  }

  // The inputs that such an output overwrites in place. They get its
  // LazyAllocation too, which then guards them.
  static std::set<DenseTensor*> OverwrittenInputs(const PlannedCall& call,
                                                  const OutputBinding& output) {
    std::set<DenseTensor*> tensors;
    const Holder& holder = output.tensor->Holder();
    if (!MayBeReadByPaddle(output) || !HasRoomFor(output) || AsLazy(holder))
      return tensors;
    for (const auto& input : call.inputs) {
      const DenseTensor* tensor = input->tensor;
      if (tensor && tensor != output.tensor && tensor->Holder() == holder)
        tensors.insert(const_cast<DenseTensor*>(tensor));
    }
    return tensors;
  }

  bool CanWait(const PlannedCall& call, const std::vector<Step>& steps) const {
    // Past these limits a stage may decline, which must happen in its own call.
    const int64_t most =
        std::min(limits.graph_elements, limits.graph_bytes / 8);
    for (const Step& step : steps) {
      const Stage* stage = step.stage();
      if (stage &&
          (Product(stage->shape()) > most || Length(stage->shape()) > kMaxRank))
        return false;
    }
    for (const OutputBinding& output : call.outputs) {
      const DenseTensor& tensor = *output.tensor;
      const View layout{nullptr, ShapeOf(tensor), StridesOf(tensor)};
      if (output.widened_dtype || !layout.IsDense()) return false;
      const int64_t guarded = OverwrittenInputs(call, output).size();
      if (MayBeReadByPaddle(output) && CountAliases(tensor.Holder()) > guarded)
        return false;
    }
    return true;
  }

  // Null unless this segment computes the tensor.
  Result* PendingResult(const DenseTensor& tensor) {
    const LazyAllocation* lazy = AsLazy(tensor.Holder());
    return lazy && lazy->pending == this ? &results_[lazy->result] : nullptr;
  }

  static bool HasRoomFor(const OutputBinding& output) {
    const Holder& holder = output.tensor->Holder();
    return holder &&
           holder->size() >= output.tensor->offset() + BytesIn(output.view);
  }

  // A pending value is read in its own dtype, and replaced only as a whole.
  bool FitsPendingValues(const PlannedCall& call,
                         const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (const View& input : step.inputs()) {
        const DenseTensor* tensor = input.memory->tensor;
        const Result* result = tensor ? PendingResult(*tensor) : nullptr;
        if (result && (tensor->dtype() != result->view.dtype() ||
                       tensor->offset() != result->offset ||
                       tensor->numel() > Product(result->view.shape) ||
                       !tensor->meta().is_contiguous()))
          return false;
      }
    }
    for (const OutputBinding& output : call.outputs) {
      if (!HasRoomFor(output)) continue;
      const Result* result = PendingResult(*output.tensor);
      if (result ? output.tensor->offset() != result->offset ||
                       BytesIn(output.view) != BytesIn(result->view)
                 : HasHazardWith(*output.tensor, /*is_written=*/false))
        return false;
    }
    return true;
  }

  // Points a view of an input at the pending value, or at Paddle's memory.
  void Resolve(View* input) {
    const DenseTensor* tensor = input->memory->tensor;
    if (!tensor) return;
    if (const Result* result = PendingResult(*tensor)) {
      input->memory = result->view.memory;
      return;
    }
    input->memory->FetchData();
    input->memory->tensor = nullptr;
    read_.insert(MemoryOf(tensor->Holder()));
  }

  // As op by op, an output keeps the memory that it has if that is large
  // enough.
  void AddResult(const char* kernel,
                 const OutputBinding& output,
                 int64_t aliases) {
    DenseTensor* tensor = output.tensor;
    if (tensor->numel() == 0) {
      HostContext().Alloc(tensor, output.dtype);
      return;
    }
    signature_.Add(kernel, tensor);
    phi::DenseTensorMeta meta = tensor->meta();
    meta.dtype = output.dtype;
    std::shared_ptr<LazyAllocation> lazy;
    if (!HasRoomFor(output)) {
      meta.offset = 0;
      lazy = std::make_shared<LazyAllocation>(BytesIn(output.view));
    } else if (!AsLazy(tensor->Holder())) {
      lazy = std::make_shared<LazyAllocation>(tensor->Holder()->size());
      lazy->memory = tensor->Holder();
      lazy->aliases = aliases;
    } else {
      lazy = std::static_pointer_cast<LazyAllocation>(tensor->Holder());
    }
    if (lazy->pending == this) {
      results_[lazy->result].kernel = kernel;
      results_[lazy->result].view = output.view;
    } else {
      // This finishes the work of any other thread that computes it.
      if (lazy->ptr()) overwritten_.push_back(lazy->memory);
      lazy->result = results_.size();
      lazy->pending = this;
      results_.push_back({kernel, lazy, output.view, meta.offset});
      if (lazy->aliases > 0) results_.back().shared = lazy->memory;
      // An op that works in place has one alias in its own input.
      results_.back().is_state = lazy->aliases > 1;
    }
    tensor->clear();
    tensor->set_meta(meta);
    tensor->ResetHolder(lazy);
  }

  static Holder Allocate(size_t bytes) {
    DenseTensor tensor;
    tensor.Resize({static_cast<int64_t>(bytes)});
    phi::MPSContext(HostContext()).Alloc(&tensor, DataType::UINT8);
    return tensor.Holder();
  }

  void RunPending(const std::string& reason) {
    collector_.AwaitCollector(std::exchange(signature_, {}), [&] {
      return std::count_if(results_.begin(), results_.end(), [](auto& result) {
        return !result.shared && !result.holder.expired();
      });
    });
    const std::vector<Result> results = std::exchange(results_, {});
    std::vector<Step> steps = std::exchange(steps_, {});
    std::vector<Holder> allocations(read_.begin(), read_.end());
    read_.clear();
    overwritten_.clear();
    std::vector<std::shared_ptr<LazyAllocation>> holders;
    for (const Result& result : results)
      holders.push_back(result.holder.lock());

    const char* const running_kernel = RunningKernel();
    std::vector<Delivery> deliveries;
    std::exception_ptr error;
    try {
      MappingCache::Instance().DropUnused();
      for (size_t i = 0; i < results.size(); ++i) {
        const Result& result = results[i];
        if (!holders[i] && !result.shared) continue;
        const bool is_new = holders[i] && !holders[i]->memory;
        if (is_new) holders[i]->memory = Allocate(holders[i]->size());
        allocations.push_back(holders[i] ? holders[i]->memory : result.shared);
        char* target = RangeOf(allocations.back()).data + result.offset;
        deliveries.push_back({result.view, target, !is_new, result.is_state});
      }
      Log::Instance().Add(
          reason,
          executor_.Run(
              steps, deliveries, allocations, bridge::DefaultDevice()));
    } catch (const std::runtime_error& refusal) {
      // Paddle's Python bindings lose the message of any error but Paddle's
      // own.
      error = std::make_exception_ptr(common::enforce::EnforceNotMet(
          common::errors::PreconditionNotMet("%s", refusal.what()),
          __FILE__,
          __LINE__));
    } catch (...) {
      error = std::current_exception();
    }
    // The host may read these before the error is raised.
    for (const Delivery& delivery : deliveries) {
      if (error && !delivery.overwrites)
        std::memset(delivery.target, 0, delivery.range().bytes);
    }
    for (const auto& holder : holders) {
      if (holder) holder->pending = nullptr;
    }
    RunningKernel() = running_kernel;
    if (error) std::rethrow_exception(error);
  }

  std::recursive_mutex mutex_;
  std::vector<Step> steps_;
  std::vector<Result> results_;
  // Paddle's memory that the steps read, and that results will overwrite.
  std::set<Holder> read_;
  std::vector<Holder> overwritten_;
  Signature signature_;
  std::exception_ptr kept_error_;
  const std::string* cpu_reader_ = nullptr;
  CollectorWatch collector_;
  Executor executor_;
};

}  // namespace program
