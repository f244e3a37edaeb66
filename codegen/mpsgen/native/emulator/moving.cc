// Nodes that move data. Each refuses what was measured to abort or go wrong.

#include <cstring>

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
  return Make({"transpose", {x}, shape, x->type, compute, false});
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
  return Make({"broadcast", {x}, shape, x->type, compute});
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
