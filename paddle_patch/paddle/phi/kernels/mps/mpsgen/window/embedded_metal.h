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

inline constexpr char kBlockedPoolSource[] = R"METAL(
// Pooling with a sliding window, with register blocking.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int out_rows(constant PoolParams& p) { return p.y.out_size; }
static int out_columns(constant PoolParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, thread RESULT0* results,
                          constant PoolParams& p, int plane, int row, int column) {
  const bool is_max = kPooling == Pooling::kMax;
  const bool is_index = kPooling == Pooling::kIndexOfMax;
  const float outside = is_max || is_index ? -INFINITY : 0.0f;
  const int top = row * kRowStride - p.y.pad_before;
  const int left = column * kColumnStride - p.x.pad_before;
  const auto patch = patch_at(image, plane, top, left, p.height, p.width);
  float pooled[kBlockRows];
  float lost[kBlockRows] = {};
  int argmax[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    pooled[k] = is_max ? kLowestFloat : outside;
    argmax[k] = -1;
  }
#pragma unroll kUnrolledColumns
  for (int j = 0; j < kWindowWidth; ++j) {
    const auto pixels = load_column<rows_under(kBlockRows)>(patch, j, outside);
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      // For the index: the first largest value in this column of the window.
      float largest = -INFINITY;
      int largest_row = 0;
#pragma unroll
      for (int i = k * kRowStride; i < k * kRowStride + kWindowHeight; ++i) {
        const float value = pixels.at[i];
        if (!is_max && !is_index) pooled[k] = extend_sum(pooled[k], value, lost[k]);
        if (is_max && (value > pooled[k] || isnan(value))) pooled[k] = value;
        if (is_index && value > largest) {
          largest = value;
          largest_row = i;
        }
      }
      const int index = (top + largest_row) * p.width + left + j;
      const bool wins_tie = largest == pooled[k] && largest > -INFINITY && index < argmax[k];
      if (is_index && (largest > pooled[k] || wins_tie)) {
        pooled[k] = largest;
        argmax[k] = index;
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (!is_max && !is_index) {
      pooled[k] /= float(divisor(sliding_span(p.y, row + k, p.height), kPooling) *
                         divisor(sliding_span(p.x, column, p.width), kPooling));
    }
    results[k] = is_index ? RESULT0(argmax[k]) : RESULT0(pooled[k]);
  }
}
)METAL";

inline constexpr char kBlockedPoolGradientSource[] = R"METAL(
// The gradient of pooling with a sliding window, with register blocking. Each pixel adds the
// contributions of the windows that cover it, in a fixed order and without atomics.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int out_rows(constant PoolParams& p) { return p.height; }
static int out_columns(constant PoolParams& p) { return p.width; }

