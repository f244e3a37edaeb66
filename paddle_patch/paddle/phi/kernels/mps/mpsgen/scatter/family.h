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

// Writes values into a copy of a tensor, at given indices.
//
// It is a shader in both lowerings, since Apple does not say in which order
// MPSGraph's scatters take equal indices.

#pragma once

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/index/offsets.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/params.h"
#include "paddle/phi/kernels/mps/mpsgen/sort/family.h"

namespace phi::mpsgen {

// The host sorts this many in about the time that a launch takes to encode.
constexpr int64_t kMostSortedOnHost = 1024;

inline ScatterMode ModeNamed(const std::string& name) {
  const std::vector<std::string> names = {
      "set", "add", "mul", "mean", "max", "min"};
  CheckChoice("a scatter's mode", name, names);
  return ScatterMode(std::find(names.begin(), names.end(), name) -
                     names.begin());
}

// Sorts each row of that length. Returns the sorted offsets, and the position
// in its row that each came from.
inline Views SortedOffsets(const ExternArgs& args,
                           View offsets,
                           int64_t length) {
  const int64_t count = offsets.shape[0];
  if (length == 1) return {offsets, offsets};
  if (!IsOnHost(offsets, kMostSortedOnHost)) {
    offsets.shape = {count / length, length, 1};
    offsets.strides = FullStrides(offsets.shape);
    const View order = ScratchView(offsets.shape, DataType::INT32);
    return {RunSort({args.kernel, args.device, {offsets}, {order}},
                    /*descending=*/false),
            order};
  }
  std::vector<std::pair<int32_t, int32_t>> pairs;
  for (int64_t i = 0; i < count; ++i)
    pairs.emplace_back(IndexAt(offsets, i), i % length);
  for (auto row = pairs.begin(); row != pairs.end(); row += length)
    std::sort(row, row + length);
  std::vector<int32_t> sorted, order;
  for (const auto& [offset, position] : pairs) {
    sorted.push_back(offset);
    order.push_back(position);
  }
  return {ScratchTable(sorted), ScratchTable(order)};
}

// Only along an axis that does not move in x can two values have one target.
// So the offsets form rows: those axes come last, after the index's others.
inline std::pair<IndexParams, ScatterParams> PlanScatter(const Indexing& at,
                                                         LoopAxes axes) {
  LoopAxes rows, rivals;
  for (const LoopAxis& axis : axes) {
    if (!IsSliced(axis)) (axis.x_stride == 0 ? rivals : rows).push_back(axis);
  }
  ScatterParams params = {};
  params.rivals = LoopOf(Merged(rivals));
  rows.insert(rows.end(), rivals.begin(), rivals.end());
  IndexParams for_offsets = ParamsOf(at, Merged(rows));
  for_offsets.fallback = -1;
  params.count = CountOf(for_offsets.loop);

  int rival_stride = 1;
  int row_stride = CountOf(params.rivals);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (IsSliced(*axis)) continue;
    const bool has_rivals = axis->x_stride == 0;
    int& stride = has_rivals ? rival_stride : row_stride;
    *axis = {axis->size, 0, stride, has_rivals ? 0 : axis->value_stride};
    stride *= axis->size;
  }
  params.threads = LoopOf(Merged(axes));
  return {for_offsets, params};
}

inline View Scatter(LaunchPlan* plan,
                    const View& x,
                    const View& index,
                    View values,
                    const Indexing& at,
                    const std::string& mode_name,
                    bool include_self) {
  const ScatterMode mode = ModeNamed(mode_name);
  CheckFits(at, x, index);
  Require(BroadcastShapes({at.shape, values.shape}) == at.shape,
          "values of shape " + Listed(values.shape) + " do not fit " +
              Listed(at.shape));
  Require(DomainOf(x.dtype()) != Domain::kComplex &&
              DomainOf(values.dtype()) != Domain::kComplex,
          "it cannot scatter complex numbers");
  if (Product(at.shape) == 0) return x;
  values = Readable(plan, values);
  IndexParams for_offsets;
  ScatterParams params;
  std::tie(for_offsets, params) = PlanScatter(at, AxesOf(at, values));
  params.includes_self = include_self;
  // A later stage must not read a rounded result.
  const bool may_round = mode != kSet || values.dtype() != x.dtype();
  const View out = plan->DenseCopy(
      x, may_round && IsFloat(x) ? DataType::FLOAT32 : x.dtype());
  const auto launch = [=](const ExternArgs& args) {
    const Views sorted = SortedOffsets(
        args,
        OffsetsOf(args, args.inputs[1], for_offsets, at.bad_index),
        CountOf(params.rivals));
    ExternArgs update = {args.kernel,
                         args.device,
                         {args.inputs[0], sorted[0], sorted[1]},
                         args.outputs};
    update.updates_outputs = true;
    RunThreads(update,
               params,
               {kScatterSource,
                {kIndexParamsSource, kLoopSource, kScatterParamsSource},
                {{"kMode", mode}}},
               Product(at.shape));
  };
  AddExternKernel(plan, {values, DenseIndex(plan, index)}, {out}, launch);
  return out;
}

}  // namespace phi::mpsgen
