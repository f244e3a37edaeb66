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

// What an empty row reduces to.
enum class Identity { kZero, kOne, kLowest, kHighest };

template <typename T>
MPSGraphTensor* Extreme(GraphArgs* args, Identity identity) {
  using Range = std::numeric_limits<T>;
  if (identity == Identity::kLowest)
    return args->Exactly<T>(Range::has_infinity ? -Range::infinity()
                                                : Range::min());
  return args->Exactly<T>(Range::has_infinity ? Range::infinity()
                                              : Range::max());
}

inline MPSGraphTensor* IdentityValue(GraphArgs* args, Identity identity) {
  if (identity == Identity::kZero || identity == Identity::kOne)
    return args->Constant(identity == Identity::kOne);
  switch (NumberType(args->launch().dtype)) {
    case DataType::FLOAT32:
      return Extreme<float>(args, identity);
    case DataType::INT32:
      return Extreme<int32_t>(args, identity);
    default:
      return Extreme<int64_t>(args, identity);
  }
}

inline void CheckReducible(const LaunchArgs& launch) {
  if (launch.dtype != DataType::INT64) return;
  if (@available(macOS 13.3, *)) {
    return;
  }
  ThrowNeedsMacOS(launch.kernel, launch.dtype, "13.3");
}

template <typename Reduce>
MPSGraphTensor* Reduced(GraphArgs* args,
                        MPSGraphTensor* terms,
                        Identity identity,
                        Reduce reduce) {
  CheckReducible(args->launch());
  if (args->launch().has_empty_rows)
    terms = args->BroadcastLike(IdentityValue(args, identity), terms);
  return args->AlongReduced(terms, reduce);
}

inline MPSGraphTensor* RowSum(GraphArgs* args, MPSGraphTensor* terms) {
  return Reduced(
      args, terms, Identity::kZero, [args](MPSGraphTensor* x, NSInteger axis) {
        return [args->graph() reductionSumWithTensor:x axis:axis name:nil];
      });
}

inline MPSGraphTensor* RowProduct(GraphArgs* args, MPSGraphTensor* terms) {
  return Reduced(
      args, terms, Identity::kOne, [args](MPSGraphTensor* x, NSInteger axis) {
        return [args->graph() reductionProductWithTensor:x axis:axis name:nil];
      });
}

// The plain maximum and minimum skip a NaN, and so serve only integers.
inline MPSGraphTensor* RowMax(GraphArgs* args, MPSGraphTensor* terms) {
  return Reduced(args,
                 terms,
                 Identity::kLowest,
                 [args](MPSGraphTensor* x, NSInteger axis) {
                   MPSGraph* graph = args->graph();
                   if ([x dataType] != MPSDataTypeFloat32)
                     return [graph reductionMaximumWithTensor:x
                                                         axis:axis
                                                         name:nil];
                   return [graph reductionMaximumPropagateNaNWithTensor:x
                                                                   axis:axis
                                                                   name:nil];
                 });
}

inline MPSGraphTensor* RowMin(GraphArgs* args, MPSGraphTensor* terms) {
  return Reduced(args,
                 terms,
                 Identity::kHighest,
                 [args](MPSGraphTensor* x, NSInteger axis) {
                   MPSGraph* graph = args->graph();
                   if ([x dataType] != MPSDataTypeFloat32)
                     return [graph reductionMinimumWithTensor:x
                                                         axis:axis
                                                         name:nil];
                   return [graph reductionMinimumPropagateNaNWithTensor:x
                                                                   axis:axis
                                                                   name:nil];
                 });
}

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 120300
// Each element's index in its row, as an int32.
API_AVAILABLE(macos(12.3))
inline MPSGraphTensor* RowPlaces(GraphArgs* args) {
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
    MPSGraphTensor* scaled = [graph
        multiplicationWithPrimaryTensor:args->Cast(along, DataType::INT32)
                        secondaryTensor:args->Exactly<int32_t>(step)
                                   name:nil];
    indices = [graph additionWithPrimaryTensor:indices
                               secondaryTensor:scaled
                                          name:nil];
    step *= shape[d];
  }
  return indices;
}

// MPSGraph's own argmax was reported to give -1 for infinities, and promises no
// order among ties. The terms hold no NaN.
API_AVAILABLE(macos(12.3))
inline MPSGraphTensor* RowArgMax(GraphArgs* args, MPSGraphTensor* terms) {
  MPSGraph* graph = args->graph();
  if (args->launch().has_empty_rows)
    return args->BroadcastLike(args->Exactly<int32_t>(0), terms);
  MPSGraphTensor* is_largest = [graph equalWithPrimaryTensor:terms
                                             secondaryTensor:RowMax(args, terms)
                                                        name:nil];
  MPSGraphTensor* candidates = [graph
      selectWithPredicateTensor:is_largest
            truePredicateTensor:RowPlaces(args)
           falsePredicateTensor:Extreme<int32_t>(args, Identity::kHighest)
                           name:nil];
  return args->AlongReduced(
      candidates, [graph](MPSGraphTensor* x, NSInteger axis) {
        return [graph reductionMinimumWithTensor:x axis:axis name:nil];
      });
}
#endif

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130000
// The config holds exclusive and reverse. A row spans at most one dimension.
API_AVAILABLE(macos(13.0))
inline MPSGraphTensor* RowRunningSum(GraphArgs* args, MPSGraphTensor* terms) {
  const LaunchArgs& launch = args->launch();
  CheckReducible(launch);
  const bool exclusive = launch.config[0];
  const bool reverse = launch.config[1];
  for (size_t d = 0; d < launch.shape.size(); ++d) {
    if (!launch.IsReduced(d)) continue;
    return args->Along(d, terms, [&](MPSGraphTensor* x, NSInteger axis) {
      return [args->graph() cumulativeSumWithTensor:x
                                               axis:axis
                                          exclusive:exclusive
                                            reverse:reverse
                                               name:nil];
    });
  }
  return exclusive ? args->BroadcastLike(args->Constant(0), terms) : terms;
}
#endif

}  // namespace phi::mpsgen
