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

// The parameters of convolution and pooling.
// The host and the shaders both compile these structs, so every field is 32
// bits.

#pragma once

namespace phi::mpsgen {

// A window along one axis of an image.
struct WindowDim {
  int out_size;
  int size;
  // 0 for adaptive pooling, which divides the axis into out_size bins.
  int stride;
  int dilation;
  int pad_before;
  int pad_after;
};

// The image has the shape [batch, channels, height, width].
struct ConvParams {
  WindowDim y, x;
  int groups, is_transposed;
  int batch, channels, height, width;
  int out_channels;
};

enum class Pooling { kMax, kMeanOfImage, kMeanWithPadding, kIndexOfMax };

struct PoolParams {
  WindowDim y, x;
  Pooling pooling;
  // The size of the image.
  int height, width;
};

}  // namespace phi::mpsgen
