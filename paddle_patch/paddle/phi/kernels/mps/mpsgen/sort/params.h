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

// The parameters of a sort.
// The host and the shaders both compile this struct, so every field is 32 bits.

#pragma once

namespace phi::mpsgen {

// One pass merges groups of sorted runs. Its input has the shape [outer,
// length, inner], where a row lies along the middle axis.
struct SortParams {
  int rows, inner;
  // The elements in a row and in a run. Only a row's last run may be shorter.
  int length, run;
  // The runs in a group.
  int ways;
  // The same for the output. A merged run is cut to the number that is wanted.
  int merged_length, merged_run;
  int descending;
  // The elements that one threadgroup sorts, in the first pass.
  int tile;
};

}  // namespace phi::mpsgen
