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

// Register blocking, for a small window over a large image. Each thread
// computes several rows of one column, and loads the pixels that they share
// only once.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"
#include "paddle/phi/kernels/mps/mpsgen/window/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/window/shapes.h"

namespace phi::mpsgen {

inline bool SuitsRegisterBlocking(const ExternArgs& args,
                                  const WindowDim& y,
                                  const WindowDim& x) {
  bool suits = Product(args.outputs[0].shape) + Product(args.inputs[0].shape) >=
               kLargeWork;
  for (const WindowDim& dim : {y, x})
    suits &=
        dim.size <= 5 && dim.dilation == 1 && dim.stride > 0 && dim.stride <= 3;
  return suits;
}

// A shader with the source that all of this family's shaders build on.
inline ExternShader WindowShader(const char* source) {
  return {source, {kWindowParamsSource, kWindowSource}};
}

// The shader is compiled for the size of the window, so that its loops unroll.
template <typename Params>
void RunBlockedWindow(const ExternArgs& args,
                      const Params& params,
                      ExternShader shader) {
  shader.libraries.push_back(kImagePatchSource);
  shader.constants["kWindowHeight"] = params.y.size;
  shader.constants["kWindowWidth"] = params.x.size;
  shader.constants["kRowStride"] = params.y.stride;
  RunRegisterBlocked(
      args, params, shader, params.y.out_size, params.x.out_size);
}

}  // namespace phi::mpsgen
