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
#include "paddle/phi/kernels/mps/mpsgen/window/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/window/shapes.h"

namespace phi::mpsgen {

// The config starts with the window.
inline bool FitsStrips(const LaunchArgs& launch) {
  bool fits = launch.shape[0] + Product(ShapeAt(launch, 0)) >= kLargeWork;
  for (size_t axis : {0, 1}) {
    const WindowDim dim = WindowDimOf(Between(launch.config, 0, 12), axis);
    fits &=
        dim.size <= 5 && dim.dilation == 1 && dim.stride > 0 && dim.stride <= 3;
  }
  return fits;
}

// `choice` becomes CONFIG4.
inline void RunWindowStrips(const LaunchArgs& launch,
                            const char* source,
                            int64_t choice) {
  const WindowDim y = WindowDimOf(Between(launch.config, 0, 12), 0);
  const WindowDim x = WindowDimOf(Between(launch.config, 0, 12), 1);
  RunStrips(launch,
            y.out_size,
            x.out_size,
            {y.size, x.size, y.stride, choice},
            source,
            {kReduceGroupSource, kWindowSource, kImagePatchSource});
}

}  // namespace phi::mpsgen
