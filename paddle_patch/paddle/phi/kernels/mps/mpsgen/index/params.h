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

// The parameters of gathers, and of whatever else reads indices.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

namespace phi::mpsgen {

// One axis of a loop, and how far a step along it moves in each operand.
struct LoopAxis {
  int size;
  int x_stride, index_stride, value_stride;
};

// Nested loops, the outermost first. Paddle's tensors have at most 9 axes.
struct Loop {
  int rank;
  LoopAxis axes[9];
};

// Where in x each element of a loop lies: see Indexing.
struct IndexParams {
  Loop loop;
  int offset;
  // How many coordinates an index has.
  int depth;
  int bounds[9], steps[9];
  // Whether a negative coordinate counts from the end of its axis.
  int wraps;
  // The offset that a bad index gets.
  int fallback;
};

// A gather cuts a long last axis into rows of kSliceColumns.
enum { kSliceColumns = 32 };
struct GatherSlicesParams {
  int rows;
};

struct TakeGridParams {
  // The size of the output, and that of the image.
  int rows, columns;
  int height, width;
};

}  // namespace phi::mpsgen
