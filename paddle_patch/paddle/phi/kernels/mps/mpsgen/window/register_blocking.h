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

// Register blocking, for a sliding window. Each thread computes several rows of
// one column, and loads the pixels that they share only once.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_reduction.h"
#include "paddle/phi/kernels/mps/mpsgen/window/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/window/shapes.h"

namespace phi::mpsgen {

// Only the window decides, so that a new size of image compiles nothing.
inline bool SuitsRegisterBlocking(const WindowDim& y,
                                  const WindowDim& x,
                                  int64_t max_size) {
  bool suits = true;
  for (const WindowDim& dim : {y, x}) {
    suits &= DilatedSize(dim) <= max_size && dim.stride > 0 && dim.stride <= 4;
    suits &= dim.stride == 1 || dim.dilation == 1;
  }
  return suits;
}

// A shader with the source that all of this family's shaders build on.
inline ExternShader WindowShader(const char* source) {
  return {source, {kWindowParamsSource, kWindowSource}};
}

// A large window is taken a column at a time, to keep within the registers.
inline int64_t UnrolledColumns(const WindowDim& y, const WindowDim& x) {
  return y.size * x.size <= 49 ? x.size : 1;
}

// The shader is compiled for the window, so that its loops unroll.
inline ExternShader BlockedShader(const char* source,
                                  const WindowDim& y,
                                  const WindowDim& x) {
  ExternShader shader = WindowShader(source);
  shader.libraries.push_back(kImageColumnSource);
  shader.constants = {{"kWindowHeight", y.size},
                      {"kWindowWidth", x.size},
                      {"kUnrolledColumns", UnrolledColumns(y, x)},
                      {"kRowStride", y.stride},
                      {"kColumnStride", x.stride},
                      {"kRowDilation", y.dilation},
                      {"kColumnDilation", x.dilation},
                      {"kRowPhase", 0}};
  return shader;
}

// For a shader that computes an image's pixels from the windows that cover
// them, as a gradient does.
template <typename Params>
void RunBlockedTranspose(const ExternArgs& args,
                         const Params& params,
                         ExternShader shader) {
  const Extents& image = args.outputs[0].shape;
  shader.constants["kRowPhase"] = params.y.pad_before % params.y.stride;
  RunRegisterBlocked(args, params, shader, image[2], image[3], params.y.stride);
}

}  // namespace phi::mpsgen
