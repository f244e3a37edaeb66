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

// The parameters of sampling at fractional coordinates.
// The host and the shaders both compile this struct, so every field is 32 bits.

#pragma once

namespace phi::mpsgen {

// x is [batch, channels, plane], and the points are [batch, points, rank].
struct SampleParams {
  int channels, plane, points;
  // For each coordinate, the size of its axis. The first is the last axis.
  int sizes[3];
  // A coordinate g stands for the index (g + 1) * scale + shift.
  float scales[3];
  float shift;
};

}  // namespace phi::mpsgen