template <int kBlockRows>
static void compute_block(device const INPUT0* dout, device const INPUT1* argmax,
                          thread RESULT0* results, constant PoolParams& p, int plane, int row,
                          int column) {
  const auto patch = covering_windows(dout, p, plane, row, column, p.y.out_size, p.x.out_size);
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int nth = 0; nth < kWindowsAcross; ++nth) {
    if (tap_on_column(p.x, column, nth) >= kWindowWidth) break;
    auto shares = load_column<windows_over(kBlockRows)>(patch, -nth, 0.0f);
    int winners[windows_over(kBlockRows)];
#pragma unroll
    for (int window = 0; window < windows_over(kBlockRows); ++window) {
      const int y = patch.top + window;
      const int x = patch.left - nth;
      if (kPooling == Pooling::kMax) {
        const int index = (plane * patch.height + y) * patch.width + x;
        winners[window] = shares.is_inside[window] ? int(argmax[index]) : -1;
      } else {
        const int count = divisor(sliding_span(p.y, y, p.height), kPooling) *
                          divisor(sliding_span(p.x, x, p.width), kPooling);
        shares.at[window] /= float(shares.is_inside[window] ? count : 1);
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kWindowHeight; ++i) {
        const int window = window_with_tap(k, i);
        if (window < 0) continue;
        if (kPooling != Pooling::kMax || winners[window] == (row + k) * p.width + column) {
          sum += shares.at[window];
        }
      }
      totals[k] += sum;
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
)METAL";

inline constexpr char kConvSource[] = R"METAL(
// Any convolution or transposed convolution, with one thread for each output element.

typedef ConvParams Attributes;

// The index in the image that one tap of the filter reads, or -1 for none.
static int source_pixel(WindowDim dim, int index, int tap, int length, bool is_transposed) {
  int pixel = index * dim.stride + tap * dim.dilation - dim.pad_before;
  if (is_transposed) {
    const int scaled = index + dim.pad_before - tap * dim.dilation;
    pixel = scaled % dim.stride == 0 ? scaled / dim.stride : -1;
  }
  return pixel >= 0 && pixel < length ? pixel : -1;
}

static void compute_element(device const INPUT0* image, device const INPUT1* filter,
                            device RESULT0* out, constant ConvParams& p, int index) {
  const int x = index % p.x.out_size;
  const int y = index / p.x.out_size % p.y.out_size;
  const int plane = index / p.x.out_size / p.y.out_size;
  const int channel = plane % p.out_channels;
  const int inputs = p.channels / p.groups;
  const int outputs = p.out_channels / p.groups;
  const int first = channel / outputs * inputs;
  image += (plane / p.out_channels * p.channels + first) * p.height * p.width;
  float total = 0;
  float lost = 0;
  for (int c = 0; c < inputs; ++c) {
    const int pair = p.is_transposed ? (first + c) * outputs + channel % outputs
                                     : channel * inputs + c;
    for (int i = 0; i < p.y.size; ++i) {
      const int row = source_pixel(p.y, y, i, p.height, p.is_transposed);
      for (int j = 0; j < p.x.size; ++j) {
        const int column = source_pixel(p.x, x, j, p.width, p.is_transposed);
        const bool is_inside = row >= 0 && column >= 0;
        if (!is_inside && p.is_transposed) continue;
        // Padding is a real zero: times an infinite weight, it gives NaN.
        const float value =
            is_inside ? float(image[(c * p.height + row) * p.width + column]) : 0.0f;
        const float weight = filter[(pair * p.y.size + i) * p.x.size + j];
        total = extend_sum(total, value * weight, lost);
      }
    }
  }
  out[index] = RESULT0(total);
}
)METAL";

inline constexpr char kConvFilterGradientSource[] = R"METAL(
// The gradient of any convolution by its filter, with a reduction for each weight.

typedef ConvParams Attributes;

