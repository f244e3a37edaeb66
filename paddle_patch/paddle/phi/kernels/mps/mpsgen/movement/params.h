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

// The parameters of a concatenation, of padding, and of a sum over a grid.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

namespace phi::mpsgen {

// The output and each part are matrices with the same number of rows. Columns
// are counted in units, which are vectors or else elements.
struct ConcatParams {
  int has_vectors;
  int rows, out_columns;
  // The columns of the output that this dispatch writes start here.
  int first_column;
  // From there, where each part starts, and where the last one ends.
  int starts[17];
};

struct PadAxis {
  int padded_size, before;
  // Of x.
  int size, stride;
};

// There are at least two axes. Paddle's tensors have at most 9.
struct PadParams {
  int rank;
  PadAxis axes[9];
};

// A grid is seen as [outer, size, inner], and each sum has outer * inner terms.
struct GridSumParams {
  int size, inner, terms;
};

}  // namespace phi::mpsgen
