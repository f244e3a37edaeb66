// One call of a model, run op by op while its launches go into a trace.

#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "capture/tracer.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen/index/take.h"

namespace capture {

// Paddle's kernels whose results depend on shapes and attributes alone.
inline const std::set<std::string> kConstantKernels = {"assign_value",
                                                       "empty",
                                                       "empty_like",
                                                       "eye",
                                                       "full",
                                                       "full_int_array",
                                                       "full_like",
                                                       "numel",
                                                       "shape",
                                                       "shape64"};

// Views that may have gaps. Paddle would copy one on the host before the next
// kernel, so a generated kernel makes the copy at once.
inline const std::set<std::string> kCopiedViews = {
    "slice", "strided_slice", "transpose"};

class Recording : public mpsgen::Recorder, public bridge::Listener {
 public:
  explicit Recording(const bridge::Slots* slots) : slots_(slots) {
    guard_->Start();
  }
  ~Recording() override { guard_->Stop(); }

  Tracer& tracer() { return tracer_; }
  double mapping_seconds() const { return mapping_.count(); }

  // It ends the guard, which points into the trace.
  Trace TakeTrace() {
    guard_->Stop();
    return std::move(tracer_.trace());
  }

  // Why no replay could stand for this call. Empty if one can.
  std::string Cause() const {
    if (const Block* block = guard_->touched())
      return "the host uses " + block->name;
    if (const Block* block = guard_->lost_write(); block && cause_.empty())
      return "it changes " + block->name + " in place";
    return cause_;
  }

  // Whether this call's results differ from those of one that is not recorded.
  bool HasLostWrite() const { return guard_->lost_write(); }

  // A result that the model still holds, which a replay would not renew.
  const Block* Kept() const {
    for (const Block* block : guard_->Alive()) {
      if (block->is_made_eagerly && block->varies && !block->is_result)
        return block;
    }
    return nullptr;
  }

  // A copy of an input, on pages of its own.
  void AddInput(char* data, int64_t bytes) {
    Block* block = tracer_.NewBlock({Block::kInput, bytes, data, "an input"});
    block->varies = block->is_apart = true;
    if (bytes > 0) {
      guard_->Add(block);
      guard_->Close(*block);
    }
    tracer_.trace().inputs.push_back(tracer_.SliceOf(data, bytes));
  }

  void AddOutput(char* data, int64_t bytes) {
    const Slice slice = tracer_.SliceOf(data, bytes);
    if (slice.block) slice.block->is_result = true;
    tracer_.trace().outputs.push_back(slice);
  }

  // Whether a replay must now compare that memory.
  bool Watch(const char* data, int64_t bytes) {
    if (bytes == 0 || guard_->Find(data)) return false;
    tracer_.AddWatch(data, bytes);
    return true;
  }

  // From the bridge.

  void Enter(const bridge::KernelCall& call) override {
    mpsgen::RunningKernel() = call.kernel;
    is_eager_ = call.is_eager;
    std::vector<const phi::DenseTensor*> inputs;
    for (const auto& parameter : call.arguments.inputs()) {
      for (const phi::DenseTensor* tensor : parameter) {
        if (tensor && tensor->Holder()) inputs.push_back(tensor);
      }
    }
    tracer_.SetOperands(inputs);
    if (copies_view_) SetApart(*inputs.at(0));
  }

  void PrepareOutput(phi::DenseTensor* output, DataType dtype) override {
    const Holder& holder = output->Holder();
    const bool is_in_place = holder &&
                             (is_eager_ || tracer_.IsOperand(holder)) &&
                             !tracer_.IsConstant(holder);
    if (!copies_view_ && (is_in_place || IsInvalid())) return;
    const int64_t bytes = output->numel() * mpsgen::BytesOf(dtype);
    output->clear();
    // Paddle has left the strides of a view for its kernel to set.
    const phi::DenseTensorMeta dense(dtype, output->dims(), output->layout());
    output->set_meta(dense);
    if (bytes <= 0) return;
    const std::shared_ptr<char[]> memory = NewMemory(bytes);
    guard_->Find(memory.get())->is_made_eagerly = is_eager_;
    guard_->Find(memory.get())->is_apart = copies_view_;
    output->ResetHolder(
        Holder(new phi::Allocation(memory.get(), bytes, phi::CPUPlace()),
               [memory](phi::Allocation* own) { delete own; }));
  }

