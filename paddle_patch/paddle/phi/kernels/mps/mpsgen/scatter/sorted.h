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

// The scatter for any index: see scatter_sorted.metal.

#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/scatter/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/scatter/rows.h"
#include "paddle/phi/kernels/mps/mpsgen/sort/family.h"

namespace phi::mpsgen {

// The host sorts this many in about the time that a launch takes to encode.
constexpr int64_t kMostSortedOnHost = 1024;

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

// The loop over the values, whose index strides are those of the sorted
// offsets.
inline Loop ThreadsLoop(LoopAxes axes, int row_length) {
  int rival_stride = 1;
  int row_stride = row_length;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (IsSliced(*axis)) continue;
    const bool has_rivals = axis->x_stride == 0;
    int& stride = has_rivals ? rival_stride : row_stride;
    *axis = {axis->size, 0, stride, has_rivals ? 0 : axis->value_stride};
    stride *= axis->size;
  }
  return LoopOf(Merged(axes));
}

// Whether the work is large, and a SIMD group would still read whole cache
// lines if each thread took several elements of a slice.
inline bool HasWideSlices(const LoopAxes& axes) {
  return CountOf(LoopOf(axes)) >= kLargeWork && IsSliced(axes.back()) &&
         axes.back().size % kLanes == 0 && axes.back().size >= kLanes * kSimd;
}

// Its inputs are the values and the index.
inline ExternKernel::Launcher SortedScatter(const ScatterRows& rows,
                                            LoopAxes axes,
                                            Combining combining,
                                            BadIndex bad_index) {
  const int length = CountOf(rows.rivals);
  const int count = CountOf(rows.index.loop);
  const int elements = HasWideSlices(axes) ? kLanes : 1;
  LoopAxis step = {};
  if (elements > 1) {
    LoopAxis& last = axes.back();
    last.size /= elements;
    step = {
        elements, last.size * last.x_stride, 0, last.size * last.value_stride};
  }
  const SortedScatterParams params = {ThreadsLoop(axes, length),
                                      rows.rivals,
                                      count,
                                      step.x_stride,
                                      step.value_stride,
                                      combining};
  return [=](const ExternArgs& args) {
    const Views sorted = SortedOffsets(
        args, OffsetsOf(args, args.inputs[1], rows.index, bad_index), length);
    ExternArgs update = {args.kernel,
                         args.device,
                         {args.inputs[0], sorted[0], sorted[1]},
                         args.outputs};
    update.updates_outputs = true;
    RunThreads(
        update,
        params,
        {kScatterSortedSource,
         {kIndexParamsSource,
          kLoopSource,
          kScatterParamsSource,
          kCombineSource},
         {{"kIsSum", combining.mode == kAdd}, {"kSliceElements", elements}}},
        CountOf(params.threads));
  };
}

}  // namespace phi::mpsgen
