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

// A tensor while a kernel is planned, and the stages that will compute it.

#pragma once

#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/arguments.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"

namespace phi::mpsgen {

// An input's memory, or a temporary that gets its data when the kernel runs.
struct Memory {
  char* data;
  DataType dtype;
  // For a temporary, how many elements it holds. For an input, -1.
  int64_t count;
  // The bytes of a HostTensor.
  std::vector<char> owned = {};
  // For an input. Planning leaves its data alone, which may not be ready yet.
  const DenseTensor* tensor = nullptr;

  void FetchData() {
    if (tensor) data = DataOf(*tensor);
  }

  // Gives a temporary its data, which lives as long as the result.
  std::shared_ptr<char[]> Allocate() {
    const std::shared_ptr<char[]> bytes = NewMemory(count * BytesOf(dtype));
    data = bytes.get();
    return bytes;
  }
};

struct View {
  std::shared_ptr<Memory> memory;
  Extents shape;
  // Both in elements.
  Extents strides;
  int64_t offset = 0;
  // A cast that whoever reads the view makes as it loads each element.
  DataType cast = DataType::UNDEFINED;

  DataType dtype() const {
    return cast == DataType::UNDEFINED ? memory->dtype : cast;
  }

  bool IsDense() const {
    const Extents full = FullStrides(shape);
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] != 1 && strides[d] != full[d]) return Product(shape) == 0;
    }
    return true;
  }

  // Elements from its first to its last. Strides must not be negative.
  int64_t Span() const {
    return Product(shape) == 0 ? 0
                               : Operand{nullptr, dtype(), strides}.Span(shape);
  }

  char* data() const { return memory->data + offset * BytesOf(memory->dtype); }

  Operand Over(const Extents& common) const {
    return OperandOver(data(), memory->dtype, shape, strides, common);
  }
};

using Views = std::vector<View>;

inline void CheckReadable(const View& x) {
  const Memory& memory = *x.memory;
  if (memory.count < 0 && !memory.data && !memory.tensor &&
      Product(x.shape) > 0)
    Decline(RunningKernel(), "an input has no memory");
}

inline View Temporary(const Extents& shape, DataType dtype) {
  return {std::make_shared<Memory>(Memory{nullptr, dtype, Product(shape)}),
          shape,
          FullStrides(shape)};
}

// Values that the host has computed.
template <typename T>
View HostTensor(const std::vector<T>& values, const Extents& shape) {
  const auto memory = std::make_shared<Memory>(
      Memory{nullptr, DataTypeOf<T>(), -1, AsBytes(values)});
  memory->data = memory->owned.data();
  return {memory, shape, FullStrides(shape)};
}

inline View Splat(char* truth, const Extents& shape) {
  return {std::make_shared<Memory>(Memory{truth, DataType::BOOL, -1}),
          shape,
          Extents(shape.size(), 0)};
}

// A stride-0 operand that only widens the stage's iteration shape.
inline View ShapeOnly(const Extents& shape) {
  static char zero = 0;
  return Splat(&zero, shape);
}

// A placeholder for an operand whose values are not used. It is safe to divide
// by.
inline View Absent() {
  static char one = 1;
  return Splat(&one, {});
}

inline View Zeros(const Extents& shape, DataType dtype) {
  View zeros = ShapeOnly(BroadcastShapes({shape}));
  zeros.cast = dtype;
  return zeros;
}

// One step of a LaunchPlan: a Stage, or an ExternKernel.
class PlanNode {
 public:
  virtual ~PlanNode() = default;

  const Views& inputs() const { return inputs_; }
  const Views& outputs() const { return outputs_; }
  Views& mutable_inputs() { return inputs_; }

  // One step of dead code elimination, which visits the last node first.
  bool MarkInputsIfNeeded(std::set<const Memory*>* needed) const {
    bool is_needed = false;
    for (const View& output : outputs_)
      is_needed |= needed->count(output.memory.get());
    if (!is_needed) return false;
    for (const View& input : inputs_) needed->insert(input.memory.get());
    return true;
  }

  // Whether an output may share memory with an input of the plan.
  virtual bool AllowsAliasing() const { return false; }
  // The function that launches a stage, or null.
  virtual Runner runner() const { return nullptr; }
  // Every view has its data by now.
  virtual void Run(const char* kernel, void* device) const = 0;

 protected:
  PlanNode(Views inputs, Views outputs)
      : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  Views inputs_;
  Views outputs_;
};

