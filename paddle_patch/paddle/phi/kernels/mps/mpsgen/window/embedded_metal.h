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

// Generated from the .metal files of this folder in mpsgen's checkout.
// Do not edit. Change those files, and run `mpsgen generate`.

#pragma once

namespace phi::mpsgen {

inline constexpr char kBlockedPoolSource[] = R"METAL(
// Max and mean pooling of a large image, with register blocking.

enum { kMax, kMeanOfImage, kMeanWithPadding, kPooling = CONFIG4 };

struct Attributes {
  int rows, columns;
  WindowDim y, x;
  int pooling, height, width;
};

static int divisor(WindowDim dim, int index, int length) {
  const Span span = span_at(dim, index, length);
  return kPooling == kMeanWithPadding ? span.padded : span.end - span.start;
}

static void strip(device const INPUT0* image, device RESULT0* out, constant Attributes& a,
                  int plane, int row, int column) {
  const float outside = kPooling == kMax ? kLowestFloat : 0.0f;
  const Cells cells =
      cells_from(image + plane * a.height * a.width, row * kDown - a.y.pad_before,
                 column * a.x.stride - a.x.pad_before, a.height, a.width, outside);
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (row + k >= a.rows) continue;
    float result = outside;
    float lost = 0;
#pragma unroll
    for (int tap = 0; tap < kHigh * kWide; ++tap) {
      const float value = cells.at[k * kDown + tap / kWide][tap % kWide];
      if (kPooling != kMax) result = extend_sum(result, value, lost);
      if (kPooling == kMax && (value > result || isnan(value))) result = value;
    }
    if (kPooling != kMax) {
      result /= float(divisor(a.y, row + k, a.height) * divisor(a.x, column, a.width));
    }
    out[k * a.columns] = RESULT0(result);
  }
}
)METAL";

inline constexpr char kConvSource[] = R"METAL(
// Any convolution or transposed convolution, with one thread for each output element.

struct Attributes {
  WindowDim y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

// The index in the image that one tap of the filter reads, or -1 for none.
static int source(WindowDim dim, int index, int tap, int length, bool is_transposed) {
  int at = index * dim.stride + tap * dim.dilation - dim.pad_before;
  if (is_transposed) {
    const int spread = index + dim.pad_before - tap * dim.dilation;
    at = spread % dim.stride == 0 ? spread / dim.stride : -1;
  }
  return at >= 0 && at < length ? at : -1;
}

static float element(device const INPUT0* image, device const INPUT1* filter,
                     constant Attributes& a, int at) {
  const int x = at % a.x.out_size;
  const int y = at / a.x.out_size % a.y.out_size;
  const int plane = at / a.x.out_size / a.y.out_size;
  const int channel = plane % a.result_channels;
  const int inputs = a.channels / a.groups;
  const int outputs = a.result_channels / a.groups;
  const int first = channel / outputs * inputs;
  image += (plane / a.result_channels * a.channels + first) * a.height * a.width;
  float total = 0;
  float lost = 0;
  for (int c = 0; c < inputs; ++c) {
    const int pair = a.is_transposed ? (first + c) * outputs + channel % outputs
                                     : channel * inputs + c;
    for (int i = 0; i < a.y.size; ++i) {
      const int row = source(a.y, y, i, a.height, a.is_transposed);
      for (int j = 0; j < a.x.size; ++j) {
        const int column = source(a.x, x, j, a.width, a.is_transposed);
        const bool is_inside = row >= 0 && column >= 0;
        if (!is_inside && a.is_transposed) continue;
        // Padding is a real zero: times an infinite weight, it gives NaN.
        const float value =
            is_inside ? float(image[(c * a.height + row) * a.width + column]) : 0.0f;
        const float weight = filter[(pair * a.y.size + i) * a.x.size + j];
        total = extend_sum(total, value * weight, lost);
      }
    }
  }
  return total;
}
)METAL";

inline constexpr char kConvFilterGradientSource[] = R"METAL(
// The gradient of a convolution by its filter, with one thread for each weight.

