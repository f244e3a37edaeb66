// Nodes that move data. Each refuses what was measured to abort or go wrong.

#include <algorithm>
#include <cstring>
#include <span>

#include "axes.h"
#include "control.h"

namespace emulator {
namespace {

Value Swapped(const Value& x, size_t first, size_t second) {
  Shape shape = x.shape;
  Shape strides(shape.size());
  for (size_t d = 0; d < shape.size(); ++d) strides[d] = StrideOf(shape, d);
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  Value out = Value::Fresh(shape, x.type);
  const int64_t bytes = BytesOf(x.type);
  for (int64_t i = 0, count = Count(shape); i < count; ++i) {
    int64_t from = 0;
    int64_t rest = i;
    for (size_t d = shape.size(); d-- > 0; rest /= shape[d])
      from += rest % shape[d] * strides[d];
    std::memcpy(
        out.bytes.get() + i * bytes, x.bytes.get() + from * bytes, bytes);
  }
  return out;
}

}  // namespace

NodeRef Transposed(const NodeRef& x, size_t first, size_t second) {
  Shape shape = x->shape;
  Require(first < shape.size() && second < shape.size(),
          "a transpose with an axis out of range writes nothing");
  std::swap(shape[first], shape[second]);
  const auto compute = [=](const std::vector<Value>& values) {
    return Swapped(values[0], first, second);
  };
  return Make({{x}, shape, x->type, compute});
}

NodeRef Reshaped(const NodeRef& x, const Shape& shape) {
  Require(std::ranges::count(shape, -1) < 2, "a reshape with two -1s aborts");
  const auto filled = [shape](int64_t count) {
    Shape sizes = shape;
    if (Count(shape) < 0 && count > 0)
      std::ranges::replace(sizes, -1, count / -Count(shape));
    return sizes;
  };
  const auto compute = [filled](const std::vector<Value>& values) {
    const Shape sizes = filled(Count(values[0].shape));
    Require(Count(sizes) == Count(values[0].shape),
            "a reshape to another number of elements aborts");
    return Value{sizes, values[0].type, values[0].bytes};
  };
  const bool is_open = std::ranges::count(x->shape, -1) > 0;
  return Make({{x},
               is_open ? shape : filled(Count(x->shape)),
               x->type,
               compute,
               "reshape"});
}

NodeRef BroadcastTo(const NodeRef& x, const Shape& shape) {
  CheckSize(shape, x->type);
  const auto compute = [=](const std::vector<Value>& values) {
    const Shape& from = values[0].shape;
    bool fits = from.size() <= shape.size();
    for (int64_t d = 1; fits && d <= std::ssize(from); ++d)
      fits = from.end()[-d] == 1 || from.end()[-d] == shape.end()[-d];
    Require(fits, "a broadcast to an unequal extent fills with zeros");
    return Expanded(values[0], shape);
  };
  return Make({{x}, shape, x->type, compute, "broadcast"});
}

NodeRef Gathered(const NodeRef& x, const NodeRef& indices, size_t axis) {
  Require(x->type >= Type::kHalf, "a gather passes integers through float32");
  RequireSupported(indices->type == Type::kInt32,
                   "only int32 indices are emulated");
  Require(axis < x->shape.size(), "the axis is out of range");
  const auto shape_of = [axis](Shape shape, const Shape& inserted) {
    shape.insert(
        shape.erase(shape.begin() + axis), inserted.begin(), inserted.end());
    return shape;
  };
  const auto compute = [=](const std::vector<Value>& values) {
    const Value& from = values[0];
    const int64_t size = from.shape[axis];
    const int64_t block = StrideOf(from.shape, axis) * BytesOf(from.type);
    const std::span offsets(values[1].as<int32_t>(), Count(values[1].shape));
    for (int32_t offset : offsets)
      RequireSupported(offset >= 0 && offset < size,
                       "Apple does not say what an index out of range gives");
    Value out = Value::Fresh(shape_of(from.shape, values[1].shape), from.type);
    char* to = out.bytes.get();
    for (int64_t start = 0; start < from.size(); start += size * block) {
      for (int32_t offset : offsets)
        to = std::copy_n(from.bytes.get() + start + offset * block, block, to);
    }
    return out;
  };
  return Make(
      {{x, indices}, shape_of(x->shape, indices->shape), x->type, compute});
}

NodeRef Coordinates(int64_t axis, const Shape& shape) {
  Require(axis >= 0 && axis < static_cast<int64_t>(shape.size()),
          "the axis is out of range");
  const Value value = Value::Fresh(shape, Type::kInt32);
  const int64_t stride = StrideOf(shape, axis);
  for (int64_t i = 0, count = Count(shape); i < count; ++i)
    value.as<int32_t>()[i] = i / stride % shape[axis];
  return Constant(value);
}

}  // namespace emulator
