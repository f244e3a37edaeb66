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

// The reductions and scans of a graph. Each works along the rows of its
// LaunchArgs.

#pragma once

#include <limits>

#include "paddle/phi/kernels/mps/mpsgen/graph/args.h"

namespace phi::mpsgen {

template <typename T>
MPSGraphTensor* IdentityOfExtremum(GraphArgs* args, Reduction kind) {
  using Range = std::numeric_limits<T>;
  const T lowest = Range::has_infinity ? -Range::infinity() : Range::min();
  const T highest = Range::has_infinity ? Range::infinity() : Range::max();
  return args->Exactly<T>(kind == Reduction::kMax ? lowest : highest);
}

// What an empty row reduces to.
inline MPSGraphTensor* IdentityOf(GraphArgs* args, Reduction kind) {
  if (kind == Reduction::kSum) return args->Constant(0);
  if (kind == Reduction::kProduct) return args->Constant(1);
  switch (NumberType(args->launch().dtype)) {
    case DataType::FLOAT32:
      return IdentityOfExtremum<float>(args, kind);
    case DataType::INT32:
      return IdentityOfExtremum<int32_t>(args, kind);
    default:
      return IdentityOfExtremum<int64_t>(args, kind);
  }
}

inline void CheckReducible(const LaunchArgs& launch) {
  if (launch.dtype != DataType::INT64) return;
  if (@available(macOS 13.3, *)) {
    return;
  }
  ThrowNeedsMacOS(launch.kernel, launch.dtype, "13.3");
}

template <Reduction kind>
MPSGraphTensor* RowReduction(GraphArgs* args, MPSGraphTensor* terms) {
  CheckReducible(args->launch());
  if (args->launch().has_empty_rows)
    terms = args->BroadcastLike(IdentityOf(args, kind), terms);
  return args->ReduceRows(kind, terms);
}

inline constexpr auto RowSum = RowReduction<Reduction::kSum>;
inline constexpr auto RowProduct = RowReduction<Reduction::kProduct>;
inline constexpr auto RowMax = RowReduction<Reduction::kMax>;
inline constexpr auto RowMin = RowReduction<Reduction::kMin>;

// The sum of the squared distances from each row's mean, in two passes.
inline MPSGraphTensor* RowSquaredDeviations(GraphArgs* args,
                                            MPSGraphTensor* terms) {
  int64_t count = 1;
  for (size_t d = 0; d < args->launch().shape.size(); ++d) {
    if (args->launch().IsReduced(d)) count *= args->Size(d);
  }
  MPSGraph* graph = args->graph();
  MPSGraphTensor* mean = [graph divisionWithPrimaryTensor:RowSum(args, terms)
                                          secondaryTensor:args->Constant(count)
                                                     name:nil];
  MPSGraphTensor* distance = [graph subtractionWithPrimaryTensor:terms
                                                 secondaryTensor:mean
                                                            name:nil];
  return RowSum(args, args->Multiply(distance, distance));
}

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
// Each element's index in its row, as an int32.
API_AVAILABLE(macos(12.3))
inline MPSGraphTensor* RowIndices(GraphArgs* args) {
  MPSGraph* graph = args->graph();
  const LaunchArgs& launch = args->launch();
  MPSGraphTensor* indices = args->Exactly<int32_t>(0);
  int32_t step = 1;
  for (size_t d = launch.shape.size(); d-- > 0;) {
    if (!launch.IsReduced(d)) continue;
    Extents shape(launch.shape.size(), 1);
    shape[d] = args->Size(d);
    MPSGraphTensor* along = [graph coordinateAlongAxis:d
                                             withShape:GraphShape(shape)
                                                  name:nil];
    along = args->Cast(along, DataType::INT32);
    indices = args->Add(indices, args->Multiply(along, args->Exactly(step)));
    step *= shape[d];
  }
  return indices;
}

// MPSGraph's own argmax was reported to give -1 for infinities, and promises no
// order among ties. The terms hold no NaN.
API_AVAILABLE(macos(12.3))
inline MPSGraphTensor* RowArgMax(GraphArgs* args, MPSGraphTensor* terms) {
  if (args->launch().has_empty_rows)
    return args->BroadcastLike(args->Exactly<int32_t>(0), terms);
  MPSGraphTensor* is_largest = args->Equal(terms, RowMax(args, terms));
  MPSGraphTensor* candidates = args->Select(
      is_largest, RowIndices(args), args->Exactly<int32_t>(INT32_MAX));
  return args->ReduceRows(Reduction::kMin, candidates);
}
#endif

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
// The config holds exclusive and reverse. A row spans at most one dimension.
API_AVAILABLE(macos(13.0))
inline MPSGraphTensor* RowScan(GraphArgs* args,
                               Reduction kind,
                               MPSGraphTensor* terms) {
  const LaunchArgs& launch = args->launch();
  CheckReducible(launch);
  const bool exclusive = launch.config[0];
  const bool reverse = launch.config[1];
  const auto scan = [&](MPSGraphTensor* x, NSInteger axis) {
    if (kind == Reduction::kProduct)
      return [args->graph() cumulativeProductWithTensor:x
                                                   axis:axis
                                              exclusive:exclusive
                                                reverse:reverse
                                                   name:nil];
    return [args->graph() cumulativeSumWithTensor:x
                                             axis:axis
                                        exclusive:exclusive
                                          reverse:reverse
                                             name:nil];
  };
  for (size_t d = 0; d < launch.shape.size(); ++d) {
    if (launch.IsReduced(d)) return args->Along(d, terms, scan);
  }
  return exclusive ? args->BroadcastLike(IdentityOf(args, kind), terms) : terms;
}
#endif

}  // namespace phi::mpsgen
