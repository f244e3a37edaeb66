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

// The gradients of pooling. They are a shader in both lowerings, since MPSGraph
// promises neither a fixed order for the sum nor a rule for ties.

#pragma once

#include "paddle/phi/kernels/mps/mpsgen/window/pool.h"

namespace phi::mpsgen {

// argmax holds the index of each window's maximum. A mean does not read it.
inline View PoolGradient(LaunchPlan* plan,
                         const View& dout,
                         const View& argmax,
                         const Extents& image,
                         const Extents& window,
                         Pooling pooling) {
  Require(WindowShape(image, Item(image, 1), window) == dout.shape,
          "shape " + Listed(dout.shape) + " is not that of the pooling");
  if (Product(dout.shape) == 0 || Product(image) == 0)
    return Zeros(image, dout.dtype());
  const Views inputs = {Dense(plan, dout, dout.shape),
                        Dense(plan, argmax, argmax.shape)};
  const PoolParams params = PoolParamsOf(image, window, pooling);
  const View out = Temporary(image, DataType::FLOAT32);
  AddExternKernel(plan, inputs, {out}, [=](const ExternArgs& args) {
    RunPerElement(args, params, WindowShader(kPoolGradientSource));
  });
  return out;
}

}  // namespace phi::mpsgen
