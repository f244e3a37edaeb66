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

// Primitives that move data. Most only change a view's strides, on the host.

#pragma once

#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_plan.h"

namespace phi::mpsgen {

inline View Cast(LaunchPlan* plan, View x, DataType dtype) {
  if (x.dtype() == dtype && x.memory->count < 0) return x;
  // A stage widens to its arithmetic's type as it loads.
  const bool from_float = DomainOf(x.dtype()) == Domain::kFloat;
  const bool loads_as_it =
      dtype == NumberType(dtype) && (!from_float || dtype == DataType::FLOAT32);
  if (!loads_as_it || x.cast != DataType::UNDEFINED)
    return plan->DenseCopy(x, dtype);
  x.cast = dtype;
  return x;
}

// One size may be -1, and takes what is left.
inline Extents ReshapedShape(const Extents& from, Extents to) {
  const std::string refusal =
      "shape " + Listed(from) + " cannot become " + Listed(to);
  const auto open = std::find(to.begin(), to.end(), -1);
  if (open != to.end()) {
    *open = 1;
    if (Product(to) <= 0) Reject(refusal);
    *open = Product(from) / Product(to);
  }
  const auto is_negative = [](int64_t size) { return size < 0; };
  if (Product(to) != Product(from) ||
      std::any_of(to.begin(), to.end(), is_negative))
    Reject(refusal);
  return to;
}

inline View Reshape(LaunchPlan* plan, View x, const Extents& shape) {
  const Extents reshaped = ReshapedShape(x.shape, shape);
  if (reshaped == x.shape) return x;
  if (!x.IsDense()) x = plan->DenseCopy(x, x.dtype());
  x.shape = reshaped;
  x.strides = FullStrides(reshaped);
  return x;
}

// For a shape, or for its strides.
inline Extents OffAxes(const Extents& values, const Extents& axes) {
  const Extents mask = AxisMask(values.size(), axes);
  Extents left;
  for (size_t d = 0; d < values.size(); ++d) {
    if (!mask[d]) left.push_back(values[d]);
  }
  return left;
}

inline Extents BesideChannels(const Extents& shape, const std::string& format) {
  const int64_t rank = Length(shape);
  const int64_t channels =
      CheckedIndex(format == "NHWC" ? -1 : 1, rank, "axis");
  return OffAxes(Range(rank), {channels});
}

inline Extents Without(const Extents& shape, const Extents& axes, bool keep) {
  if (keep) return shape;
  if (ReducedShape(shape, axes) != shape)
    Reject("shape " + Listed(shape) + " has no size 1 along " + Listed(axes));
  return OffAxes(shape, axes);
}

inline View Drop(View x, const Extents& axes, bool keep) {
  x.shape = Without(x.shape, axes, keep);
  if (!keep) x.strides = OffAxes(x.strides, axes);
  return x;
}

// The axes are those of the result.
inline Extents WithOnes(const Extents& values, const Extents& axes) {
  Extents longer;
  auto next = values.begin();
  for (int64_t is_new : AxisMask(values.size() + axes.size(), axes))
    longer.push_back(is_new ? 1 : *next++);
  return longer;
}

inline View Unsqueeze(View x, const Extents& axes) {
  x.shape = WithOnes(x.shape, axes);
  x.strides = WithOnes(x.strides, axes);
  return x;
}

inline Extents Permuted(const Extents& values, const Extents& order) {
  if (order.size() != values.size())
    Reject(Listed(order) + " does not name each of " +
           std::to_string(values.size()) + " axes");
  AxisMask(values.size(), order);
  Extents permuted;
  for (int64_t axis : order) permuted.push_back(Item(values, axis));
  return permuted;
}

inline Extents InverseOrder(const Extents& order) {
  const Extents axes = Permuted(Range(Length(order)), order);
  Extents inverse(axes.size());
  for (size_t d = 0; d < axes.size(); ++d) inverse[axes[d]] = d;
  return inverse;
}

inline View Permute(View x, const Extents& order) {
  x.shape = Permuted(x.shape, order);
  x.strides = Permuted(x.strides, order);
  return x;
}

inline Extents SlicedShape(Extents shape,
                           int64_t axis,
                           int64_t start,
                           int64_t stop) {
  int64_t& size = shape[CheckedIndex(axis, Length(shape), "axis")];
  if (start < 0 || stop < start || stop > size)
    Reject(Listed({start, stop}) + " is no part of an axis of size " +
           std::to_string(size));
  size = stop - start;
  return shape;
}

inline View Slice(View x, int64_t axis, int64_t start, int64_t stop) {
  x.shape = SlicedShape(x.shape, axis, start, stop);
  x.offset += start * Item(x.strides, axis);
  return x;
}

// The shape must be one that x broadcasts to.
inline View BroadcastTo(View x, const Extents& shape) {
  Require(BroadcastShapes({x.shape, shape}) == shape,
          "shape " + Listed(x.shape) + " does not fit " + Listed(shape));
  x.strides =
      OperandOver(nullptr, x.dtype(), x.shape, x.strides, shape).strides;
  x.shape = shape;
  return x;
}

// A tensor of numbers that the host has, in the arithmetic of a dtype.
inline View TensorOf(const std::vector<Scalar>& values, DataType dtype) {
  Require(DomainOf(dtype) != Domain::kComplex, "it takes no complex numbers");
  const auto memory =
      std::make_shared<Memory>(Memory{nullptr, NumberType(dtype), -1});
  for (const Scalar& value : values)
    AppendAttribute(value, dtype, &memory->owned);
  memory->data = memory->owned.data();
  return {memory, {static_cast<int64_t>(values.size())}, {1}};
}

inline View ScalarTensor(const Scalar& value, DataType dtype) {
  return Drop(TensorOf({value}, dtype), {0}, /*keep=*/false);
}

inline int64_t Length(const Views& parts) { return parts.size(); }

inline View Item(const Views& parts, int64_t index) {
  return parts[CheckedIndex(index, Length(parts), "index")];
}

inline Extents ConcatShape(const Views& parts, int64_t axis) {
  if (parts.empty()) Reject("there is no tensor to join");
  Extents shape = parts[0].shape;
  const size_t along = CheckedIndex(axis, Length(shape), "axis");
  shape[along] = 0;
  for (const View& part : parts) {
    if (part.shape.size() != shape.size() ||
        OffAxes(part.shape, {axis}) != OffAxes(shape, {axis}))
      Reject("shape " + Listed(part.shape) + " does not fit the other tensors");
    shape[along] += part.shape[along];
  }
  return shape;
}

// Slices of those sizes, one after another along the axis.
inline Views Slices(const View& x, const Extents& sizes, int64_t axis) {
  Views slices;
  int64_t start = 0;
  for (int64_t size : sizes) {
    slices.push_back(Slice(x, axis, start, start + size));
    start += size;
  }
  return slices;
}

inline Views SplitLike(const View& x, const Views& parts, int64_t axis) {
  Extents sizes;
  for (const View& part : parts) sizes.push_back(Item(part.shape, axis));
  return Slices(x, sizes, axis);
}

// Zeros of that shape, with x at start along the axis.
inline View Embed(LaunchPlan* plan,
                  const View& x,
                  const Extents& shape,
                  int64_t axis,
                  int64_t start) {
  const View whole = Temporary(shape, x.dtype());
  const int64_t stop = start + Item(x.shape, axis);
  for (const View& gap : {Slice(whole, axis, 0, start),
                          Slice(whole, axis, stop, Item(shape, axis))})
    plan->Copy(ShapeOnly(gap.shape), gap);
  plan->Copy(x, Slice(whole, axis, start, stop));
  return whole;
}

}  // namespace phi::mpsgen