static void reduce(device const INPUT0* image, device const INPUT1* dout, device RESULT0* out,
                   constant ConvParams& p, int index, Share share) {
  const int left = index % p.x.size * p.x.dilation - p.x.pad_before;
  const int top = index / p.x.size % p.y.size * p.y.dilation - p.y.pad_before;
  const int pair = index / p.x.size / p.y.size;
  const int inputs = p.channels / p.groups;
  const int result = pair / inputs;
  const int channel = result / (p.out_channels / p.groups) * inputs + pair % inputs;
  const int area = p.y.out_size * p.x.out_size;
  float total = 0;
  float lost = 0;
  for (int term = share.member; term < p.batch * area; term += share.members) {
    const int n = term / area;
    const int window = term % area;
    const int row = top + window / p.x.out_size * p.y.stride;
    const int column = left + window % p.x.out_size * p.x.stride;
    const bool is_inside = row >= 0 && row < p.height && column >= 0 && column < p.width;
    const float value =
        is_inside ? float(image[((n * p.channels + channel) * p.height + row) * p.width + column])
                  : 0.0f;
    const float factor = dout[(n * p.out_channels + result) * area + window];
    total = extend_sum(total, value * factor, lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[index * share.splits + share.split] = RESULT0(total);
}
)METAL";

inline constexpr char kDepthwiseConvSource[] = R"METAL(
// A convolution where each channel has one filter of its own, with register blocking.

typedef ConvParams Attributes;

static int out_rows(constant ConvParams& p) { return p.y.out_size; }
static int out_columns(constant ConvParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          thread RESULT0* results, constant ConvParams& p, int plane, int row,
                          int column) {
  const auto patch = patch_at(image, plane, row * kRowStride - p.y.pad_before,
                              column * kColumnStride - p.x.pad_before, p.height, p.width);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int j = 0; j < kWindowWidth; ++j) {
    const auto pixels = load_column<rows_under(kBlockRows)>(patch, j * kColumnDilation, 0.0f);
    // A sum for each column of the filter keeps every chain of roundings short.
    float sums[kBlockRows] = {};
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float weight = filter[i * kWindowWidth + j];
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) {
        sums[k] = fma(pixels.at[k * kRowStride + i * kRowDilation], weight, sums[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) totals[k] = j == 0 ? sums[k] : totals[k] + sums[k];
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
)METAL";

inline constexpr char kDepthwiseFilterGradientSource[] = R"METAL(
// The gradient of depthwise_conv.metal by its filter, as the first dispatch of a split reduction.
//
// A task is kUnrolledColumns columns of one channel's filter. Its threads share that channel's part
// of dout, in blocks of kBlockRows rows of one column.

typedef ConvParams Attributes;

static void reduce(device const INPUT0* image, device const INPUT1* dout, device RESULT0* partials,
                   constant ConvParams& p, int task, Share share) {
  const uint parts = kWindowWidth / kUnrolledColumns;
  const int first_tap = uint(task) % parts * kUnrolledColumns;
  const int channel = uint(task) / parts;
  const uint blocks_down = (uint(p.y.out_size) + kBlockRows - 1) / kBlockRows;
  const uint blocks = p.batch * blocks_down * p.x.out_size;
  float totals[kUnrolledColumns][kWindowHeight] = {};
  for (uint block = share.member; block < blocks; block += share.members) {
    const uint line = block / uint(p.x.out_size);
    const int column = block % uint(p.x.out_size);
    const int row = line % blocks_down * kBlockRows;
    const int plane = line / blocks_down * p.channels + channel;
    const auto factors = load_column<kBlockRows>(
        patch_at(dout, plane, row, column, p.y.out_size, p.x.out_size), 0, 0.0f);
    const int left = column * kColumnStride + first_tap * kColumnDilation - p.x.pad_before;
    const auto patch =
        patch_at(image, plane, row * kRowStride - p.y.pad_before, left, p.height, p.width);
#pragma unroll
    for (int j = 0; j < kUnrolledColumns; ++j) {
      const auto pixels = load_column<rows_under(kBlockRows)>(patch, j * kColumnDilation, 0.0f);
#pragma unroll
      for (int i = 0; i < kWindowHeight; ++i) {
        float sum = 0;
#pragma unroll
        for (int k = 0; k < kBlockRows; ++k) {
          if (!factors.is_inside[k]) continue;
          sum = fma(pixels.at[k * kRowStride + i * kRowDilation], factors.at[k], sum);
        }
        totals[j][i] += sum;
      }
    }
  }
  // The host gives it this width. As a constant, it lets the shuffles unroll.
  ReduceGroup simd_group = share.group;
  simd_group.size = kSimd;
#pragma unroll
  for (int j = 0; j < kUnrolledColumns; ++j) {
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float total = across<Adding>(simd_group, totals[j][i]);
      const int weight = (channel * kWindowHeight + i) * kWindowWidth + first_tap + j;
      if (share.writes) partials[weight * share.splits + share.split] = total;
    }
  }
}
)METAL";

inline constexpr char kDepthwiseTransposedSource[] = R"METAL(
// The transpose of depthwise_conv.metal, which is also its gradient by the image.

typedef ConvParams Attributes;