struct Attributes {
  WindowDim y, x;
  int groups, batch, channels, height, width, result_channels;
};

static float element(device const INPUT0* image, device const INPUT1* dout,
                     constant Attributes& a, int at) {
  const int left = at % a.x.size * a.x.dilation - a.x.pad_before;
  const int top = at / a.x.size % a.y.size * a.y.dilation - a.y.pad_before;
  const int pair = at / a.x.size / a.y.size;
  const int inputs = a.channels / a.groups;
  const int result = pair / inputs;
  const int channel = result / (a.result_channels / a.groups) * inputs + pair % inputs;
  float total = 0;
  float lost = 0;
  for (int n = 0; n < a.batch; ++n) {
    device const INPUT0* plane = image + (n * a.channels + channel) * a.height * a.width;
    device const INPUT1* next =
        dout + (n * a.result_channels + result) * a.y.out_size * a.x.out_size;
    for (int y = 0; y < a.y.out_size; ++y) {
      const int row = top + y * a.y.stride;
      for (int x = 0; x < a.x.out_size; ++x) {
        const int column = left + x * a.x.stride;
        const bool is_inside = row >= 0 && row < a.height && column >= 0 && column < a.width;
        const float value = is_inside ? float(plane[row * a.width + column]) : 0.0f;
        total = extend_sum(total, value * float(*next++), lost);
      }
    }
  }
  return total;
}
)METAL";

inline constexpr char kDepthwiseConvSource[] = R"METAL(
// A convolution where each channel has one filter of its own, with register blocking.

struct Attributes {
  int rows, columns;
  WindowDim y, x;
  int groups, is_transposed;
  int channels, height, width, result_channels;
};

static void strip(device const INPUT0* image, device const INPUT1* filter,
                  device RESULT0* out, constant Attributes& a, int plane, int row, int column) {
  const Cells cells =
      cells_from(image + plane * a.height * a.width, row * kDown - a.y.pad_before,
                 column * a.x.stride - a.x.pad_before, a.height, a.width, 0.0f);
  filter += uint(plane) % uint(a.channels) * kHigh * kWide;
  float totals[kStrip] = {};
#pragma unroll
  for (int i = 0; i < kHigh; ++i) {
    float weights[kWide];
#pragma unroll
    for (int j = 0; j < kWide; ++j) weights[j] = filter[i * kWide + j];
#pragma unroll
    for (int k = 0; k < kStrip; ++k) {
      // A sum for each line of the filter keeps every chain of roundings short.
      float line = 0;
#pragma unroll
      for (int j = 0; j < kWide; ++j) line = fma(cells.at[k * kDown + i][j], weights[j], line);
      totals[k] += line;
    }
  }
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (row + k < a.rows) out[k * a.columns] = RESULT0(totals[k]);
  }
}
)METAL";

inline constexpr char kImagePatchSource[] = R"METAL(
// Register blocking for a small window: a thread loads, once, every pixel that its windows cover.

enum { kStrip = CONFIG0, kHigh = CONFIG1, kWide = CONFIG2, kDown = CONFIG3 };
enum { kRowsRead = (kStrip - 1) * kDown + kHigh };

struct Cells { float at[kRowsRead][kWide]; };

// From the top left corner of the strip's first window.
static Cells cells_from(device const INPUT0* image, int top, int left, int height,
                        int width, float outside) {
  Cells cells;
  const int corner = top * width + left;
#pragma unroll
  for (int i = 0; i < kRowsRead; ++i) {
#pragma unroll
    for (int j = 0; j < kWide; ++j) {
      const bool is_inside = uint(top + i) < uint(height) && uint(left + j) < uint(width);
      cells.at[i][j] = is_inside ? float(image[corner + i * width + j]) : outside;
    }
  }
  return cells;
}
)METAL";

inline constexpr char kPoolSource[] = R"METAL(
// Any pooling, with one thread for each output element.

enum { kMax, kMeanOfImage, kMeanWithPadding, kPlaceOfMax };

struct Attributes {
  WindowDim y, x;
  int pooling, height, width;
};

