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

// Where a window stands on an image of the shape [batch, channels, height,
// width].

#pragma once

#include <algorithm>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/runtime/shapes.h"

namespace phi::mpsgen {

// A window along one axis. A formula holds two of these, as one list: the
// height's, and then the width's.
struct Slide {
  // How many places the result has.
  int64_t count;
  int64_t size;
  // 0 for bins, which share the axis out among the places.
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;

  int64_t reach() const { return (size - 1) * dilation + 1; }
  Extents Numbers() const {
    return {count, size, stride, dilation, before, after};
  }
};

inline Slide SlideOf(const Extents& window, size_t axis) {
  Require(window.size() == 12, Listed(window) + " is no window");
  const int64_t* own = &window[6 * axis];
  const bool is_sound =
      *std::min_element(own, own + 6) >= 0 && own[1] > 0 && own[3] > 0;
  Require(is_sound, "a size, a stride or a padding of the window is too small");
  return {own[0], own[1], own[2], own[3], own[4], own[5]};
}

inline void CheckImage(const Extents& shape) {
  Require(shape.size() == 4, "shape " + Listed(shape) + " is not of rank 4");
}

// All but the count. Paddings are one for each axis, or one for each side.
inline Slide Padded(const Extents& image,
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
  Slide slide{0, size[axis], strides[axis], dilations[axis], 0, 0};
  if (algorithm == "SAME") {
    const int64_t length = image[2 + axis];
    const int64_t places = (length + slide.stride - 1) / slide.stride;
    const int64_t total =
        std::max<int64_t>((places - 1) * slide.stride + slide.size - length, 0);
    return {0, slide.size, slide.stride, 1, total / 2, total - total / 2};
  }
  if (algorithm != "VALID") {
    slide.before = paddings[paddings.size() == 2 ? axis : 2 * axis];
    slide.after = paddings[paddings.size() == 2 ? axis : 2 * axis + 1];
  }
  return slide;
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
    Slide slide =
        Padded(image, axis, size, strides, paddings, algorithm, dilations);
    const int64_t room =
        image[2 + axis] + slide.before + slide.after - slide.reach();
    // As in Paddle this truncates, and ceil keeps a place that starts outside.
    slide.count = (room + (ceil ? slide.stride - 1 : 0)) / slide.stride + 1;
    window = Joined(window, slide.Numbers());
  }
  return window;
}

// The counts are the sizes of the larger image, which the result is.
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
    Slide slide =
        Padded(image, axis, size, strides, paddings, algorithm, dilations);
    const int64_t least = (image[2 + axis] - 1) * slide.stride + slide.reach() -
                          slide.before - slide.after;
    slide.count = !wanted.empty()
                      ? Item(wanted, axis)
                      : least + (extra.empty() ? 0 : Item(extra, axis));
    Require(slide.count >= least &&
                slide.count - least < std::max(slide.stride, slide.dilation),
            "the output's size or padding does not fit the stride");
    window = Joined(window, slide.Numbers());
  }
  return window;
}

inline Extents Bins(const Extents& counts) {
  Require(counts.size() == 2, "bins take two counts, not " + Listed(counts));
  return Joined(Slide{counts[0], 1, 0, 1, 0, 0}.Numbers(),
                Slide{counts[1], 1, 0, 1, 0, 0}.Numbers());
}

inline Extents WindowShape(const Extents& image,
                           int64_t channels,
                           const Extents& window) {
  CheckImage(image);
  return {
      image[0], channels, SlideOf(window, 0).count, SlideOf(window, 1).count};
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
    const Slide slide = SlideOf(window, axis);
    fits &= slide.size == filter[2 + axis] && slide.stride > 0;
  }
  Require(fits,
          "filter " + Listed(filter) + " does not fit image " + Listed(image) +
              " in " + std::to_string(groups) + " groups");
  return WindowShape(
      image, is_transposed ? filter[1] * groups : filter[0], window);
}

// The same window, over an image of that shape. It serves an adjoint, which
// runs the other way.
inline Extents WithPlaces(Extents window, const Extents& image) {
  CheckImage(image);
  for (size_t axis : {0, 1}) window.at(6 * axis) = image[2 + axis];
  return window;
}

// Slide, and what pooling makes of it, in Metal.
inline constexpr char kWindowSource[] = R"METAL(
struct Slide { int count, size, stride, dilation, before, after; };

constant float kLowestFloat = -3.40282347e38f;

// As Span and SpanAt, on the host.
struct Span { int start, end, padded; };
static Span span_at(Slide slide, int place, int length) {
  if (slide.stride == 0) {
    const int start = int(long(place) * length / slide.count);
    const int end = int((long(place + 1) * length + slide.count - 1) / slide.count);
    return Span{start, end, end - start};
  }
  const int start = place * slide.stride - slide.before;
  const int reach = start + slide.size;
  const int end = reach < length + slide.before ? reach : length + slide.before;
  return Span{start > 0 ? start : 0, end < length ? end : length, end - start};
}
)METAL";

}  // namespace phi::mpsgen