static int out_rows(constant ConvParams& p) { return p.y.out_size; }
static int out_columns(constant ConvParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          thread RESULT0* results, constant ConvParams& p, int plane, int row,
                          int column) {
  const auto patch = covering_windows(image, p, plane, row, column, p.height, p.width);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int nth = 0; nth < kWindowsAcross; ++nth) {
    const int j = tap_on_column(p.x, column, nth);
    if (j >= kWindowWidth) break;
    const auto pixels = load_column<windows_over(kBlockRows)>(patch, -nth * kColumnDilation, 0.0f);
    float sums[kBlockRows] = {};
#pragma unroll
    for (int i = 0; i < kWindowHeight; ++i) {
      const float weight = filter[i * kWindowWidth + j];
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) {
        // There is no padding here, so an infinite weight must not meet a zero.
        const int window = window_with_tap(k, i);
        if (window >= 0 && pixels.is_inside[window]) {
          sums[k] = fma(pixels.at[window], weight, sums[k]);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) totals[k] = nth == 0 ? sums[k] : totals[k] + sums[k];
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
)METAL";

inline constexpr char kImageColumnSource[] = R"METAL(
// Register blocking for windows: a thread loads, once, the pixels of a column that its windows
// share. BlockedShader defines the constants that describe the window.

enum { kDilatedHeight = (kWindowHeight - 1) * kRowDilation + 1 };

// The compiler drops the loads of rows that no tap reads.
template <int kRows>
struct Column {
  float at[kRows];
  bool is_inside[kRows];
};

// The part of a plane that a thread reads. Its top left corner may lie outside the plane.
template <typename T>
struct Patch {
  device const T* corner;
  int top, left, height, width;
};

template <typename T>
static Patch<T> patch_at(device const T* planes, int plane, int top, int left, int height,
                         int width) {
  return Patch<T>{planes + ((plane * height + top) * width + left), top, left, height, width};
}

// The column that lies `across` from the corner. If that is a constant, all columns share the
// address of each row, which is most of the cost of a load.
template <int kRows, typename T>
static Column<kRows> load_column(Patch<T> patch, int across, float outside) {
  Column<kRows> pixels;
  const T padding = T(outside);
  const bool has_column = uint(patch.left + across) < uint(patch.width);
  device const T* row = patch.corner;
#pragma unroll
  for (int i = 0; i < kRows; ++i, row += patch.width) {
    pixels.is_inside[i] = has_column & (uint(patch.top + i) < uint(patch.height));
    // The conversion stays outside the condition, or each load would be waited for in a branch.
    T pixel = padding;
    if (pixels.is_inside[i]) pixel = row[across];
    pixels.at[i] = float(pixel);
  }
  return pixels;
}

// The rows of the image under a block of windows.
constexpr int rows_under(int block_rows) { return (block_rows - 1) * kRowStride + kDilatedHeight; }

// A gradient goes the other way, from a block of pixels to the windows that cover them. Such a
// block starts at a multiple of kRowStride, so the compiler knows which taps meet which pixels.
enum {
  kWindowsAbove = (kDilatedHeight + kRowStride - 2) / kRowStride,
  kWindowsAcross = (kWindowWidth + kColumnStride - 1) / kColumnStride,
};

constexpr int windows_over(int block_rows) {
  return kWindowsAbove + (block_rows - 1 + kRowPhase) / kRowStride + 1;
}

// The windows that cover a block of pixels. The patch's corner is the top right one.
template <typename T, typename Params>
static Patch<T> covering_windows(device const T* planes, constant Params& p, int plane, int row,
                                 int column, int height, int width) {
  const int top = int(uint(row + p.y.pad_before) / kRowStride) - kWindowsAbove;
  const int right = uint(column + p.x.pad_before) / kColumnStride;
  return patch_at(planes, plane, top, right, height, width);
}

// Counted from the top window, the one whose tap i lies on row k of the block; or -1 for none.
static int window_with_tap(int k, int i) {
  const int scaled = k + kRowPhase - i * kRowDilation + kWindowsAbove * kRowStride;
  return scaled % kRowStride == 0 ? scaled / kRowStride : -1;
}

// The tap that the nth window from the right has on a column; kWindowWidth or more if it has none.
// Either the stride or the dilation is 1.
static int tap_on_column(WindowDim x, int column, int nth) {
  return int(uint(column + x.pad_before) % kColumnStride) + nth * kColumnStride;
}
)METAL";

inline constexpr char kPoolSource[] = R"METAL(
// Any pooling, with a reduction for each window. A split window leaves sums, and not means.

