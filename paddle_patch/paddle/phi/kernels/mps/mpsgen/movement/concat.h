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

// Joins tensors along an axis. One shader copies many parts at once.

#pragma once

#include <algorithm>
#include <iterator>

#include "paddle/phi/kernels/mps/mpsgen/movement/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/params.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

// Each operand is dense, and is taken as a matrix with that many rows.
inline void RunConcat(const ExternArgs& args, int64_t rows) {
  static constexpr char kFormula[] = "typedef ConcatParams Attributes;\n";
  constexpr int64_t kUnitsPerThread = 2;
  ConcatParams params = {/*has_vectors=*/true};
  for (const View& view : args.operands()) {
    params.has_vectors &= Product(view.shape) / rows % kLanes == 0 &&
                          StartsAligned(view.Over(view.shape));
  }
  const auto columns_of = [&](const View& view) {
    return Product(view.shape) / rows / (params.has_vectors ? kLanes : 1);
  };
  params.rows = rows;
  params.out_columns = columns_of(args.outputs[0]);
  const ExternShader shader = {kFormula,
                               {kMovementParamsSource},
                               {{"kUnitsPerThread", kUnitsPerThread}}};
  const Schedule schedule = {
      {}, {kConcatSource}, {{"per_element", "run_concat"}}, PlanPerElement};
  // Metal binds few buffers, so a long list takes several dispatches.
  const size_t max_parts = std::size(params.starts) - 1;
  for (size_t first = 0; first < args.inputs.size(); first += max_parts) {
    const size_t count = std::min(max_parts, args.inputs.size() - first);
    const auto begin = args.inputs.begin() + first;
    const Views parts(begin, begin + count);
    for (size_t i = 0; i < count; ++i)
      params.starts[i + 1] = params.starts[i] + columns_of(parts[i]);
    const int64_t threads =
        CeilDiv(rows * params.starts[count], kUnitsPerThread * kGroup) * kGroup;
    DispatchExtern({args.kernel, args.device, parts, args.outputs},
                   params,
                   shader,
                   schedule,
                   {threads, 1});
    params.first_column += params.starts[count];
  }
}

// A part that a stage has computed is wider than the inputs, and stays so.
inline DataType CommonType(const Views& parts) {
  DataType widest = parts[0].dtype();
  for (const View& part : parts) {
    if (DomainOf(part.dtype()) == DomainOf(widest) &&
        part.dtype() == NumberType(part.dtype()) &&
        BytesOf(part.dtype()) > BytesOf(widest))
      widest = part.dtype();
  }
  return widest;
}

inline View Concat(LaunchPlan* plan, const Views& parts, int64_t axis) {
  const Extents shape = ConcatShape(parts, axis);
  if (parts.size() == 1) return parts[0];
  const View whole = Temporary(shape, CommonType(parts));
  bool at_once = plan->prefers_shaders() && FitsExternKernel(Product(shape)) &&
                 DomainOf(whole.dtype()) != Domain::kComplex;
  Views filled;
  for (const View& part : parts) {
    if (Product(part.shape) == 0) continue;
    filled.push_back(part);
    at_once &= part.IsDense() && part.cast == DataType::UNDEFINED &&
               part.dtype() == whole.dtype();
  }
  if (at_once && filled.size() > 1) {
    const int64_t rows =
        Product(Between(shape, 0, CheckedIndex(axis, Length(shape), "axis")));
    AddExternKernel(plan, filled, {whole}, [=](const ExternArgs& args) {
      RunConcat(args, rows);
    });
    return whole;
  }
  // A copy reads any view in place, and casts it.
  const Views targets = SplitLike(whole, parts, axis);
  for (size_t i = 0; i < parts.size(); ++i) plan->Copy(parts[i], targets[i]);
  return whole;
}

}  // namespace phi::mpsgen
