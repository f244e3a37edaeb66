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
// Max and mean pooling of a large image, with register blocking.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int divisor(WindowDim dim, int index, int length) {
  const Span span = span_at(dim, index, length);
  return kPooling == Pooling::kMeanWithPadding ? span.padded : span.end - span.start;
}

static void compute_block(device const INPUT0* image, device RESULT0* out,
                          constant PoolParams& p, int plane, int row, int column) {
  const float outside = kPooling == Pooling::kMax ? kLowestFloat : 0.0f;
  const Patch pixels =
      load_patch(image + plane * p.height * p.width, row * kRowStride - p.y.pad_before,
                 column * p.x.stride - p.x.pad_before, p.height, p.width, outside);
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k >= p.y.out_size) continue;
    float result = outside;
    float lost = 0;
#pragma unroll
    for (int tap = 0; tap < kWindowHeight * kWindowWidth; ++tap) {
      const float value = pixels.at[k * kRowStride + tap / kWindowWidth][tap % kWindowWidth];
      if (kPooling != Pooling::kMax) result = extend_sum(result, value, lost);
      if (kPooling == Pooling::kMax && (value > result || isnan(value))) result = value;
    }
    if (kPooling != Pooling::kMax) {
      result /= float(divisor(p.y, row + k, p.height) * divisor(p.x, column, p.width));
    }
    out[k * p.x.out_size] = RESULT0(result);
  }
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
// The gradient of a convolution by its filter, with one thread for each weight.

typedef ConvParams Attributes;

static void compute_element(device const INPUT0* image, device const INPUT1* dout,
                            device RESULT0* out, constant ConvParams& p, int index) {
  const int left = index % p.x.size * p.x.dilation - p.x.pad_before;
  const int top = index / p.x.size % p.y.size * p.y.dilation - p.y.pad_before;
  const int pair = index / p.x.size / p.y.size;
  const int inputs = p.channels / p.groups;
  const int result = pair / inputs;
  const int channel = result / (p.out_channels / p.groups) * inputs + pair % inputs;
  float total = 0;
  float lost = 0;
  for (int n = 0; n < p.batch; ++n) {
    device const INPUT0* plane = image + (n * p.channels + channel) * p.height * p.width;
    device const INPUT1* next =
        dout + (n * p.out_channels + result) * p.y.out_size * p.x.out_size;
    for (int y = 0; y < p.y.out_size; ++y) {
      const int row = top + y * p.y.stride;
      for (int x = 0; x < p.x.out_size; ++x) {
        const int column = left + x * p.x.stride;
        const bool is_inside = row >= 0 && row < p.height && column >= 0 && column < p.width;
        const float value = is_inside ? float(plane[row * p.width + column]) : 0.0f;
        total = extend_sum(total, value * float(*next++), lost);
      }
    }
  }
  out[index] = RESULT0(total);
}
)METAL";

inline constexpr char kDepthwiseConvSource[] = R"METAL(
// A convolution where each channel has one filter of its own, with register blocking.

typedef ConvParams Attributes;

static void compute_block(device const INPUT0* image, device const INPUT1* filter,
                          device RESULT0* out, constant ConvParams& p, int plane, int row,
                          int column) {
  const Patch pixels =
      load_patch(image + plane * p.height * p.width, row * kRowStride - p.y.pad_before,
                 column * p.x.stride - p.x.pad_before, p.height, p.width, 0.0f);
  filter += uint(plane) % uint(p.channels) * kWindowHeight * kWindowWidth;
  float totals[kBlockRows] = {};
#pragma unroll
  for (int i = 0; i < kWindowHeight; ++i) {
    float weights[kWindowWidth];
#pragma unroll
    for (int j = 0; j < kWindowWidth; ++j) weights[j] = filter[i * kWindowWidth + j];
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      // A sum for each line of the filter keeps every chain of roundings short.
      float line = 0;
#pragma unroll
      for (int j = 0; j < kWindowWidth; ++j) {
        line = fma(pixels.at[k * kRowStride + i][j], weights[j], line);
      }
      totals[k] += line;
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k < p.y.out_size) out[k * p.x.out_size] = RESULT0(totals[k]);
  }
}
)METAL";

inline constexpr char kImagePatchSource[] = R"METAL(
// Register blocking for a small window: a thread loads, once, every pixel that its windows cover.
// RunBlockedWindow defines kWindowHeight, kWindowWidth and kRowStride.