static void reduce(device const INPUT0* image, device RESULT0* out, constant PoolParams& p,
                   int index, Share share) {
  const Window window = window_at(p, index);
  const Span rows = window.rows;
  const Span columns = window.columns;
  image += window.plane_start;
  // The threads form a grid, which is about as wide as the window and steps over it.
  int grid_width = 1;
  int grid_height = share.members;
  while (grid_height > 1 && grid_width < columns.end - columns.start) {
    grid_width *= 2;
    grid_height /= 2;
  }
  const int top = rows.start + uint(share.member) / uint(grid_width);
  const int left = columns.start + (share.member & (grid_width - 1));
  Pooled pooled = nothing_pooled();
  for (int row = top; row < rows.end; row += grid_height) {
    if (is_mean(p.pooling)) {
      for (int column = left; column < columns.end; column += grid_width) {
        pooled.total = extend_sum(pooled.total, float(image[row * p.width + column]), pooled.lost);
      }
    } else {
      for (int column = left; column < columns.end; column += grid_width) {
        add_to_max(pooled, image[row * p.width + column], row * p.width + column);
      }
    }
  }
  const int count = share.splits == 1 ? window.count : 1;
  const RESULT0 result = pooled_result(pooled, p.pooling, count, share.group);
  if (share.writes) out[index * share.splits + share.split] = result;
}
)METAL";

inline constexpr char kPoolGradientSource[] = R"METAL(
// The gradient of any pooling. A thread visits the windows that cover its block of pixels, and adds
// their contributions in a fixed order, without atomics.

typedef PoolParams Attributes;

static int out_rows(constant PoolParams& p) { return p.height; }
static int out_columns(constant PoolParams& p) { return p.width; }

// The output indices whose windows cover any pixel of an axis from `start` up to `end`.
struct Range { int first, end; };
static Range covering(WindowDim dim, int start, int end, int length) {
  if (dim.stride == 0) {
    return Range{int(long(start) * dim.out_size / length),
                 int((long(end) * dim.out_size + length - 1) / length)};
  }
  const int before = start + dim.pad_before - dim.size;
  const int reach = (end - 1 + dim.pad_before) / dim.stride + 1;
  return Range{before < 0 ? 0 : before / dim.stride + 1,
               reach < dim.out_size ? reach : dim.out_size};
}

