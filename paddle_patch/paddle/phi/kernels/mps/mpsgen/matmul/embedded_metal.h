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

// Generated from the .metal files of this folder in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kMatmulSource[] = R"METAL(
// A batched matrix product, with one thread for each output element.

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

}  // namespace phi::mpsgen
