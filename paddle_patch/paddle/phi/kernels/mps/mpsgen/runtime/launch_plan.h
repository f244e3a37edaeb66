// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// One call of a kernel: its stages, and the memory between them.
//
// The kernel's code only plans. Nothing is allocated or written until Run, so a
// bad shape or axis leaves every tensor as it was.

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/backends/mps/mps_context.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/host_copy.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/record.h"
#include "paddle/utils/optional.h"

namespace phi::mpsgen {

template <typename Tensors>
const Tensors& Given(const paddle::optional<Tensors>& tensor,
                     const char* name) {
  if (!tensor) Reject(std::string("it needs ") + name + ", which is absent");
  return *tensor;
}

class LaunchPlan {
 public:
  // The lowering is kGraphs or kShaders.
  LaunchPlan(const char* kernel, const MPSContext& dev_ctx, Lowering lowering)
      : kernel_(kernel), dev_ctx_(dev_ctx), lowering_(lowering) {
    RunningKernel() = kernel;
  }

  bool prefers_shaders() const { return lowering_.prefers_shaders; }

  View Input(const DenseTensor& tensor) {
    CheckDeviceType(kernel_, tensor.dtype());
    const auto memory =
        std::make_shared<Memory>(Memory{nullptr, tensor.dtype(), -1});
    // Paddle frees an input of which a gradient needs only the shape.
    if (tensor.numel() > 0 && tensor.Holder() && tensor.Holder()->size() > 0) {
      memory->tensor = &tensor;
      inputs_.push_back(memory);
    }
    return {memory, ShapeOf(tensor), StridesOf(tensor)};
  }

  Views Input(const std::vector<const DenseTensor*>& tensors) {
    Views views;
    for (const DenseTensor* tensor : tensors) {
      if (!tensor) Decline(kernel_, "a tensor of a list is absent");
      views.push_back(Input(*tensor));
    }
    return views;
  }

  // Paddle gives add_n sparse tensors too, and empty ones among the others.
  Views Input(const std::vector<const TensorBase*>& tensors) {
    Views views;
    for (const TensorBase* tensor : tensors) {
      if (!DenseTensor::classof(tensor) || tensor->dims() != tensors[0]->dims())
        Decline(kernel_, "it takes only dense tensors of one shape");
      views.push_back(Input(*static_cast<const DenseTensor*>(tensor)));
    }
    return views;
  }

  Stage& Add(Runner run,
             DataType dtype,
             Views inputs,
             const std::vector<Scalar>& attributes = {}) {
    CheckDeviceType(kernel_, dtype);
    return AddNode(
        std::make_unique<Stage>(run, dtype, std::move(inputs), attributes));
  }

  // A stage that computes in the kernel's own dtype.
  template <typename T>
  Stage& Add(Runner run,
             Views inputs,
             const std::vector<Scalar>& attributes = {}) {
    return Add(run, DataTypeOf<T>(), std::move(inputs), attributes);
  }

  template <typename Node>
  Node& AddNode(std::unique_ptr<Node> node) {
    return static_cast<Node&>(*nodes_.emplace_back(std::move(node)));
  }

  void Copy(const View& from, const View& to) {
    CheckDeviceType(kernel_, to.dtype());
    if (from.dtype() != to.dtype() &&
        (DomainOf(from.dtype()) == Domain::kComplex ||
         DomainOf(to.dtype()) == Domain::kComplex))
      Decline(kernel_, "it cannot cast between real and complex numbers");
    Add(lowering_.copy, from.dtype(), {from}).WriteTo(to);
  }

  View DenseCopy(const View& view, DataType dtype) {
    const View copy = Temporary(view.shape, dtype);
    Copy(view, copy);
    return copy;
  }

  // An output that Paddle did not ask for is skipped, with the stages behind
  // it.
  void Output(DenseTensor* out, const View& view, DataType dtype) {
    if (!out) return;
    CheckDeviceType(kernel_, dtype);
    if (view.shape.size() > DDim::kMaxRank)
      Reject("Paddle has no tensor of the shape " + Listed(view.shape));
    outputs_.push_back({out, view, dtype});
  }

  // An output that a stage writes directly, in the shape that Paddle inferred.
  void Output(DenseTensor* out, Stage& stage, DataType dtype) {
    CheckDeviceType(kernel_, dtype);
    outputs_.push_back(
        {out, stage.ResultOfShape(ShapeOf(*out)), dtype, &stage});
  }

  void Output(DenseTensor* out, Stage& stage) {
    Output(out, stage, stage.dtype());
  }

