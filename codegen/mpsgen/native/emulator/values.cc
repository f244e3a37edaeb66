#include "values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "control.h"
#include "language/narrow_floats.h"

namespace emulator {
namespace {

template <typename Visit>
void WithInteger(Type type, Visit visit) {
  switch (type) {
    case Type::kBool:
    case Type::kUInt8:
      return visit(uint8_t{});
    case Type::kInt8:
      return visit(int8_t{});
    case Type::kInt16:
      return visit(int16_t{});
    case Type::kInt32:
      return visit(int32_t{});
    case Type::kInt64:
      return visit(int64_t{});
    default:
      RefuseUnsupported("casts to and from complex types are not emulated");
  }
}

template <typename To, typename From, typename Convert>
Value Converted(const Value& value, Type type, Convert convert) {
  Value out = Value::Fresh(value.shape, type);
  std::transform(value.as<From>(),
                 value.as<From>() + Count(value.shape),
                 out.as<To>(),
                 convert);
  return out;
}

template <typename Integer>
Integer Truncated(float x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  if (x >= static_cast<float>(Limits::max())) return Limits::max();
  return x <= static_cast<float>(Limits::min()) ? Limits::min()
                                                : static_cast<Integer>(x);
}

}  // namespace

int64_t BytesOf(Type type) {
  constexpr int64_t kBytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kBytes[static_cast<int>(type)];
}

int64_t Count(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) count *= size;
  return count;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return Broadcast(b, a);
  Shape both = a;
  for (size_t d = 0; d < b.size(); ++d) {
    int64_t& size = both[a.size() - b.size() + d];
    Require(size == b[d] || size == 1 || b[d] == 1 || size < 0 || b[d] < 0,
            "the shapes do not broadcast");
    if (size == 1 || (size < 0 && b[d] != 1)) size = b[d];
  }
  return both;
}

void CheckSize(const Shape& shape, Type type) {
  Require(shape.size() <= 16, "the rank is above 16");
  for (int64_t size : shape) Require(size > 0, "a tensor is empty");
  Require(Count(shape) < settings.element_limit,
          "a tensor has too many elements");
  Require(Count(shape) * BytesOf(type) < settings.byte_limit,
          "a tensor has too many bytes");
}

Value Value::Fresh(const Shape& shape, Type type) {
  CheckSize(shape, type);
  return {shape,
          type,
          std::shared_ptr<char[]>(new char[Count(shape) * BytesOf(type)])};
}

Value Expanded(const Value& value, const Shape& shape) {
  if (Count(value.shape) == Count(shape))
    return {shape, value.type, value.bytes};
  // Repeat along the last dimension that differs, then see to the others.
  Shape from = value.shape;
  from.insert(from.begin(), shape.size() - from.size(), 1);
  size_t d = shape.size() - 1;
  int64_t block = BytesOf(value.type);
  for (; from[d] == shape[d]; --d) block *= shape[d];
  from[d] = shape[d];
  Value out = Value::Fresh(from, value.type);
  const int64_t run = block * shape[d];
  for (int64_t i = 0; i < value.size() / block; ++i) {
    char* target = out.bytes.get() + i * run;
    std::memcpy(target, value.bytes.get() + i * block, block);
    for (int64_t done = block; done < run; done *= 2)
      std::memcpy(target + done, target, std::min(done, run - done));
  }
  return Expanded(out, shape);
}

Value Cast(const Value& value, Type type) {
  if (value.type == type) return value;
  if (value.type == Type::kHalf)
    return Cast(
        Converted<float, uint16_t>(value, Type::kFloat, narrow::FromHalf),
        type);
  if (value.type == Type::kBFloat)
    return Cast(
        Converted<float, uint16_t>(value, Type::kFloat, narrow::FromBFloat),
        type);
  if (type == Type::kHalf)
    return Converted<uint16_t, float>(
        Cast(value, Type::kFloat), type, narrow::ToHalf);
  if (type == Type::kBFloat)
    return Converted<uint16_t, float>(
        Cast(value, Type::kFloat), type, narrow::ToBFloat);

  Value out;
  const auto convert = [&](auto from) {
    using From = decltype(from);
    if (type == Type::kBool) {
      out =
          Converted<uint8_t, From>(value, type, [](From x) { return x != 0; });
    } else if (type == Type::kFloat) {
      out = Converted<float, From>(
          value, type, [](From x) { return static_cast<float>(x); });
    } else {
      WithInteger(type, [&](auto to) {
        using To = decltype(to);
        out = Converted<To, From>(value, type, [](From x) {
          return std::is_same_v<From, float> ? Truncated<To>(x)
                                             : static_cast<To>(x);
        });
      });
    }
  };
  value.type == Type::kFloat ? convert(float{})
                             : WithInteger(value.type, convert);
  return out;
}

Value Scalar(double value, Type type) {
  RequireSupported(!std::isnan(value),
                   "Apple does not say what constantWithScalar makes of a NaN");
  const bool is_float = type >= Type::kHalf;
  Require(is_float || std::fabs(value) <= 0x1p53,
          "constantWithScalar cannot carry this integer");
  Value wide = Value::Fresh({}, is_float ? Type::kFloat : Type::kInt64);
  if (is_float) {
    *wide.as<float>() = static_cast<float>(value);
    return Cast(wide, type);
  }
  *wide.as<int64_t>() = static_cast<int64_t>(value);
  const Value scalar = Cast(wide, type);
  Require(*Cast(scalar, Type::kInt64).as<int64_t>() == value,
          "a constant does not fit its type");
  return scalar;
}

}  // namespace emulator
