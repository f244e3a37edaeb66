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

#include "paddle/phi/kernels/mps/mpsgen/routine.h"

namespace phi::mpsgen {

// The order of axes that swaps the last two. A vector has none to swap.
inline Extents LastTwoSwapped(int64_t rank) {
  Extents order = Range(rank);
  if (rank > 1) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

inline Extents BatchOf(const Extents& shape) { return Between(shape, 0, -2); }

inline Extents ProductShape(const Extents& x, const Extents& y) {
  Require(
      x.size() > 1 && y.size() > 1 && Item(x, -1) == Item(y, -2),
      "shapes " + Listed(x) + " and " + Listed(y) + " cannot be multiplied");
  return Joined(BroadcastShapes({BatchOf(x), BatchOf(y)}),
                {Item(x, -2), Item(y, -1)});
}

// The config has these, in this order. Each operand holds one matrix, or one
// for each of the result's.
inline constexpr char kMatmulShader[] = R"METAL(
struct Attributes {
  int x_is_transposed, y_is_transposed;
  int x_is_batched, y_is_batched;
  int rows, inner, columns;
};

static NUMBER element(device const INPUT0* x, device const INPUT1* y,
                      constant Attributes& a, int at) {
  const int column = at % a.columns;
  const int row = at / a.columns % a.rows;
  const int matrix = at / a.columns / a.rows;
  x += a.x_is_batched * matrix * a.rows * a.inner;
  y += a.y_is_batched * matrix * a.inner * a.columns;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = 0; k < a.inner; ++k) {
    const NUMBER left = x[a.x_is_transposed ? k * a.rows + row : row * a.inner + k];
    const NUMBER right =
        y[a.y_is_transposed ? column * a.inner + k : k * a.columns + column];
    total = extend_sum(total, left * right, lost);
  }
  return total;
}
)METAL";

inline MPSGraphTensor* MatmulGraph(MPSGraph* graph, GraphArgs* args) {
  const auto operand = [args](size_t index) {
    MPSGraphTensor* x = args->Cast(args->Whole(index), DataType::FLOAT32);
    return args->work().config[index] ? args->Swap(x, 1, 2) : x;
  };
  MPSGraphTensor* x = operand(0);
  return [graph matrixMultiplicationWithPrimaryTensor:x
                                      secondaryTensor:operand(1)
                                                 name:nil];
}

inline void MatmulByGraph(const Work& work) { RunWhole(work, MatmulGraph); }
inline void MatmulByShader(const Work& work) { RunEach(work, kMatmulShader); }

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

inline Matrices AsMatrices(Steps* steps, View x, const Extents& batch) {
  if (Product(BatchOf(x.shape)) != 1) {
    const Extents whole = Joined(batch, From(x.shape, -2));
    x.strides =
        OperandOver(nullptr, x.dtype(), x.shape, x.strides, whole).strides;
    x.shape = whole;
  }
  const View swapped = Permute(x, LastTwoSwapped(Length(x.shape)));
  const bool is_transposed = !x.IsDense() && swapped.IsDense();
  if (is_transposed) x = swapped;
  return {Dense(steps, x, Joined({-1}, From(x.shape, -2))), is_transposed};
}

inline View Matmul(Steps* steps, const View& x, const View& y) {
  const Extents shape = ProductShape(x.shape, y.shape);
  const int64_t inner = Item(x.shape, -1);
  if (Product(shape) == 0 || inner == 0) return Zeros(shape, x.dtype());
  Matrices left = AsMatrices(steps, x, BatchOf(shape));
  const Matrices right = AsMatrices(steps, y, BatchOf(shape));
  int64_t rows = Item(shape, -2);
  const int64_t columns = Item(shape, -1);
  if (right.stored.shape[0] == 1 && !left.is_transposed) {
    // One tall product, in place of many that share a matrix.
    left.stored = Reshape(steps, left.stored, {1, -1, inner});
    rows = left.stored.shape[1];
  }
  const Views inputs = {left.stored, right.stored};
  CheckRoutineSizes(inputs, shape);
  const View product = steps->AddRoutine(
      GraphMultiplies(x, rows, inner, columns) ? MatmulByGraph : MatmulByShader,
      x.dtype(),
      inputs,
      {Product(shape) / rows / columns, rows, columns},
      NumberType(x.dtype()),
      {left.is_transposed,
       right.is_transposed,
       left.stored.shape[0] > 1,
       right.stored.shape[0] > 1,
       rows,
       inner,
       columns});
  return Reshape(steps, product, shape);
}

}  // namespace phi::mpsgen
