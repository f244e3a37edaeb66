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

// The parameters of a scatter.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/index/params.h"

namespace phi::mpsgen {

enum ScatterMode { kSet, kAdd, kMultiply, kMean, kMaximum, kMinimum };

struct Combining {
  // A ScatterMode.
  int mode;
  // Whether the target's old value counts too.
  int includes_self;
};

struct SortedScatterParams {
  // A thread for each value. Its index offset is one into the sorted offsets.
  Loop threads;
  // Over the values that may have the same target.
  Loop rivals;
  // How many offsets there are.
  int count;
  // From one of a thread's elements to the next.
  int x_step, value_step;
  Combining combining;
};

// The most values that one threadgroup takes.
enum { kScatterTileBits = 10, kScatterTile = 1 << kScatterTileBits };

struct TileScatterParams {
  IndexParams index;
  // How many values there are in all, and in one tile.
  int count, tile;
  Combining combining;
};

}  // namespace phi::mpsgen