static WIDE_RESULT0 element(device const INPUT0* image, constant Attributes& a, int at) {
  const Span columns = span_at(a.x, at % a.x.out_size, a.width);
  const Span rows = span_at(a.y, at / a.x.out_size % a.y.out_size, a.height);
  image += at / a.x.out_size / a.y.out_size * a.height * a.width;
  float largest = -INFINITY;
  float total = 0;
  float lost = 0;
  bool has_nan = false;
  int index = -1;
  for (int row = rows.start; row < rows.end; ++row) {
    for (int column = columns.start; column < columns.end; ++column) {
      const float value = image[row * a.width + column];
      total = extend_sum(total, value, lost);
      has_nan = has_nan || isnan(value);
      if (value > largest) {
        largest = value;
        index = row * a.width + column;
      }
    }
  }
  if (a.pooling == kPlaceOfMax) return WIDE_RESULT0(index);
  if (a.pooling == kMax) {
    return WIDE_RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
  }
  const int count = a.pooling == kMeanWithPadding
                        ? rows.padded * columns.padded
                        : (rows.end - rows.start) * (columns.end - columns.start);
  return WIDE_RESULT0(total / float(count));
}
)METAL";

inline constexpr char kPoolGradientSource[] = R"METAL(
// The gradient of pooling. One thread for each pixel adds the contributions of the windows that
// cover it, in a fixed order and without atomics.

enum { kMax, kMeanOfImage, kMeanWithPadding };

struct Attributes {
  WindowDim y, x;
  int pooling, height, width;
};

// The output indices whose windows cover one pixel of an axis.
struct Range { int first, end; };
static Range covering(WindowDim dim, int cell, int length) {
  if (dim.stride == 0) {
    return Range{int(long(cell) * dim.out_size / length),
                  int((long(cell + 1) * dim.out_size + length - 1) / length)};
  }
  const int padded = cell + dim.pad_before;
  const int end = padded / dim.stride + 1;
  return Range{padded < dim.size ? 0 : (padded - dim.size) / dim.stride + 1,
                end < dim.out_size ? end : dim.out_size};
}

static float element(device const INPUT0* dout, device const INPUT1* winners,
                     constant Attributes& a, int at) {
  const int cell = at % (a.height * a.width);
  const int plane = at / (a.height * a.width);
  const Range down = covering(a.y, cell / a.width, a.height);
  const Range across = covering(a.x, cell % a.width, a.width);
  float total = 0;
  float lost = 0;
  for (int y = down.first; y < down.end; ++y) {
    for (int x = across.first; x < across.end; ++x) {
      const int window = (plane * a.y.out_size + y) * a.x.out_size + x;
      if (a.pooling == kMax) {
        if (winners[window] == cell) total = extend_sum(total, float(dout[window]), lost);
        continue;
      }
      const Span rows = span_at(a.y, y, a.height);
      const Span columns = span_at(a.x, x, a.width);
      const int count = a.pooling == kMeanWithPadding
                            ? rows.padded * columns.padded
                            : (rows.end - rows.start) * (columns.end - columns.start);
      total = extend_sum(total, float(dout[window]) / float(count), lost);
    }
  }
  return total;
}
)METAL";

inline constexpr char kWindowSource[] = R"METAL(
// What the convolution and pooling shaders share.

struct WindowDim { int out_size, size, stride, dilation, pad_before, pad_after; };

constant float kLowestFloat = -3.40282347e38f;

// As Span and SpanAt, on the host.
struct Span { int start, end, padded; };
static Span span_at(WindowDim dim, int index, int length) {
  if (dim.stride == 0) {
    const int start = int(long(index) * length / dim.out_size);
    const int end = int((long(index + 1) * length + dim.out_size - 1) / dim.out_size);
    return Span{start, end, end - start};
  }
  const int start = index * dim.stride - dim.pad_before;
  const int reach = start + dim.size;
  const int end = reach < length + dim.pad_before ? reach : length + dim.pad_before;
  return Span{start > 0 ? start : 0, end < length ? end : length, end - start};
}
)METAL";

}  // namespace phi::mpsgen