enum { kRowsRead = (kBlockRows - 1) * kRowStride + kWindowHeight };

template <typename Params>
static int out_rows(constant Params& p) { return p.y.out_size; }

template <typename Params>
static int out_columns(constant Params& p) { return p.x.out_size; }

struct Patch { float at[kRowsRead][kWindowWidth]; };

// From the top left corner of the block's first window.
static Patch load_patch(device const INPUT0* image, int top, int left, int height,
                        int width, float outside) {
  Patch pixels;
  const int corner = top * width + left;
#pragma unroll
  for (int i = 0; i < kRowsRead; ++i) {
#pragma unroll
    for (int j = 0; j < kWindowWidth; ++j) {
      const bool is_inside = uint(top + i) < uint(height) && uint(left + j) < uint(width);
      pixels.at[i][j] = is_inside ? float(image[corner + i * width + j]) : outside;
    }
  }
  return pixels;
}
)METAL";

inline constexpr char kPoolSource[] = R"METAL(
// Any pooling, with one thread for each output element.

typedef PoolParams Attributes;

static void compute_element(device const INPUT0* image, device RESULT0* out,
                            constant PoolParams& p, int index) {
  const Span columns = span_at(p.x, index % p.x.out_size, p.width);
  const Span rows = span_at(p.y, index / p.x.out_size % p.y.out_size, p.height);
  image += index / p.x.out_size / p.y.out_size * p.height * p.width;
  float largest = -INFINITY;
  float total = 0;
  float lost = 0;
  bool has_nan = false;
  int argmax = -1;
  for (int row = rows.start; row < rows.end; ++row) {
    for (int column = columns.start; column < columns.end; ++column) {
      const float value = image[row * p.width + column];
      total = extend_sum(total, value, lost);
      has_nan = has_nan || isnan(value);
      if (value > largest) {
        largest = value;
        argmax = row * p.width + column;
      }
    }
  }
  if (p.pooling == Pooling::kIndexOfMax) {
    out[index] = RESULT0(argmax);
    return;
  }
  if (p.pooling == Pooling::kMax) {
    out[index] = RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
    return;
  }
  const int count = p.pooling == Pooling::kMeanWithPadding
                        ? rows.padded * columns.padded
                        : (rows.end - rows.start) * (columns.end - columns.start);
  out[index] = RESULT0(total / float(count));
}
)METAL";

inline constexpr char kPoolGradientSource[] = R"METAL(
// The gradient of pooling. One thread for each pixel adds the contributions of the windows that
// cover it, in a fixed order and without atomics.

typedef PoolParams Attributes;

// The output indices whose windows cover one pixel of an axis.
struct Range { int first, end; };
static Range covering(WindowDim dim, int pixel, int length) {
  if (dim.stride == 0) {
    return Range{int(long(pixel) * dim.out_size / length),
                  int((long(pixel + 1) * dim.out_size + length - 1) / length)};
  }
  const int padded = pixel + dim.pad_before;
  const int end = padded / dim.stride + 1;
  return Range{padded < dim.size ? 0 : (padded - dim.size) / dim.stride + 1,
                end < dim.out_size ? end : dim.out_size};
}

static void compute_element(device const INPUT0* dout, device const INPUT1* argmax,
                            device RESULT0* out, constant PoolParams& p, int index) {
  const int pixel = index % (p.height * p.width);
  const int plane = index / (p.height * p.width);
  const Range down = covering(p.y, pixel / p.width, p.height);
  const Range across = covering(p.x, pixel % p.width, p.width);
  float total = 0;
  float lost = 0;
  for (int y = down.first; y < down.end; ++y) {
    for (int x = across.first; x < across.end; ++x) {
      const int window = (plane * p.y.out_size + y) * p.x.out_size + x;
      if (p.pooling == Pooling::kMax) {
        if (argmax[window] == pixel) total = extend_sum(total, float(dout[window]), lost);
        continue;
      }
      const Span rows = span_at(p.y, y, p.height);
      const Span columns = span_at(p.x, x, p.width);
      const int count = p.pooling == Pooling::kMeanWithPadding
                            ? rows.padded * columns.padded
                            : (rows.end - rows.start) * (columns.end - columns.start);
      total = extend_sum(total, float(dout[window]) / float(count), lost);
    }
  }
  out[index] = RESULT0(total);
}
)METAL";

inline constexpr char kWindowSource[] = R"METAL(
// What the convolution and pooling shaders share.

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
