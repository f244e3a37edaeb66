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

// Generated from this folder's .metal files and params.h, in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kMatmulSource[] = R"METAL(
// A batched matrix product, with a reduction for each output element.

typedef MatmulParams Attributes;

static void reduce(device const INPUT0* x, device const INPUT1* y, device RESULT0* out,
                   constant MatmulParams& p, int index, Share share) {
  const int column = index % p.columns;
  const int row = index / p.columns % p.rows;
  const int matrix = index / p.columns / p.rows;
  x += p.x_is_batched * matrix * p.rows * p.inner;
  y += p.y_is_batched * matrix * p.inner * p.columns;
  NUMBER total = 0;
  NUMBER lost = 0;
  for (int k = share.member; k < p.inner; k += share.members) {
    const NUMBER left = x[p.x_is_transposed ? k * p.rows + row : row * p.inner + k];
    const NUMBER right =
        y[p.y_is_transposed ? column * p.inner + k : k * p.columns + column];
    total = extend_sum(total, left * right, lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
)METAL";

inline constexpr char kMatmulParamsSource[] = R"METAL(
struct MatmulParams {
  // Whether an operand is stored with its last two axes swapped.
  int x_is_transposed, y_is_transposed;
  // Whether it holds a matrix for each of the output's, and not just one.
  int x_is_batched, y_is_batched;
  int rows, inner, columns;
};
)METAL";

}  // namespace phi::mpsgen
