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

// Matrix products. MPSGraph computes them in both lowerings, where it can.

#pragma once

#include <utility>

#include "paddle/phi/kernels/mps/mpsgen/host/family.h"
#include "paddle/phi/kernels/mps/mpsgen/matmul/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/matmul/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_reduction.h"

namespace phi::mpsgen {

// The order of axes that swaps the last two. A vector has none to swap.
inline Extents LastTwoSwapped(int64_t rank) {
  Extents order = Range(rank);
  if (rank > 1) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

inline View SwapLast(const View& x) {
  return Permute(x, LastTwoSwapped(Length(x.shape)));
}

inline Extents BatchOf(const Extents& shape) { return Between(shape, 0, -2); }

inline Extents ProductShape(const Extents& x, const Extents& y) {
  Require(
      x.size() > 1 && y.size() > 1 && Item(x, -1) == Item(y, -2),
      "shapes " + Listed(x) + " and " + Listed(y) + " cannot be multiplied");
  return Joined(BroadcastShapes({BatchOf(x), BatchOf(y)}),
                {Item(x, -2), Item(y, -1)});
}

inline MPSGraphTensor* MatmulGraph(GraphArgs* args,
                                   const GraphTensors& inputs,
                                   const MatmulParams& params) {
  MPSGraphTensor* x = args->Cast(inputs[0], DataType::FLOAT32);
  if (params.x_is_transposed) x = args->Swap(x, 1, 2);
  MPSGraphTensor* y = args->Cast(inputs[1], DataType::FLOAT32);
  if (params.y_is_transposed) y = args->Swap(y, 1, 2);
  return [args->graph() matrixMultiplicationWithPrimaryTensor:x
                                              secondaryTensor:y
                                                         name:nil];
}

// MPSGraph takes no integers, and was reported to go wrong past these sizes.
inline bool GraphMultiplies(const View& x,
                            int64_t rows,
                            int64_t inner,
                            int64_t columns) {
  if (!IsFloat(x) || inner >= 32767) return false;
  if (@available(macOS 14.4, *)) {
    return true;
  }
  return std::max(rows, columns) <= 32768;
}

struct Matrices {
  // Of rank 3: higher ranks were reported to abort.
  View stored;
  bool is_transposed;
};

inline Matrices AsMatrices(LaunchPlan* plan, View x) {
  const View swapped = SwapLast(x);
  const bool is_transposed = !x.IsDense() && swapped.IsDense();
  if (is_transposed) x = swapped;
  return {Dense(plan, x, Joined({-1}, From(x.shape, -2))), is_transposed};
}

// Each operand holds one matrix, or one for each of the result's.
inline View BatchMatmul(LaunchPlan* plan, const View& x, const View& y) {
  const Extents shape = ProductShape(x.shape, y.shape);
  const int64_t inner = Item(x.shape, -1);
  Matrices left = AsMatrices(plan, x);
  const Matrices right = AsMatrices(plan, y);
  int64_t rows = Item(shape, -2);
  const int64_t columns = Item(shape, -1);
  if (right.stored.shape[0] == 1 && !left.is_transposed) {
    // One tall product, in place of many that share a matrix.
    left.stored = Reshape(plan, left.stored, {1, -1, inner});
    rows = left.stored.shape[1];
  }
  MatmulParams params;
  params.x_is_transposed = left.is_transposed;
  params.y_is_transposed = right.is_transposed;
  params.x_is_batched = left.stored.shape[0] > 1;
  params.y_is_batched = right.stored.shape[0] > 1;
  params.rows = rows;
  params.inner = inner;
  params.columns = columns;
  const View product = Temporary(
      {Product(shape) / rows / columns, rows, columns}, NumberType(x.dtype()));
  const bool by_graph = GraphMultiplies(x, rows, inner, columns);
  const Views inputs = {left.stored, right.stored};
  AddExternKernel(plan, inputs, {product}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, MatmulGraph);
    RunSums(args, params, {kMatmulSource, {kMatmulParamsSource}}, inner);
  });
  return Reshape(plan, product, shape);
}

