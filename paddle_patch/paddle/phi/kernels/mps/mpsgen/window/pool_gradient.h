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

// The gradients of pooling. Each cell of the image gathers from the windows
// that cover it, in order, so the sum has the same bits on every run. MPSGraph
// promises neither that nor a rule for ties.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/window/pool.h"

namespace phi::mpsgen {

// The config is that of pooling.
inline constexpr char kPoolGradientShader[] = R"METAL(
enum { kMax, kMeanOfImage, kMeanWithPadding };

struct Attributes {
  Slide y, x;
  int pooling, height, width;
};

// The places of the window that cover one cell of an axis.
struct Places { int first, end; };
static Places covering(Slide slide, int cell, int length) {
  if (slide.stride == 0) {
    return Places{int(long(cell) * slide.count / length),
                  int((long(cell + 1) * slide.count + length - 1) / length)};
  }
  const int padded = cell + slide.before;
  const int end = padded / slide.stride + 1;
  return Places{padded < slide.size ? 0 : (padded - slide.size) / slide.stride + 1,
                end < slide.count ? end : slide.count};
}

static float element(device const INPUT0* dout, device const INPUT1* winners,
                     constant Attributes& a, int at) {
  const int cell = at % (a.height * a.width);
  const int plane = at / (a.height * a.width);
  const Places down = covering(a.y, cell / a.width, a.height);
  const Places across = covering(a.x, cell % a.width, a.width);
  float total = 0;
  float lost = 0;
  for (int y = down.first; y < down.end; ++y) {
    for (int x = across.first; x < across.end; ++x) {
      const int window = (plane * a.y.count + y) * a.x.count + x;
      if (a.pooling == kMax) {
        if (winners[window] == cell) total = extend_sum(total, float(dout[window]), lost);
        continue;
      }
      const Span rows = span_at(a.y, y, a.height);
      const Span columns = span_at(a.x, x, a.width);
      const int count = a.pooling == kMeanWithPadding
                            ? rows.padded * columns.padded
                            : (rows.end - rows.start) * (columns.end - columns.start);
      total = extend_sum(total, float(dout[window]) / float(count), lost);
    }
  }
  return total;
}
)METAL";

inline void PoolGradientByShader(const LaunchArgs& launch) {
  RunEach(launch, kPoolGradientShader, kWindowSource);
}

// The winners are the places of each window's maximum. A mean reads none.
inline View PoolGradient(LaunchPlan* plan,
                         const View& dout,
                         const View& winners,
                         const Extents& image,
                         const Extents& window,
                         Pooling pooling) {
  Require(WindowShape(image, Item(image, 1), window) == dout.shape,
          "shape " + Listed(dout.shape) + " is not that of the pooling");
  if (Product(dout.shape) == 0 || Product(image) == 0)
    return Zeros(image, dout.dtype());
  const Views inputs = {Dense(plan, dout, dout.shape),
                        Dense(plan, winners, winners.shape)};
  CheckExternSizes(inputs, image);
  return plan->AddExtern(
      PoolGradientByShader,
      dout.dtype(),
      inputs,
      image,
      DataType::FLOAT32,
      Joined(window, {static_cast<int64_t>(pooling), image[2], image[3]}));
}

}  // namespace phi::mpsgen
