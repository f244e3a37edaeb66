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

// The geometry of a window over an image of the shape [batch, channels, height,
// width].

#pragma once

#include <algorithm>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"
#include "paddle/phi/kernels/mps/mpsgen/window/params.h"

namespace phi::mpsgen {

// A formula holds a window as one list of 12 numbers: the fields of the
// height's WindowDim, and then those of the width's.
inline Extents FieldsOf(const WindowDim& dim) {
  return {dim.out_size,
          dim.size,
          dim.stride,
          dim.dilation,
          dim.pad_before,
          dim.pad_after};
}

inline int WindowField(int64_t value) {
  if (value != static_cast<int>(value))
    Decline(
        RunningKernel(),
        "its window takes only 32-bit numbers, not " + std::to_string(value));
  return value;
}

inline WindowDim WindowDimOf(const Extents& window, size_t axis) {
  Require(window.size() == 12, Listed(window) + " is no window");
  const int64_t* own = &window[6 * axis];
  const bool is_valid =
      *std::min_element(own, own + 6) >= 0 && own[1] > 0 && own[3] > 0;
  Require(is_valid, "a size, a stride or a padding of the window is too small");
  const auto field = [own](size_t index) { return WindowField(own[index]); };
  return {field(0), field(1), field(2), field(3), field(4), field(5)};
}

inline int64_t DilatedSize(const WindowDim& dim) {
  return (int64_t{dim.size} - 1) * dim.dilation + 1;
}

inline void CheckImage(const Extents& shape) {
  Require(shape.size() == 4, "shape " + Listed(shape) + " is not of rank 4");
}

// All but out_size. Paddings are one for each axis, or one for each side.
inline WindowDim Padded(const Extents& image,
                        size_t axis,
                        const Extents& size,
                        const Extents& strides,
                        const Extents& paddings,
                        const std::string& algorithm,
                        const Extents& dilations) {
  CheckImage(image);
  const bool has_pairs =
      size.size() == 2 && strides.size() == 2 && dilations.size() == 2;
  Require(has_pairs && (paddings.size() == 2 || paddings.size() == 4),
          "a window takes two sizes, strides and dilations, and two or four "
          "paddings");
  Require(strides[axis] > 0, "a stride is not positive");
  WindowDim dim = {};
  dim.size = WindowField(size[axis]);
  dim.stride = WindowField(strides[axis]);
  dim.dilation = algorithm == "SAME" ? 1 : WindowField(dilations[axis]);
  if (algorithm == "SAME") {
    const int64_t length = image[2 + axis];
    const int64_t out_size = (length + dim.stride - 1) / dim.stride;
    const int64_t total =
        std::max<int64_t>((out_size - 1) * dim.stride + dim.size - length, 0);
    dim.pad_before = total / 2;
    dim.pad_after = total - total / 2;
  } else if (algorithm != "VALID") {
    dim.pad_before =
        WindowField(paddings[paddings.size() == 2 ? axis : 2 * axis]);
    dim.pad_after =
        WindowField(paddings[paddings.size() == 2 ? axis : 2 * axis + 1]);
  }
  return dim;
}

inline Extents SlidingWindow(const Extents& image,
                             const Extents& size,
                             const Extents& strides,
                             const Extents& paddings,
                             const std::string& algorithm,
                             const Extents& dilations,
                             bool ceil) {
  Extents window;
  for (size_t axis : {0, 1}) {
    WindowDim dim =
        Padded(image, axis, size, strides, paddings, algorithm, dilations);
    const int64_t room =
        image[2 + axis] + dim.pad_before + dim.pad_after - DilatedSize(dim);
    // As in Paddle this truncates, and ceil keeps a window that starts outside.
    dim.out_size =
        WindowField((room + (ceil ? dim.stride - 1 : 0)) / dim.stride + 1);
    window = Joined(window, FieldsOf(dim));
  }
  return window;
}

// The output is the larger image, and out_size is its size.
inline Extents TransposedWindow(const Extents& image,
                                const Extents& size,
                                const Extents& strides,
                                const Extents& paddings,
                                const std::string& algorithm,
                                const Extents& dilations,
                                const Extents& extra,
                                const Extents& wanted) {
  Extents window;
  for (size_t axis : {0, 1}) {
    WindowDim dim =
        Padded(image, axis, size, strides, paddings, algorithm, dilations);
    const int64_t least = (image[2 + axis] - 1) * dim.stride +
                          DilatedSize(dim) - dim.pad_before - dim.pad_after;
    dim.out_size = WindowField(
        !wanted.empty() ? Item(wanted, axis)
                        : least + (extra.empty() ? 0 : Item(extra, axis)));
    Require(dim.out_size >= least &&
                dim.out_size - least < std::max(dim.stride, dim.dilation),
            "the output's size or padding does not fit the stride");
    window = Joined(window, FieldsOf(dim));
  }
  return window;
}

inline Extents Bins(const Extents& counts) {
  Require(counts.size() == 2, "bins take two counts, not " + Listed(counts));
  return Joined(FieldsOf({WindowField(counts[0]), 1, 0, 1, 0, 0}),
                FieldsOf({WindowField(counts[1]), 1, 0, 1, 0, 0}));
}

inline Extents WindowShape(const Extents& image,
                           int64_t channels,
                           const Extents& window) {
  CheckImage(image);
  return {image[0],
          channels,
          WindowDimOf(window, 0).out_size,
          WindowDimOf(window, 1).out_size};
}

// A filter is [result's channels, image's channels in a group, height, width].
// A transposed convolution takes it the other way round.
inline Extents ConvShape(const Extents& image,
                         const Extents& filter,
                         const Extents& window,
                         int64_t groups,
                         bool is_transposed) {
  CheckImage(image);
  CheckImage(filter);
  bool fits = groups > 0 && filter[0] % groups == 0 &&
              image[1] == (is_transposed ? filter[0] : filter[1] * groups);
  for (size_t axis : {0, 1}) {
    const WindowDim dim = WindowDimOf(window, axis);
    fits &= dim.size == filter[2 + axis] && dim.stride > 0;
  }
  Require(fits,
          "filter " + Listed(filter) + " does not fit image " + Listed(image) +
              " in " + std::to_string(groups) + " groups");
  return WindowShape(
      image, is_transposed ? filter[1] * groups : filter[0], window);
}

// The same window, with the image's size as its output size. An adjoint needs
// that, since it runs in the other direction.
inline Extents WithOutputSize(Extents window, const Extents& image) {
  CheckImage(image);
  for (size_t axis : {0, 1}) window.at(6 * axis) = image[2 + axis];
  return window;
}

}  // namespace phi::mpsgen
