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

// The parameters of the matrix product.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

namespace phi::mpsgen {

struct MatmulParams {
  // Whether an operand is stored with its last two axes swapped.
  int x_is_transposed, y_is_transposed;
  // Whether it holds a matrix for each of the output's, and not just one.
  int x_is_batched, y_is_batched;
  int rows, inner, columns;
};

}  // namespace phi::mpsgen