  void Leave(const bridge::KernelCall&, bridge::Outcome outcome) override {
    if (outcome == bridge::Outcome::kDeclined)
      Invalidate(Kernel() + " runs on the CPU");
    if (outcome == bridge::Outcome::kRaised)
      Invalidate(Kernel() + " raised an error");
    copies_view_ = false;
    tracer_.SetOperands({});
  }

  // From the call counter.

  void* InPlaceOfView(const std::string& name, DataType dtype) override {
    const phi::KernelKey key(
        phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype);
    copies_view_ = kCopiedViews.count(name) &&
                   bridge::IsClaimed(*slots_, name, key) && !IsInvalid();
    if (!copies_view_) return nullptr;
    return phi::KernelFactory::Instance()
        .SelectKernel(name, key)
        .GetVariadicKernelFn<void*>();
  }

  void EnterCpu(const std::string& name, phi::KernelContext* context) override {
    if (!kConstantKernels.count(name))
      return Invalidate(name + " runs on the CPU");
    // A static graph would write it into the memory of an earlier result.
    for (phi::DenseTensor* output : OutputsOf(context)) output->clear();
  }

  void LeaveCpu(phi::KernelContext* context) override {
    for (phi::DenseTensor* output : OutputsOf(context))
      tracer_.AddConstant(output->Holder());
  }

  // From the support headers.

  std::shared_ptr<char[]> NewMemory(int64_t bytes) override {
    return guard_->Allocate(tracer_.NewBlock(
        {Block::kComputed, bytes, nullptr, "a result of " + Kernel()}));
  }

  void Run(const Command& command) override {
    Note(command);
    const mpsgen::AutoreleasePool pool;
    const Opened opened(guard_.get(), command.ranges);
    const auto start = std::chrono::steady_clock::now();
    const mpsgen::Batch batch(&command, 1);
    mapping_ += std::chrono::steady_clock::now() - start;
    batch.RunAndWait();
  }

  void CopyElements(const Extents& shape,
                    const Operand& from,
                    const Operand& to) override {
    const mpsgen::AutoreleasePool pool;
    std::vector<mpsgen::MemoryRange> ranges = {SpanOf(shape, from),
                                               SpanOf(shape, to)};
    ranges[1].is_written = true;
    if (from.dtype != to.dtype)
      Invalidate(Kernel() + " finishes its result on the host");
    if (IsInvalid()) {
      NoteWrites(ranges);
    } else {
      Note(CopyLaunch(BareArgs(), shape, from, to));
    }
    const Opened opened(guard_.get(), ranges);
    mpsgen::CopyElements(shape, from, to);
  }

  bool HasZero(const Extents& shape, const Operand& integers) override {
    const mpsgen::AutoreleasePool pool;
    const mpsgen::MemoryRange span = SpanOf(shape, integers);
    if (!guard_->Find(span.data)) {
      HostReads(shape, integers);
    } else if (tracer_.Varies(span.data) && !IsInvalid()) {
      tracer_.Add(DivisorLaunch(BareArgs(), shape, integers));
    }
    const Opened opened(guard_.get(), {span});
    return mpsgen::HasZero(shape, integers);
  }