  // For a gradient that is `dout` itself, summed if the input was broadcast.
  // Otherwise it is a copy, which costs nothing in place or in a whole program.
  template <typename T>
  void OutputSummed(DenseTensor* out, Runner sum, const View& dout) {
    if (ShapeOf(*out) == dout.shape) return Output(out, dout, DataTypeOf<T>());
    Output(out, Add<T>(sum, {dout}));
  }

  // As Output, for a dtype that the caller chose, which the GPU may lack.
  void CastOutput(DenseTensor* out, Stage& stage, DataType dtype) {
    if (!IsWidenedOnHost(dtype, stage.dtype()))
      return Output(out, stage, dtype);
    Output(out, stage, stage.number());
    outputs_.back().widened_dtype = dtype;
  }

  void Output(const std::vector<DenseTensor*>& outs,
              const Views& views,
              DataType dtype) {
    if (outs.size() != views.size())
      Reject("it has " + std::to_string(views.size()) + " results for " +
             std::to_string(outs.size()) + " outputs");
    for (size_t i = 0; i < outs.size(); ++i)
      Output(outs[i], views.at(i), dtype);
  }

  // For an output that this call does not compute, but that Paddle saves for
  // the gradient. Paddle's gradient kernels fail on a tensor with no memory,
  // even if they ignore its values. So, as on the CPU, it is allocated in the
  // shape that Paddle inferred, and left unwritten. A direct call infers none.
  void Reserve(DenseTensor* out, DataType dtype) {
    if (out && out->dims().size() > 0) reserved_.emplace_back(out, dtype);
  }

  void Run() {
    for (OutputBinding& output : outputs_) GiveOwnMemory(&output);
    DropUnneededNodes();
    for (const auto& node : nodes_) {
      for (const View& input : node->inputs()) CheckReadable(input);
    }
    Recorder* recorder = ActiveRecorder();
    if (!recorder ||
        !recorder->Record({kernel_, lowering_, nodes_, inputs_, outputs_}))
      RunAndWait();
    for (const auto& [out, dtype] : reserved_) dev_ctx_.Alloc(out, dtype);
  }

 private:
  void RunAndWait() {
    for (const auto& input : inputs_) {
      input->FetchData();
      // The copy keeps the input's memory if an in-place output is reallocated.
      held_.push_back(*input->tensor);
    }
    for (const OutputBinding& output : outputs_) Allocate(output);
    Stream stream(kernel_, dev_ctx_.device());
    std::vector<std::shared_ptr<char[]>> temporaries;
    for (const auto& node : nodes_) {
      for (const View& view : node->outputs()) {
        if (!view.memory->data) temporaries.push_back(view.memory->Allocate());
      }
      if (!CopiesOntoItself(*node)) node->Run(kernel_, dev_ctx_.device());
    }
    // MPSContext has no queue that Paddle could wait on, so each kernel waits.
    stream.Synchronize();
    for (const OutputBinding& output : outputs_) CopyBack(output);
  }

  size_t CountReaders(const View& view) const {
    size_t readers = 0;
    for (const auto& node : nodes_) {
      for (const View& input : node->inputs())
        readers += input.memory == view.memory;
    }
    return readers;
  }

  // Each output ends up as the whole of a temporary of its own dtype.
  void GiveOwnMemory(OutputBinding* output) {
    View& view = output->view;
    size_t claims = 0;
    for (const OutputBinding& each : outputs_)
      claims += each.view.memory == view.memory;
    const bool is_whole = view.memory->count == Product(view.shape) &&
                          view.IsDense() && view.cast == DataType::UNDEFINED;
    // A later stage must read the value before it is rounded.
    const bool may_round =
        CountReaders(view) == 0 && CopiesOnlyWiden(output->dtype, view);
    if (is_whole && claims == 1 &&
        (may_round || view.dtype() == output->dtype)) {
      view.memory->dtype = output->dtype;
    } else {
      view = DenseCopy(view, output->dtype);
    }
  }

  // Any other copy is a cast, whose result must keep its type.
  bool CopiesOnlyWiden(DataType from, const View& view) const {
    return std::all_of(nodes_.begin(), nodes_.end(), [&](const auto& node) {
      return node->runner() != lowering_.copy || !Writes(*node, view) ||
             (node->inputs()[0].dtype() == from &&
              view.dtype() == NumberType(from));
    });
  }

  // As a reshape does, where Paddle gives the output the input's memory.
  bool CopiesOntoItself(const PlanNode& node) const {
    if (node.runner() != lowering_.copy) return false;
    const View& from = node.inputs()[0];
    const View& to = node.outputs()[0];
    return from.data() == to.data() && from.shape == to.shape &&
           from.strides == to.strides && from.cast == DataType::UNDEFINED &&
           from.dtype() == to.dtype();
  }

