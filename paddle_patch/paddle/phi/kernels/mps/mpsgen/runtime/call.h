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

// From an elementwise kernel's arguments to LaunchArgs that a lowering can
// take.

#pragma once

#include <functional>
#include <vector>

#include "paddle/phi/backends/mps/mps_context.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/arguments.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/scratch.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"

namespace phi::mpsgen {

class Call {
 public:
  Call(const char* kernel, const MPSContext& dev_ctx, DataType dtype)
      : kernel_(kernel), dev_ctx_(dev_ctx), dtype_(dtype) {
    RunningKernel() = kernel;
  }

  const char* kernel() const { return kernel_; }
  DataType dtype() const { return dtype_; }
  Domain domain() const { return DomainOf(dtype_); }

  // The copy keeps the input's memory if an in-place output is reallocated.
  void Input(const DenseTensor& tensor) { inputs_.push_back(tensor); }

  // An input that, as an integer, must hold no zero.
  void Divisor(const DenseTensor& tensor) {
    divisors_.push_back(tensor);
    Input(tensor);
  }

  // An attribute whose exact size matters, such as a factor. The GPU cannot
  // compute with a subnormal one. In float16 it is too small to show.
  void Attribute(const Scalar& value) {
    if (NumberType(dtype_) == DataType::FLOAT32 &&
        dtype_ != DataType::FLOAT16 && IsSubnormal(value.to<float>())) {
      Decline(kernel_, "the GPU would read a subnormal attribute as 0");
    }
    GuardAttribute(value);
  }

  // An attribute that is a limit, a threshold or an offset. A subnormal one is
  // rounded up to a normal number, so that later kernels do not read 0 either.
  void GuardAttribute(const Scalar& value) {
    const bool is_bool = dtype_ == DataType::BOOL;
    AppendAttribute(
        is_bool ? Scalar(value.to<bool>()) : value, dtype_, &attributes_);
  }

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

  void Execute(const std::function<void(const LaunchArgs&)>& run) const {
    CheckDeviceType(kernel_, dtype_);
    if (!widens_on_host_) CheckDeviceType(kernel_, out_dtype_);
    const Extents common = CommonShape();
    dev_ctx_.Alloc(out_, out_dtype_);
    if (out_->numel() == 0) return;
    if (Product(common) == 0) {
      static int64_t zeros[2] = {};
      const Extents shape = {out_->numel()};
      return CopyElements(shape,
                          {reinterpret_cast<char*>(zeros), out_dtype_, {0}},
                          {DataOf(*out_), out_dtype_, {1}});
    }
    CheckWritable(kernel_, *out_);
    for (const DenseTensor& divisor : divisors_) CheckDivisor(kernel_, divisor);

    LaunchArgs launch{
        kernel_, dev_ctx_.device(), dtype_, common, {}, attributes_};
    for (const DenseTensor& input : inputs_)
      launch.operands.push_back(OperandOver(input, common));
    launch.operands.push_back(OperandOver(*out_, common));
    launch = Squeezed(launch);
    Scratch scratch(&launch);
    if (widens_on_host_) scratch.RedirectOutput(0, NumberType(dtype_));
    run(launch);
    scratch.Deliver();
  }

 private:
  Extents CommonShape() const {
    std::vector<Extents> shapes = {Extents(out_->dims().size(), 1)};
    for (const DenseTensor& input : inputs_) shapes.push_back(ShapeOf(input));
    const Extents common = BroadcastShapes(shapes);
    if (out_->numel() > 0 &&
        BroadcastShapes({common, ShapeOf(*out_)}) != common)
      Reject("shape " + Listed(ShapeOf(*out_)) + " does not fit the inputs");
    return common;
  }

  const char* kernel_;
  const MPSContext& dev_ctx_;
  DataType dtype_;
  std::vector<DenseTensor> inputs_;
  std::vector<DenseTensor> divisors_;
  std::vector<char> attributes_;
  DenseTensor* out_ = nullptr;
  DataType out_dtype_ = DataType::UNDEFINED;
  bool widens_on_host_ = false;
};

}  // namespace phi::mpsgen