template <int kBlockRows>
static void compute_block(device const INPUT0* dout, device const INPUT1* argmax,
                          thread RESULT0* results, constant PoolParams& p, int plane, int row,
                          int column) {
  const int end_row = row + kBlockRows < p.height ? row + kBlockRows : p.height;
  const Range down = covering(p.y, row, end_row, p.height);
  const Range across = covering(p.x, column, column + 1, p.width);
  float totals[kBlockRows] = {};
  float lost[kBlockRows] = {};
  for (int y = down.first; y < down.end; ++y) {
    const int line = (plane * p.y.out_size + y) * p.x.out_size;
    if (p.pooling == Pooling::kMax) {
      float sums[kBlockRows] = {};
      for (int x = across.first; x < across.end; ++x) {
        const float term = dout[line + x];
        const int offset = int(argmax[line + x]) - (row * p.width + column);
#pragma unroll
        for (int k = 0; k < kBlockRows; ++k) {
          if (offset == k * p.width) sums[k] += term;
        }
      }
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) totals[k] = extend_sum(totals[k], sums[k], lost[k]);
      continue;
    }
    // All pixels of the block that a line of windows covers get the same from it.
    const Span rows = span_at(p.y, y, p.height);
    float share = 0;
    float share_lost = 0;
    for (int x = across.first; x < across.end; ++x) {
      const int count = divisor(rows, p.pooling) * divisor(span_at(p.x, x, p.width), p.pooling);
      share = extend_sum(share, float(dout[line + x]) / float(count), share_lost);
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      if (row + k >= rows.start && row + k < rows.end) {
        totals[k] = extend_sum(totals[k], share, lost[k]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
)METAL";

inline constexpr char kPoolSplitsSource[] = R"METAL(
// The second dispatch of pool.metal, for windows that it has split.

static void reduce(device const INPUT0* image, device const INPUT1* partials, device RESULT0* out,
                   constant PoolParams& p, int index, Share share) {
  const Window window = window_at(p, index);
  Pooled pooled = nothing_pooled();
  for (int split = share.member; split < share.splits; split += share.members) {
    const INPUT1 partial = partials[index * share.splits + split];
    if (is_mean(p.pooling)) {
      pooled.total = extend_sum(pooled.total, float(partial), pooled.lost);
    } else if (p.pooling == Pooling::kMax) {
      add_to_max(pooled, partial, 0);
    } else if (partial >= 0) {
      // The splits' indices are in no order.
      const float value = image[window.plane_start + int(partial)];
      if (value == pooled.largest && int(partial) < pooled.argmax) pooled.argmax = partial;
      add_to_max(pooled, value, partial);
    }
  }
  const RESULT0 result = pooled_result(pooled, p.pooling, window.count, share.group);
  if (share.writes) out[index] = result;
}
)METAL";

inline constexpr char kPooledSource[] = R"METAL(
// What pooling keeps of the pixels that a thread has seen, and how a group combines that.

typedef PoolParams Attributes;

struct Pooled {
  float total, lost;
  // These skip NaN. The index is the first of a tie, or -1 if nothing is above -infinity.
  float largest;
  int argmax;
  bool has_nan;
};

static Pooled nothing_pooled() { return Pooled{0, 0, -INFINITY, -1, false}; }

static bool is_mean(Pooling pooling) {
  return pooling == Pooling::kMeanOfImage || pooling == Pooling::kMeanWithPadding;
}

// The indices must come in order.
static void add_to_max(thread Pooled& pooled, float value, int index) {
  pooled.has_nan = pooled.has_nan || isnan(value);
  if (value > pooled.largest) {
    pooled.largest = value;
    pooled.argmax = index;
  }
}

struct Larger {
  template <typename T>
  static T combine(T a, T b) { return a > b ? a : b; }
};

// Every thread of the group must call this. A mean is divided by `count`.
static RESULT0 pooled_result(Pooled pooled, Pooling pooling, int count, ReduceGroup group) {
  if (is_mean(pooling)) return RESULT0(across<Adding>(group, pooled.total) / float(count));
  const float largest = across<Larger>(group, pooled.largest);
  if (pooling == Pooling::kIndexOfMax) {
    // The first of a tie has the largest negated index.
    return RESULT0(-across<Larger>(group, pooled.largest == largest ? -pooled.argmax : -2147483647));
  }
  const bool has_nan = across<Larger>(group, int(pooled.has_nan)) != 0;
  return RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
}

// The window of one output element.
struct Window {
  Span rows, columns;
  // Where its plane starts in the image, and what its mean divides by.
  int plane_start, count;
};

static Window window_at(constant PoolParams& p, uint index) {
  const uint line = index / uint(p.x.out_size);
  const Span rows = span_at(p.y, line % uint(p.y.out_size), p.height);
  const Span columns = span_at(p.x, index % uint(p.x.out_size), p.width);
  return Window{rows, columns, int(line / uint(p.y.out_size)) * p.height * p.width,
                divisor(rows, p.pooling) * divisor(columns, p.pooling)};
}
)METAL";

inline constexpr char kWindowSource[] = R"METAL(
// What the convolution and pooling shaders share.

constant float kLowestFloat = -3.40282347e38f;

// As Span and SpanAt, on the host.
struct Span { int start, end, padded; };
static Span sliding_span(WindowDim dim, int index, int length) {
  const int start = index * dim.stride - dim.pad_before;
  const int reach = start + dim.size;
  const int end = reach < length + dim.pad_before ? reach : length + dim.pad_before;
  return Span{start > 0 ? start : 0, end < length ? end : length, end - start};
}

static Span span_at(WindowDim dim, int index, int length) {
  if (dim.stride != 0) return sliding_span(dim, index, length);
  const int start = int(long(index) * length / dim.out_size);
  const int end = int((long(index + 1) * length + dim.out_size - 1) / dim.out_size);
  return Span{start, end, end - start};
}

// What a mean divides by, along one axis.
static int divisor(Span span, Pooling pooling) {
  return pooling == Pooling::kMeanWithPadding ? span.padded : span.end - span.start;
}
)METAL";

inline constexpr char kWindowParamsSource[] = R"METAL(
// A window along one axis of an image.
struct WindowDim {
  int out_size;
  int size;
  // 0 for adaptive pooling, which divides the axis into out_size bins.
  int stride;
  int dilation;
  int pad_before;
  int pad_after;
};

// The image has the shape [batch, channels, height, width].
struct ConvParams {
  WindowDim y, x;
  int groups, is_transposed;
  int batch, channels, height, width;
  int out_channels;
};

enum class Pooling { kMax, kMeanOfImage, kMeanWithPadding, kIndexOfMax };

struct PoolParams {
  WindowDim y, x;
  Pooling pooling;
  // The size of the image.
  int height, width;
};
)METAL";

}  // namespace phi::mpsgen
