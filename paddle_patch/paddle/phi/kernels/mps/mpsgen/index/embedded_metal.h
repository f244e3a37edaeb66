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

// Generated from this folder's .metal files and params.h, in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kGatherSource[] = R"METAL(
// Each thread reads a few elements, so that their loads overlap.
// The loop has at least two axes, and the last two are the rows and the columns.

typedef IndexParams Attributes;
#define HAS_ERROR_FLAG

static int out_rows(constant IndexParams& p) { return p.loop.axes[p.loop.rank - 2].size; }
static int out_columns(constant IndexParams& p) { return p.loop.axes[p.loop.rank - 1].size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* indices,
                          device int* error_flag, thread RESULT0* results, constant IndexParams& p,
                          int plane, int row, int column) {
  const int first = (plane * out_rows(p) + row) * out_columns(p) + column;
  const LoopOffsets at = offsets_in(p.loop, uint(first));
  const int x_stride = p.loop.axes[p.loop.rank - 2].x_stride;
  const int index_stride = p.loop.axes[p.loop.rank - 2].index_stride;
  const int rows = out_rows(p) - row;
  int offsets[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) offsets[k] = k < rows ? p.offset + at.x + k * x_stride : 0;
  for (int d = 0; d < p.depth; ++d) {
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      const INPUT1 index = k < rows ? indices[at.index + k * index_stride + d] : 0;
      offsets[k] = moved(offsets[k], index, p, d);
    }
  }
  bool is_bad = false;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    is_bad |= offsets[k] < 0;
    results[k] = RESULT0(x[offsets[k] < 0 ? 0 : offsets[k]]);
  }
  if (is_bad) error_flag[0] = 1;
}
)METAL";

inline constexpr char kGatherSlicesSource[] = R"METAL(
// Copies contiguous slices, such as an embedding's rows. Each starts at its own offset in x.

typedef GatherSlicesParams Attributes;

static int out_rows(constant GatherSlicesParams& p) { return p.rows; }
static int out_columns(constant GatherSlicesParams&) { return kSliceColumns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const int* offsets,
                          thread RESULT0* results, constant GatherSlicesParams& p, int slice,
                          int row, int column) {
  x += offsets[slice] + row * kSliceColumns + column;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) results[k] = RESULT0(x[k * kSliceColumns]);
  }
}
)METAL";

inline constexpr char kInterpolateGridSource[] = R"METAL(
// Each row and each column of the output has kTaps indices into the image, with their weights.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const int* rows,
                          device const float* row_weights, device const int* columns,
                          device const float* column_weights, thread RESULT0* results,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k >= p.rows) break;
    float total = 0;
#pragma unroll
    for (int down = 0; down < kTaps; ++down) {
      const int i = (row + k) * kTaps + down;
      device const INPUT0* line = image + rows[i] * p.width;
      float across = 0;
#pragma unroll
      for (int right = 0; right < kTaps; ++right) {
        const int j = column * kTaps + right;
        across = fma(float(line[columns[j]]), column_weights[j], across);
      }
      total = fma(across, row_weights[i], total);
    }
    results[k] = RESULT0(total);
  }
}
)METAL";

inline constexpr char kLoopSource[] = R"METAL(
// An element's offset in each operand of a Loop.
struct LoopOffsets {
  int x, index, value;
};

static LoopOffsets offsets_in(constant Loop& loop, uint element) {
  LoopOffsets at = {0, 0, 0};
  for (int d = loop.rank - 1; d >= 0; --d) {
    const uint outer = d > 0 ? element / uint(loop.axes[d].size) : 0;
    const int position = int(element - outer * uint(loop.axes[d].size));
    at.x += position * loop.axes[d].x_stride;
    at.index += position * loop.axes[d].index_stride;
    at.value += position * loop.axes[d].value_stride;
    element = outer;
  }
  return at;
}

// An offset in x, after one coordinate of an index has moved it. A bad index makes it -1 for good.
template <typename Integer>
static int moved(int offset, Integer index, constant IndexParams& p, int coordinate) {
  const int bound = p.bounds[coordinate];
  const bool is_bad = offset < 0 || index < (p.wraps ? -bound : 0) || index >= bound;
  return is_bad ? -1 : offset + (index < 0 ? int(index) + bound : int(index)) * p.steps[coordinate];
}

// The offset in x that an element's index selects. A bad index sets the error flag.
template <typename Integer>
static int selected_offset(device const Integer* indices, device int* error_flag,
                           constant IndexParams& p, LoopOffsets at) {
  int offset = p.offset + at.x;
  for (int d = 0; d < p.depth; ++d) offset = moved(offset, indices[at.index + d], p, d);
  if (offset >= 0) return offset;
  error_flag[0] = 1;
  return p.fallback;
}
)METAL";

inline constexpr char kOffsetsSource[] = R"METAL(
typedef IndexParams Attributes;

static void compute_element(device const INPUT0* indices, device int* offsets,
                            device int* error_flag, constant IndexParams& p, int element) {
  offsets[element] = selected_offset(indices, error_flag, p, offsets_in(p.loop, uint(element)));
}
)METAL";

inline constexpr char kTakeGridSource[] = R"METAL(
// An image's pixels at some of its rows and some of its columns, with register blocking.

typedef TakeGridParams Attributes;

static int out_rows(constant TakeGridParams& p) { return p.rows; }
static int out_columns(constant TakeGridParams& p) { return p.columns; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const int* rows,
                          device const int* columns, thread RESULT0* results,
                          constant TakeGridParams& p, int plane, int row, int column) {
  image += plane * p.height * p.width + columns[column];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.rows) results[k] = RESULT0(image[rows[row + k] * p.width]);
  }
}
)METAL";

inline constexpr char kIndexParamsSource[] = R"METAL(
// One axis of a loop, and how far a step along it moves in each operand.
struct LoopAxis {
  int size;
  int x_stride, index_stride, value_stride;
};

// Nested loops, the outermost first. Paddle's tensors have at most 9 axes.
struct Loop {
  int rank;
  LoopAxis axes[9];
};

// Where in x each element of a loop lies: see Indexing.
struct IndexParams {
  Loop loop;
  int offset;
  // How many coordinates an index has.
  int depth;
  int bounds[9], steps[9];
  // Whether a negative coordinate counts from the end of its axis.
  int wraps;
  // The offset that a bad index gets.
  int fallback;
};

// A gather cuts a long last axis into rows of kSliceColumns.
enum { kSliceColumns = 32 };
struct GatherSlicesParams {
  int rows;
};

struct TakeGridParams {
  // The size of the output, and that of the image.
  int rows, columns;
  int height, width;
};
)METAL";

}  // namespace phi::mpsgen