  std::shared_ptr<char[]> CheckIndices(
      const LaunchArgs& launch, const mpsgen::IndexCheck& check) override {
    const mpsgen::AutoreleasePool pool;
    const mpsgen::MemoryRange index = SpanOf(launch.shape, launch.operands[0]);
    const Opened opened(guard_.get(), {index});
    const std::shared_ptr<char[]> checked =
        mpsgen::CheckIndicesOnHost(launch, check);
    if (!tracer_.Varies(index.data) || IsInvalid()) {
      HostReads(launch.shape, launch.operands[0]);
      return checked;
    }
    const int64_t bytes = check.count * sizeof(int32_t);
    const std::shared_ptr<char[]> offsets = NewMemory(bytes);
    std::memcpy(offsets.get(), checked.get(), bytes);
    // The tracer binds a null address to the alarm.
    Note(mpsgen::CheckIndicesCommand(launch, check, offsets.get(), nullptr));
    return offsets;
  }

  void HostReads(const Extents& shape, const Operand& operand) override {
    const mpsgen::MemoryRange span = SpanOf(shape, operand);
    if (tracer_.OutsideAt(span.data)) {
      Watch(span.data, span.bytes);
    } else if (tracer_.Varies(span.data)) {
      Invalidate(Kernel() + " reads " + guard_->Find(span.data)->name +
                 " on the host");
    }
  }

 private:
  // Lets the GPU, or the host in its place, use some ranges.
  class Opened {
   public:
    Opened(Guard* guard, const std::vector<mpsgen::MemoryRange>& ranges)
        : guard_(*guard) {
      for (const mpsgen::MemoryRange& range : ranges) {
        if (const Block* block = guard_.Find(range.data))
          blocks_.push_back(block);
      }
      for (const Block* block : blocks_) guard_.Open(*block);
    }

    ~Opened() {
      for (const Block* block : blocks_) guard_.Close(*block);
    }

   private:
    Guard& guard_;
    std::vector<const Block*> blocks_;
  };

  static std::string Kernel() { return mpsgen::RunningKernel(); }

  static LaunchArgs BareArgs() {
    return {mpsgen::RunningKernel(), bridge::DefaultDevice()};
  }

  static std::vector<phi::DenseTensor*> OutputsOf(phi::KernelContext* context) {
    std::vector<phi::DenseTensor*> outputs;
    for (size_t i = 0; context && i < context->OutputsSize(); ++i) {
      phi::TensorBase* output = context->MutableOutputAt(i);
      if (output && phi::DenseTensor::classof(output))
        outputs.push_back(static_cast<phi::DenseTensor*>(output));
    }
    return outputs;
  }

  bool IsInvalid() const {
    return !cause_.empty() || guard_->touched() || guard_->lost_write();
  }

  void Invalidate(const std::string& cause) {
    if (!IsInvalid()) cause_ = cause;
    guard_->Relax();
  }

  void SetApart(const phi::DenseTensor& source) {
    if (Block* block = guard_->Find(static_cast<char*>(source.Holder()->ptr())))
      block->is_apart = true;
  }

  void NoteWrites(const std::vector<mpsgen::MemoryRange>& ranges) {
    const bool varies = std::any_of(
        ranges.begin(), ranges.end(), [&](const mpsgen::MemoryRange& each) {
          return each.is_read && tracer_.Varies(each.data);
        });
    for (const mpsgen::MemoryRange& range : ranges) {
      if (!range.is_written || !range.data) continue;
      Block* block = guard_->Find(range.data);
      if (!block) {
        Invalidate(Kernel() + " writes into a tensor from outside the call");
        continue;
      }
      block->varies |= varies;
      if (!copies_view_) guard_->NoteWrite(*block);
    }
  }

  void Note(const Command& command) {
    NoteWrites(command.ranges);
    if (!IsInvalid()) tracer_.Add(command);
  }

  const bridge::Slots* slots_;
  std::shared_ptr<Guard> guard_ = std::make_shared<Guard>();
  Tracer tracer_{guard_.get()};
  std::string cause_;
  bool is_eager_ = false;
  // Whether the running kernel stands in for one that returns a view.
  bool copies_view_ = false;
  std::chrono::duration<double> mapping_{0};
};

}  // namespace capture
