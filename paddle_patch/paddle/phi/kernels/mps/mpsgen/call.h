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

// From a kernel's arguments to Work that a lowering can take.

#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "paddle/phi/backends/mps/mps_context.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/kernels/mps/mpsgen/device.h"
#include "paddle/phi/kernels/mps/mpsgen/scratch.h"

namespace phi::mpsgen {

class Call {
 public:
  Call(const char* kernel, const MPSContext& dev_ctx, DataType dtype)
      : kernel_(kernel), dev_ctx_(dev_ctx), dtype_(dtype) {}

  const char* kernel() const { return kernel_; }
  DataType dtype() const { return dtype_; }
  Domain domain() const { return DomainOf(dtype_); }

  // The copy keeps the input's memory if an in-place output is reallocated.
  void Input(const DenseTensor& tensor) { inputs_.push_back(tensor); }

  // An input that, as an integer, must hold no zero.
  void Divisor(const DenseTensor& tensor) {
    if (NumberType(dtype_) != DataType::FLOAT32)
      divisors_.push_back(inputs_.size());
    Input(tensor);
  }

  void Attribute(const Scalar& value) {
    if (NumberType(dtype_) == DataType::FLOAT32) {
      Append(value.to<float>());
    } else if (dtype_ == DataType::INT64) {
      Append(value.to<int64_t>());
    } else if (dtype_ == DataType::BOOL) {
      Append<int32_t>(value.to<bool>());
    } else {
      Append(static_cast<int32_t>(value.to<int64_t>()));
    }
  }

  void Axis(int64_t axis) { axis_ = axis; }

  // Its shape is already set. Where that is smaller than the inputs' common
  // shape, as for the gradient of a broadcast, the result is summed.
  void Output(DenseTensor* out) { Output(out, dtype_); }

  void Output(DenseTensor* out, DataType dtype) {
    out_ = out;
    out_dtype_ = dtype;
  }

  // An output whose dtype the caller chose.
  void CastOutput(DenseTensor* out, DataType dtype) {
    Output(out, dtype);
    widens_on_host_ = IsWidenedOnHost(dtype, dtype_);
  }

  void Execute(Abilities abilities,
               const std::function<void(const Work&)>& run) const {
    CheckOutputType();
    const Extents common = CommonShape();
    const size_t axis = CheckedAxis(common);
    dev_ctx_.Alloc(out_, out_dtype_);
    if (out_->numel() == 0) return;
    if (Product(common) == 0) {
      std::memset(out_->data(), 0, out_->numel() * SizeOf(out_dtype_));
      return;
    }

    Work work = Describe(common);
    for (size_t index : divisors_) {
      if (HasZero(work.shape, work.operands[index])) {
        ThrowInvalid(kernel_,
                     "Integer division by zero encountered. Check the divisor");
      }
    }
    Scratch scratch(
        &work, abilities, widens_on_host_ ? NumberType(dtype_) : out_dtype_);
    run(axis_ ? AlongAxis(work, common, axis) : Collapsed(work));
    scratch.DeliverOutput();
  }

 private:
  template <typename Number>
  void Append(Number number) {
    const char* bytes = reinterpret_cast<const char*>(&number);
    attributes_.insert(attributes_.end(), bytes, bytes + sizeof(number));
  }

  // A dimension counted from the right, as broadcasting does.
  static int64_t FromRight(const DDim& dims, size_t place, int64_t otherwise) {
    const int index = dims.size() - static_cast<int>(place);
    return index < 0 ? otherwise : dims[index];
  }

  // Before the output is allocated, which in place may cost an input its
  // memory.
  void CheckOutputType() const {
    if (!IsDeviceType(out_dtype_) && !widens_on_host_)
      Decline(kernel_, "the GPU cannot write " + DataTypeToString(out_dtype_));
    const bool has_bfloat16 =
        dtype_ == DataType::BFLOAT16 || out_dtype_ == DataType::BFLOAT16;
    if (has_bfloat16 && !SystemHasBFloat16())
      ThrowNeedsMacOS(kernel_, DataType::BFLOAT16, "14.0");
  }

