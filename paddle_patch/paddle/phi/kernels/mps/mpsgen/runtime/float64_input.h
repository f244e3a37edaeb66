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

// A small input that Paddle may give in float64, such as a learning rate.

#pragma once

#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_plan.h"

namespace phi::mpsgen {

// The GPU has no float64, so the host rounds such a tensor to float32.
inline View InputWithoutFloat64(const DenseTensor& tensor, LaunchPlan* plan) {
  if (tensor.dtype() != DataType::FLOAT64) return plan->Input(tensor);
  if (tensor.numel() > 0 && !tensor.initialized())
    Decline(RunningKernel(), "an input has no memory");

  const Extents shape = ShapeOf(tensor);
  std::vector<float> rounded;
  if (tensor.numel() == 0) return HostTensor(rounded, shape);
  ReadOnHost(shape, OperandOver(tensor, shape), [&](const char* element) {
    rounded.push_back(*reinterpret_cast<const double*>(element));
  });
  return HostTensor(rounded, shape);
}

}  // namespace phi::mpsgen
