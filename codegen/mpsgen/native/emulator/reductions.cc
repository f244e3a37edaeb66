// Reductions and scans. Apple promises no order of summation, so it varies
// here.

#include <algorithm>
#include <cmath>

#include "axes.h"
#include "control.h"

namespace emulator {
namespace {

template <typename T>
T Combine(Reduction reduction, T a, T b) {
  const bool has_nan = a != a || b != b;
  switch (reduction) {
    case Reduction::kSum:
      return a + b;
    case Reduction::kProduct:
      return a * b;
    case Reduction::kMaximum:
      return a > b || b != b ? a : b;
    case Reduction::kMinimum:
      return a < b || b != b ? a : b;
    case Reduction::kMaximumPropagateNaN:
      return has_nan ? a + b : std::max(a, b);
    default:
      return has_nan ? a + b : std::min(a, b);
  }
}

// Each thread folds a run, forwards or backwards, and then the threads' results
// are paired. The row's length picks the run, so one input gives one result.
// Harsh mode has a single thread.
template <typename T>
T Fold(Reduction reduction, std::vector<T>* row) {
  std::vector<T>& values = *row;
  const size_t length = values.size();
  if (length % 2) std::reverse(values.begin(), values.end());
  const size_t run = settings.harsh ? length : size_t{1} << length % 3;
  size_t count = 0;
  for (size_t start = 0; start < length; start += run) {
    T total = values[start];
    for (size_t i = start + 1; i < std::min(start + run, length); ++i)
      total = Combine(reduction, total, values[i]);
    values[count++] = total;
  }
  for (; count > 1; count = (count + 1) / 2) {
    const size_t half = (count + 1) / 2;
    for (size_t i = half; i < count; ++i)
      values[i - half] = Combine(reduction, values[i - half], values[i]);
  }
  return values[0];
}

// By doubling, as a GPU's threads would. Harsh mode has one running result.
template <typename T>
void Scan(Reduction reduction, bool exclusive, std::vector<T>* row) {
  std::vector<T>& values = *row;
  if (exclusive) {
    values.pop_back();
    values.insert(values.begin(), reduction == Reduction::kProduct ? 1 : 0);
  }
  if (settings.harsh) {
    for (size_t i = 1; i < values.size(); ++i)
      values[i] = Combine(reduction, values[i], values[i - 1]);
    return;
  }
  for (size_t step = 1; step < values.size(); step *= 2) {
    for (size_t i = values.size(); i-- > step;)
      values[i] = Combine(reduction, values[i], values[i - step]);
  }
}

// change(&row) leaves the row's results in it: one, or one for each element.
template <typename T, typename Change>
Value EachRow(const Value& x, size_t axis, int64_t results, Change change) {
  const int64_t length = x.shape[axis];
  const int64_t inner = StrideOf(x.shape, axis);
  Shape shape = x.shape;
  shape[axis] = results;
  Value out = Value::Fresh(shape, x.type);
  std::vector<T> row(length);
  for (int64_t r = 0, rows = Count(x.shape) / length; r < rows; ++r) {
    const T* from = x.as<T>() + r / inner * length * inner + r % inner;
    T* to = out.as<T>() + r / inner * results * inner + r % inner;
    for (int64_t i = 0; i < length; ++i) row[i] = from[i * inner];
    change(&row);
    for (int64_t i = 0; i < results; ++i) to[i * inner] = row[i];
  }
  return out;
}

template <typename Change>
Value EachRowOfAnyType(const Value& x,
                       size_t axis,
                       int64_t results,
                       Change change) {
  if (x.type == Type::kFloat) return EachRow<float>(x, axis, results, change);
  if (x.type == Type::kInt32) return EachRow<int32_t>(x, axis, results, change);
  return EachRow<int64_t>(x, axis, results, change);
}

size_t CheckedAxis(const NodeRef& x, int64_t axis) {
  const int64_t rank = x->shape.size();
  Require(-rank <= axis && axis < rank, "the axis is out of range");
  if (axis < 0) axis += rank;
  Require(axis + 4 >= rank,
          "work along an axis may abort outside the last four");
  RequireSupported(
      x->type == Type::kFloat || x->type == Type::kInt32 ||
          x->type == Type::kInt64,
      "reductions are only known to work on float32, int32 and int64");
  if (x->type == Type::kInt64) RequireMacOS(133, "a reduction of int64");
  return axis;
}

}  // namespace

NodeRef Reduced(const NodeRef& x, int64_t wanted, Reduction reduction) {
  const size_t axis = CheckedAxis(x, wanted);
  RequireSupported(
      x->type == Type::kFloat || reduction < Reduction::kMaximumPropagateNaN,
      "propagating NaN is not known to work on integers");
  Shape shape = x->shape;
  shape[axis] = 1;
  const auto compute = [=](const std::vector<Value>& values) {
    return EachRowOfAnyType(values[0], axis, 1, [=](auto* row) {
      (*row)[0] = Fold(reduction, row);
    });
  };
  return Make({{x}, shape, x->type, compute});
}

NodeRef Cumulative(Reduction reduction,
                   const NodeRef& x,
                   int64_t wanted,
                   bool exclusive,
                   bool reverse) {
  const size_t axis = CheckedAxis(x, wanted);
  const auto compute = [=](const std::vector<Value>& values) {
    return EachRowOfAnyType(
        values[0], axis, values[0].shape[axis], [=](auto* row) {
          if (reverse) std::reverse(row->begin(), row->end());
          Scan(reduction, exclusive, row);
          if (reverse) std::reverse(row->begin(), row->end());
        });
  };
  return Make({{x}, x->shape, x->type, compute});
}

}  // namespace emulator
