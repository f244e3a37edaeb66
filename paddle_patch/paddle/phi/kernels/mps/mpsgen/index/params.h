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

// The parameters of gathers and scatters.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

namespace phi::mpsgen {

// The indexed tensor has the shape [outer, size, inner], and what is gathered
// from it [outer, count, inner].
struct TakeParams {
  int size, inner, count;
};

// For `count` indices of `depth` coordinates each.
struct IndexCheck {
  int count, depth;
  // Whether a negative coordinate counts from the end of its axis.
  int wraps;
  // Whether a bad one is a ValueError in Python, and not an IndexError.
  int value_error;
  // The size of each indexed axis. Paddle's tensors have at most 9.
  int sizes[9];
};

struct TakeGridParams {
  // The size of the output, and that of the image.
  int rows, columns;
  int height, width;
};

}  // namespace phi::mpsgen
