// Nodes that work along an axis, or move data between axes.

#pragma once

#include "nodes.h"

namespace emulator {

enum class Reduction {
  kSum,
  kProduct,
  kMaximum,
  kMinimum,
  kMaximumPropagateNaN,
  kMinimumPropagateNaN
};

NodeRef Reduced(const NodeRef& x, int64_t axis, Reduction reduction);
NodeRef Cumulative(Reduction reduction,
                   const NodeRef& x,
                   int64_t axis,
                   bool exclusive,
                   bool reverse);

NodeRef Transposed(const NodeRef& x, size_t first, size_t second);
NodeRef Reshaped(const NodeRef& x, const Shape& shape);
NodeRef BroadcastTo(const NodeRef& x, const Shape& shape);
NodeRef Gathered(const NodeRef& x, const NodeRef& indices, size_t axis);
NodeRef Coordinates(int64_t axis, const Shape& shape);

// How many elements lie between neighbours along an axis.
inline int64_t StrideOf(const Shape& shape, size_t axis) {
  return Count(Shape(shape.begin() + axis + 1, shape.end()));
}

}  // namespace emulator
