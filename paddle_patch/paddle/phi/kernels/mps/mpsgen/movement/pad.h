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

// Pads a tensor with a constant.

#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/movement/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

inline Extents PaddedShape(Extents shape,
                           const Extents& before,
                           const Extents& after) {
  Require(before.size() == shape.size() && after.size() == shape.size(),
          "shape " + Listed(shape) + " needs two paddings for each axis");
  for (size_t d = 0; d < shape.size(); ++d) {
    shape[d] += before[d] + after[d];
    Require(shape[d] >= 0, "a padding crops more than its axis holds");
  }
  return shape;
}

// Cuts off as many elements as each padding is below 0, or all that there are.
inline View Crop(View x, const Extents& before, const Extents& after) {
  for (size_t d = 0; d < x.shape.size(); ++d) {
    const int64_t size = x.shape[d];
    const int64_t start = std::clamp<int64_t>(-Item(before, d), 0, size);
    x = Slice(x, d, start, std::clamp(size + Item(after, d), start, size));
  }
  return x;
}

inline Extents Negated(Extents values) {
  for (int64_t& value : values) value = -value;
  return values;
}

// The inputs are x and the value. Nothing is cropped.
inline void RunPad(const ExternArgs& args, const Extents& before) {
  const View& x = args.inputs[0];
  const Extents& shape = args.outputs[0].shape;
  std::vector<PadAxis> axes;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) continue;
    axes.push_back({static_cast<int>(shape[d]),
                    static_cast<int>(std::max<int64_t>(before[d], 0)),
                    static_cast<int>(x.shape[d]),
                    static_cast<int>(x.strides[d])});
  }
  while (axes.size() < 2) axes.insert(axes.begin(), {1, 0, 1, 0});
  PadParams params = {static_cast<int>(axes.size())};
  std::copy(axes.begin(), axes.end(), params.axes);
  RunRegisterBlocked(args,
                     params,
                     {kPadSource, {kMovementParamsSource}},
                     axes.end()[-2].padded_size,
                     axes.back().padded_size);
}

// A negative padding crops. MPSGraph's own pad was reported to corrupt large
// planes, so the graph lowering fills and then copies.
inline View Pad(LaunchPlan* plan,
                const View& x,
                const Extents& before,
                const Extents& after,
                const View& value) {
  const Extents shape = PaddedShape(x.shape, before, after);
  Require(value.shape.empty(), "the value to pad with must be a single number");
  const View kept = Crop(x, before, after);
  if (kept.shape == shape) return kept;
  const View whole = Temporary(shape, x.dtype());
  const bool at_once =
      plan->prefers_shaders() && Product(kept.shape) > 0 &&
      shape.size() <= std::size(PadParams().axes) &&
      FitsExternKernel(std::max(Product(shape), kept.Span())) &&
      value.dtype() == x.dtype() && DomainOf(x.dtype()) != Domain::kComplex;
  if (at_once) {
    AddExternKernel(plan, {kept, value}, {whole}, [=](const ExternArgs& args) {
      RunPad(args, before);
    });
    return whole;
  }
  plan->Copy(BroadcastTo(value, shape), whole);
  if (Product(kept.shape) > 0)
    plan->Copy(kept, Crop(whole, Negated(before), Negated(after)));
  return whole;
}

// The adjoint of Pad: it crops what was padded, and has zeros where x was
// cropped.
inline View Unpad(LaunchPlan* plan,
                  const View& x,
                  const Extents& before,
                  const Extents& after) {
  return Pad(
      plan, x, Negated(before), Negated(after), ScalarTensor(0, x.dtype()));
}

}  // namespace phi::mpsgen
