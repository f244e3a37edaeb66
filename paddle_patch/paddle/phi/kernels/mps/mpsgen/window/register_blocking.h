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

// For a small window over a large image. A thread reads once each cell that the
// windows of its strip cover, and keeps it in a register.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"
#include "paddle/phi/kernels/mps/mpsgen/window/shapes.h"

namespace phi::mpsgen {

inline constexpr char kCellsSource[] = R"METAL(
enum { kStrip = CONFIG0, kHigh = CONFIG1, kWide = CONFIG2, kDown = CONFIG3 };
enum { kRowsRead = (kStrip - 1) * kDown + kHigh };

struct Cells { float at[kRowsRead][kWide]; };

// From the top left corner of the strip's first window.
static Cells cells_from(device const INPUT0* image, int top, int left, int height,
                        int width, float outside) {
  Cells cells;
  const int corner = top * width + left;
#pragma unroll
  for (int i = 0; i < kRowsRead; ++i) {
#pragma unroll
    for (int j = 0; j < kWide; ++j) {
      const bool is_inside = uint(top + i) < uint(height) && uint(left + j) < uint(width);
      cells.at[i][j] = is_inside ? float(image[corner + i * width + j]) : outside;
    }
  }
  return cells;
}
)METAL";

// The config starts with the window.
inline bool FitsStrips(const LaunchArgs& launch) {
  bool fits = launch.shape[0] + Product(ShapeAt(launch, 0)) >= kLargeWork;
  for (size_t axis : {0, 1}) {
    const Slide slide = SlideOf(Between(launch.config, 0, 12), axis);
    fits &= slide.size <= 5 && slide.dilation == 1 && slide.stride > 0 &&
            slide.stride <= 3;
  }
  return fits;
}

// `choice` becomes CONFIG4.
inline void RunWindowStrips(const LaunchArgs& launch,
                            const char* source,
                            int64_t choice) {
  const Slide y = SlideOf(Between(launch.config, 0, 12), 0);
  const Slide x = SlideOf(Between(launch.config, 0, 12), 1);
  RunStrips(launch,
            y.count,
            x.count,
            {y.size, x.size, y.stride, choice},
            source,
            {kTeamSource, kWindowSource, kCellsSource});
}

}  // namespace phi::mpsgen