  Extents CommonShape() const {
    int rank = out_->dims().size();
    for (const DenseTensor& input : inputs_)
      rank = std::max(rank, input.dims().size());
    Extents common(rank, 1);
    for (size_t d = 0; d < common.size(); ++d) {
      for (const DenseTensor& input : inputs_) {
        const int64_t extent = FromRight(input.dims(), rank - d, 1);
        if (common[d] == 1) common[d] = extent;
      }
    }
    for (const DenseTensor& input : inputs_)
      CheckBroadcast(input.dims(), common);
    if (out_->numel() > 0) CheckBroadcast(out_->dims(), common);
    return common;
  }

  void CheckBroadcast(const DDim& dims, const Extents& common) const {
    for (size_t d = 0; d < common.size(); ++d) {
      const int64_t extent = FromRight(dims, common.size() - d, 1);
      if (extent != common[d] && (extent != 1 || axis_)) {
        ThrowInvalid(
            kernel_,
            "shape [" + dims.to_str() + "] does not fit the other tensors");
      }
    }
  }

  size_t CheckedAxis(const Extents& common) const {
    const int64_t rank = std::max<int64_t>(common.size(), 1);
    const int64_t axis = axis_.value_or(0);
    if (axis < -rank || axis >= rank) {
      ThrowInvalid(kernel_,
                   "axis " + std::to_string(axis) + " is outside [" +
                       std::to_string(-rank) + ", " + std::to_string(rank - 1) +
                       "]");
    }
    return axis < 0 ? axis + rank : axis;
  }

  // Dimensions of size 1 are left out, but one dimension always remains.
  Work Describe(const Extents& common) const {
    Work work{kernel_,
              dev_ctx_.device(),
              dtype_,
              axis_.has_value(),
              {},
              {},
              attributes_};
    for (int64_t extent : common) {
      if (extent != 1) work.shape.push_back(extent);
    }
    if (work.shape.empty()) work.shape.push_back(1);
    for (const DenseTensor& input : inputs_)
      work.operands.push_back(View(input, common));
    work.operands.push_back(View(*out_, common));
    if (Product(work.out().Shape(work.shape)) != out_->numel()) {
      ThrowInvalid(
          kernel_,
          "elements of the output share memory. Clone the tensor first");
    }
    return work;
  }

  static Operand View(const DenseTensor& tensor, const Extents& common) {
    Operand view{static_cast<char*>(const_cast<void*>(tensor.data())),
                 tensor.dtype(),
                 {}};
    for (size_t d = 0; d < common.size(); ++d) {
      if (common[d] == 1) continue;
      const size_t place = common.size() - d;
      const bool moves = FromRight(tensor.dims(), place, 1) != 1;
      view.strides.push_back(moves ? FromRight(tensor.strides(), place, 0) : 0);
    }
    if (view.strides.empty()) view.strides.push_back(1);
    return view;
  }

  // Scratch has made every operand dense and of full size.
  static Work AlongAxis(Work work, const Extents& common, size_t axis) {
    work.shape = {1, 1, 1};
    for (size_t d = 0; d < common.size(); ++d) {
      work.shape[d < axis ? 0 : d == axis ? 1 : 2] *= common[d];
    }
    for (Operand& operand : work.operands)
      operand.strides = FullStrides(work.shape);
    return work;
  }

  const char* kernel_;
  const MPSContext& dev_ctx_;
  DataType dtype_;
  std::vector<DenseTensor> inputs_;
  std::vector<size_t> divisors_;
  std::vector<char> attributes_;
  std::optional<int64_t> axis_;
  DenseTensor* out_ = nullptr;
  DataType out_dtype_ = DataType::UNDEFINED;
  bool widens_on_host_ = false;
};

}  // namespace phi::mpsgen
