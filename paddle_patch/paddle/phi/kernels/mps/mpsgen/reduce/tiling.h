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

// How the threads of a reduction or a scan share its rows.
//
// A thread loads vectors along the dimension that is innermost in memory. So a
// vector has four terms of one row; or, down columns, one term of four rows; or
// one element, if the operands are not aligned. A chunk is the vectors that a
// thread has in flight together. The threads of a tile work together: there are
// `columns` reduce groups side by side in it, of `width` threads each.

#pragma once

#include <algorithm>

#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"

namespace phi::mpsgen {

struct Tiling {
  bool is_down_columns = false;
  // Elements in a vector, along a row and across rows.
  int64_t term_lanes = 1, row_lanes = 1;
  // Vectors along a row, and across all rows.
  int64_t term_vectors = 1, row_vectors = 1;
  // Inputs that are as large as the largest.
  int64_t full_inputs = 1;
  // Both are powers of two.
  int64_t width = 1, columns = 1;
  int64_t chunk = 1;

  int64_t lanes() const { return term_lanes * row_lanes; }
  int64_t tile_threads() const { return width * columns; }
  int64_t tiles() const { return CeilDiv(row_vectors, columns); }
  int64_t threads() const { return tiles() * tile_threads(); }
  int64_t VectorsPerThread() const { return CeilDiv(term_vectors, width); }

  // As many columns as fit, but enough of them to read whole cache lines.
  void FitColumns(int64_t most_threads) {
    if (!is_down_columns) return;
    const int64_t fewest = lanes() > 1 ? 8 : 16;
    columns = std::min(PowerOfTwoFrom(row_vectors),
                       std::clamp(most_threads / width, fewest, kSimd));
  }

  // The widest tile of at most that many threads.
  void Fill(int64_t most_threads) {
    width = most_threads;
    FitColumns(most_threads);
    width = most_threads / columns;
  }
};

// Also orders the plan's kept dimensions as the largest input lies in memory.
inline Tiling StartTiling(const LaunchArgs& launch, DispatchPlan* plan) {
  Extents sizes;
  for (size_t i = 0; i < launch.input_count(); ++i)
    sizes.push_back(Product(launch.operands[i].Shape(launch.shape)));
  const auto largest = std::max_element(sizes.begin(), sizes.end());
  const auto stride = [&](size_t d) {
    const int64_t own = launch.operands[largest - sizes.begin()].strides[d];
    return own == 0 ? INT64_MAX : own;
  };
  const auto reduced = plan->order.begin() + plan->kept_rank;
  std::stable_sort(plan->order.begin(), reduced, [&](size_t a, size_t b) {
    return stride(a) > stride(b);
  });

  Tiling tiling;
  const size_t last = plan->order.back();
  tiling.is_down_columns =
      plan->kept_rank > 0 && stride(reduced[-1]) <= stride(last);
  if (HasWholeVectors(launch, tiling.is_down_columns ? reduced[-1] : last))
    (tiling.is_down_columns ? tiling.row_lanes : tiling.term_lanes) = kLanes;
  tiling.term_vectors = plan->terms / tiling.term_lanes;
  tiling.row_vectors = plan->count / tiling.row_lanes;
  tiling.full_inputs = std::count(sizes.begin(), sizes.end(), *largest);
  return tiling;
}

// Rounds up to three significant bits, so that few sizes need compiling.
inline int64_t RoundedChunk(int64_t vectors) {
  const int64_t step = CeilDiv(PowerOfTwoFrom(vectors), 8);
  return CeilDiv(vectors, step) * step;
}

// Cuts each row into at most that many splits, of whole chunks.
inline void SplitRows(int64_t splits, Tiling* tiling, DispatchPlan* plan) {
  const int64_t vectors = CeilDiv(tiling->VectorsPerThread(), splits);
  const int64_t chunks = CeilDiv(vectors, tiling->chunk);
  tiling->chunk = RoundedChunk(CeilDiv(vectors, chunks));
  plan->split_vectors = chunks * tiling->chunk * tiling->width;
  plan->splits = CeilDiv(tiling->term_vectors, plan->split_vectors);
}

inline DispatchPlan WithTiles(DispatchPlan plan,
                              const char* variant,
                              const Tiling& tiling,
                              int64_t splits = 1) {
  plan.variant = variant;
  plan.reduce_width = tiling.width;
  plan.threads = tiling.threads() * splits;
  if (tiling.tile_threads() <= kSimd) {
    plan.group = std::min(plan.group, CeilDiv(plan.threads, kSimd) * kSimd);
    plan.shared_bytes = 16;  // Unused, but a binding cannot be empty.
  } else {
    // A tile that needs a barrier is a whole threadgroup.
    plan.group = tiling.tile_threads();
    plan.shared_bytes = plan.group / kSimd * tiling.columns * sizeof(int64_t);
  }
  return plan;
}

// A variant that is compiled for its tiling, and for the pattern of its strides
// but not for their values. reduce/row.metal reads the macros.
inline DispatchPlan Specialized(const LaunchArgs& launch,
                                DispatchPlan plan,
                                const char* variant,
                                const Tiling& tiling,
                                int64_t splits = 1) {
  int64_t contiguous_terms = 0, contiguous_rows = 0, constant = 0;
  const auto reduced = plan.order.begin() + plan.kept_rank;
  for (size_t i = 0; i < launch.operands.size(); ++i) {
    const Extents& strides = launch.operands[i].strides;
    const auto is_broadcast = [&](size_t d) { return strides[d] == 0; };
    const int64_t bit = int64_t{1} << i;
    if (strides[plan.order.back()] == 1) contiguous_terms |= bit;
    if (plan.kept_rank > 0 && strides[reduced[-1]] == 1) contiguous_rows |= bit;
    if (std::all_of(reduced, plan.order.end(), is_broadcast)) constant |= bit;
  }
  plan.macros.insert({{"RANK", plan.order.size()},
                      {"KEPT_RANK", plan.kept_rank},
                      {"REDUCE_WIDTH", tiling.width},
                      {"TILE_COLUMNS", tiling.columns},
                      {"TERM_LANES", tiling.term_lanes},
                      {"ROW_LANES", tiling.row_lanes},
                      {"CHUNK_VECTORS", tiling.chunk},
                      {"UNGUARDED_VECTORS", 0},
                      {"IS_SPLIT", splits > 1},
                      {"CONTIGUOUS_TERMS", contiguous_terms},
                      {"CONTIGUOUS_ROWS", contiguous_rows},
                      {"CONSTANT_ALONG_ROWS", constant}});
  return WithTiles(plan, variant, tiling, splits);
}

}  // namespace phi::mpsgen