// With axes of size 1 in front, up to that rank.
inline View ExpandedToRank(const View& x, size_t rank) {
  return Unsqueeze(x, Range(rank - x.shape.size()));
}

// The batch axes along which `part` is broadcast to `whole`, of the same rank.
inline Extents BroadcastBatchAxes(const Extents& whole, const Extents& part) {
  Extents axes;
  for (size_t d = 0; d + 2 < whole.size(); ++d) {
    if (part[d] == 1 && whole[d] != 1) axes.push_back(d);
  }
  return axes;
}

// Stacks the matrices along those batch axes into taller ones. The axes remain,
// with size 1.
inline View StackRows(LaunchPlan* plan, const View& x, const Extents& axes) {
  if (axes.empty()) return x;
  const int64_t rank = Length(x.shape);
  const Extents others = OffAxes(Range(rank - 2), axes);
  const Extents order = Joined(Joined(others, axes), {rank - 2, rank - 1});
  Extents shape = ReducedShape(x.shape, axes);
  shape[rank - 2] *= CountAlong(x.shape, axes);
  return Reshape(plan, Permute(x, order), shape);
}

// Undoes StackRows, for a result whose batch has these sizes along the axes.
inline View UnstackRows(View x, const Extents& axes, const Extents& sizes) {
  const size_t row_axis = x.shape.size() - 2;
  for (int64_t axis : axes) {
    x.shape[row_axis] /= sizes[axis];
    x.shape[axis] = sizes[axis];
    x.strides[axis] = x.shape[row_axis] * x.strides[row_axis];
  }
  return x;
}

inline View Matmul(LaunchPlan* plan, const View& x, const View& y) {
  const Extents shape = ProductShape(x.shape, y.shape);
  if (Product(shape) == 0 || Item(x.shape, -1) == 0)
    return Zeros(shape, x.dtype());
  const auto is_partly_broadcast = [&](const View& operand) {
    const int64_t count = Product(BatchOf(operand.shape));
    return count != 1 && count != Product(BatchOf(shape));
  };
  if (!is_partly_broadcast(x) && !is_partly_broadcast(y))
    return BatchMatmul(plan, x, y);
  // Copies of a broadcast matrix could take many times the operands' memory.
  // So the matrices that share it are stacked, and multiplied by it at once.
  const View left = ExpandedToRank(x, shape.size());
  const View right = ExpandedToRank(y, shape.size());
  const Extents x_only = BroadcastBatchAxes(shape, right.shape);
  const Extents y_only = BroadcastBatchAxes(shape, left.shape);
  const View tall = StackRows(plan, left, x_only);
  const View wide = SwapLast(StackRows(plan, SwapLast(right), y_only));
  const View product =
      UnstackRows(BatchMatmul(plan, tall, wide), x_only, shape);
  return SwapLast(UnstackRows(SwapLast(product), y_only, shape));
}

// The product, summed to that shape. The summed batch axes join the inner axis,
// so both operands must have their full size along them.
inline View SummedMatmul(LaunchPlan* plan,
                         const View& x,
                         const View& y,
                         const Extents& shape,
                         bool by_columns) {
  if (by_columns) {
    const Extents swapped = Permuted(shape, LastTwoSwapped(Length(shape)));
    return SwapLast(
        SummedMatmul(plan, SwapLast(y), SwapLast(x), swapped, false));
  }
  const Extents whole = ProductShape(x.shape, y.shape);
  if (Product(whole) == 0 || Item(x.shape, -1) == 0)
    return Zeros(shape, x.dtype());
  const size_t rank = whole.size();
  const Extents summed =
      BroadcastBatchAxes(whole, Joined(Extents(rank - shape.size(), 1), shape));
  const View wide =
      SwapLast(StackRows(plan, SwapLast(ExpandedToRank(x, rank)), summed));
  const View tall = StackRows(plan, ExpandedToRank(y, rank), summed);
  return Reshape(plan, Matmul(plan, wide, tall), shape);
}

}  // namespace phi::mpsgen