  static bool Writes(const PlanNode& node, const View& view) {
    const Views& outputs = node.outputs();
    return std::any_of(outputs.begin(), outputs.end(), [&](const View& each) {
      return each.memory == view.memory;
    });
  }

  void DropUnneededNodes() {
    std::set<const Memory*> needed;
    for (const OutputBinding& output : outputs_)
      needed.insert(output.view.memory.get());
    for (size_t i = nodes_.size(); i-- > 0;) {
      if (!nodes_[i]->MarkInputsIfNeeded(&needed))
        nodes_.erase(nodes_.begin() + i);
    }
  }

  // Where it is safe, the stage that computes an output writes the tensor
  // itself.
  void Allocate(const OutputBinding& output) {
    DenseTensor* tensor = output.tensor;
    output.SetShape();
    dev_ctx_.Alloc(tensor, output.widened_dtype.value_or(output.dtype));
    if (tensor->numel() == 0) return;
    CheckWritable(kernel_, *tensor);
    if (output.widened_dtype) return;
    const View layout{nullptr, ShapeOf(*tensor), StridesOf(*tensor)};
    if (layout.IsDense()) {
      if (OverlapsInput(*tensor) && NeedsTemporary(output) &&
          !UpdatesInPlace(output))
        return;
    } else {
      if (!output.writer || NeedsTemporary(output)) return;
      output.writer->SetResultStrides(layout.strides);
    }
    output.view.memory->data = DataOf(*tensor);
  }

  static bool MayOverlap(const DenseTensor& input, const MemoryRange& range) {
    const Extents shape = ShapeOf(input);
    const Operand operand = OperandOver(input, shape);
    return !operand.RunsForward() || SpanOf(shape, operand).Overlaps(range);
  }

  bool OverlapsInput(const DenseTensor& output) const {
    const MemoryRange written = {DataOf(output),
                                 output.numel() * BytesOf(output.dtype())};
    return std::any_of(held_.begin(), held_.end(), [&](const auto& input) {
      return MayOverlap(input, written);
    });
  }

  // Whether the output must stay unwritten until the end. That is so if a later
  // stage reads an input or may decline the call, or if the GPU may find a bad
  // index.
  bool NeedsTemporary(const OutputBinding& output) const {
    bool is_written = false;
    for (const auto& node : nodes_) {
      const bool copies_temporary = node->runner() == lowering_.copy &&
                                    node->inputs()[0].memory->count >= 0;
      if (is_written && !copies_temporary) return true;
      is_written |= Writes(*node, output.view);
      if (!node->AllowsAliasing()) return true;
    }
    return false;
  }

  // As for x[i] = v: the plan ends by copying the tensor onto itself, which is
  // skipped, and then overwriting a part of it from other memory.
  bool UpdatesInPlace(const OutputBinding& output) const {
    const View& whole = output.view;
    const auto writes = [&](const auto& node) { return Writes(*node, whole); };
    const auto first = std::find_if(nodes_.begin(), nodes_.end(), writes);
    if (std::count_if(first, nodes_.end(), writes) != 2 ||
        !writes(nodes_.back()) || (*first)->runner() != lowering_.copy)
      return false;
    const View& from = (*first)->inputs()[0];
    const MemoryRange range = {DataOf(*output.tensor),
                               Product(whole.shape) * BytesOf(whole.dtype())};
    if (from.data() != range.data || from.shape != whole.shape ||
        !from.IsDense() || from.dtype() != whole.dtype())
      return false;
    for (const View& input : nodes_.back()->inputs()) {
      const DenseTensor* tensor = input.memory->tensor;
      if (tensor && MayOverlap(*tensor, range)) return false;
    }
    return true;
  }

  static void CopyBack(const OutputBinding& output) {
    const DenseTensor& tensor = *output.tensor;
    if (tensor.numel() == 0 || output.view.memory->data == DataOf(tensor))
      return;
    const Extents& shape = output.view.shape;
    CopyElements(shape, output.view.Over(shape), OperandOver(tensor, shape));
  }

  const char* kernel_;
  const MPSContext& dev_ctx_;
  Lowering lowering_;
  std::vector<DenseTensor> held_;
  std::vector<std::shared_ptr<Memory>> inputs_;
  PlanNodes nodes_;
  std::vector<OutputBinding> outputs_;
  std::vector<std::pair<DenseTensor*, DataType>> reserved_;
};

}  // namespace phi::mpsgen