// A generated graph or shader. Its inputs are broadcast to a common shape.
class Stage : public PlanNode {
 public:
  Stage(Runner run,
        DataType dtype,
        Views inputs,
        const std::vector<Scalar>& attributes)
      : PlanNode(std::move(inputs), {}), run_(run), dtype_(dtype) {
    std::vector<Extents> shapes;
    for (const View& input : inputs_) shapes.push_back(input.shape);
    shape_ = BroadcastShapes(shapes);
    for (const Scalar& value : attributes)
      AppendAttribute(value, dtype, &attributes_);
  }

  // Makes it work along rows: some axes of a tensor of that shape.
  void Along(const Extents& shape, const Extents& axes, Extents config = {}) {
    const Extents mask = AxisMask(shape.size(), axes);
    if (BroadcastShapes({shape_, shape}) != shape_)
      Reject("shape " + Listed(shape_) + " does not fit " + Listed(shape));
    // One more dimension in front, so that the list is never empty.
    rows_.assign(1 + shape_.size(), 0);
    for (size_t d = 0; d < shape.size(); ++d) {
      // Another input may be longer there, but the row is not.
      rows_[rows_.size() - shape.size() + d] = mask[d] && shape[d] != 1;
    }
    config_ = std::move(config);
  }

  // Names the inputs that only row outputs depend on, such as a running mean.
  // A row output may overwrite one of them in place.
  void ForRowOutputs(Extents inputs) { for_row_outputs_ = std::move(inputs); }

  // The next output, with a value for each element or for each row.
  View Result(DataType dtype) {
    return outputs_.emplace_back(Temporary(shape_, dtype));
  }

  View RowResult(DataType dtype) {
    Extents shape = shape_;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (rows_[1 + d]) shape[d] = 1;
    }
    return outputs_.emplace_back(Temporary(shape, dtype));
  }

  // The only output, in a shape that Paddle inferred. Where that is smaller
  // than the inputs' common shape, as for the gradient of a broadcast, the
  // result is summed.
  View ResultOfShape(const Extents& shape) {
    shape_ = BroadcastShapes({shape_, Extents(shape.size(), 1)});
    if (Product(shape) > 0 && BroadcastShapes({shape_, shape}) != shape_)
      Reject("shape " + Listed(shape) + " does not fit the inputs");
    return outputs_.emplace_back(Temporary(shape, number()));
  }

  void SetResultStrides(const Extents& strides) {
    outputs_[0].strides = strides;
  }

  void WriteTo(const View& view) { outputs_.push_back(view); }

  // RunGraph and RunShader redirect an output that would overwrite an input.
  bool AllowsAliasing() const override { return true; }
  Runner runner() const override { return run_; }
  DataType dtype() const { return dtype_; }
  DataType number() const { return NumberType(dtype_); }
  const Extents& shape() const { return shape_; }
  const std::vector<char>& attributes() const { return attributes_; }
  bool has_rows() const { return !rows_.empty(); }

  void Run(const char* kernel, void* device) const override {
    const auto is_empty = [](const View& view) {
      return Product(view.shape) == 0;
    };
    if (std::all_of(outputs_.begin(), outputs_.end(), is_empty)) return;
    // A sum of no elements is zero.
    if (Product(shape_) == 0 && rows_.empty()) return FillZeros(outputs_[0]);
    LaunchArgs launch{kernel,
                      device,
                      dtype_,
                      Joined({1}, shape_),
                      {},
                      attributes_,
                      outputs_.size(),
                      rows_,
                      Product(shape_) == 0,
                      config_};
    // Neither lowering takes an empty tensor, so one element stands for a row.
    for (size_t d = 0; d < launch.shape.size(); ++d) {
      if (launch.has_empty_rows && rows_[d]) launch.shape[d] = 1;
    }
    for (const View& input : inputs_)
      launch.operands.push_back(
          (is_empty(input) ? Absent() : input).Over(launch.shape));
    for (int64_t i : for_row_outputs_)
      launch.operands[i].is_for_row_outputs = true;
    std::vector<std::shared_ptr<char[]>> unread;
    for (View output : outputs_) {
      if (is_empty(output)) {
        output = Temporary(launch.shape, output.dtype());
        unread.push_back(output.memory->Allocate());
      }
      launch.operands.push_back(output.Over(launch.shape));
    }
    run_(Squeezed(launch));
  }

 private:
  static void FillZeros(const View& view) {
    static int64_t zero = 0;
    const Extents shape = Joined({1}, view.shape);
    const Operand zeros{
        reinterpret_cast<char*>(&zero), view.dtype(), Extents(shape.size())};
    CopyElements(shape, zeros, view.Over(shape));
  }

  Runner run_;
  DataType dtype_;
  std::vector<char> attributes_;
  Extents shape_;
  Extents rows_;
  Extents config_;
  Extents for_row_outputs_;
};

}  // namespace phi::mpsgen
