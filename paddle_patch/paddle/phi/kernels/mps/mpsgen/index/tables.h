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

// Tables of indices, which the host makes and a gather then reads.

#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/host/family.h"

namespace phi::mpsgen {

template <typename Stored, typename Number>
View TableOf(const std::vector<Number>& numbers) {
  const std::vector<Stored> values(numbers.begin(), numbers.end());
  return HostTensor(values, {static_cast<int64_t>(values.size())});
}

inline View Table(const Extents& values) { return TableOf<int64_t>(values); }
inline View Weights(const Reals& values) { return TableOf<float>(values); }

inline View Iota(int64_t count) {
  Require(count >= 0, "a count is negative");
  return Table(Range(count));
}

// For each index of a padded axis, the index that it repeats. A negative
// padding crops.
inline Extents PaddedIndices(int64_t size,
                             int64_t before,
                             int64_t after,
                             const std::string& mode) {
  Require(size > 0, "an axis is empty");
  Require(size + before + after >= 0,
          "a padding crops more than its axis holds");
  Require(mode != "reflect" || std::max(before, after) < size,
          "a reflection is as long as its axis");
  Extents indices;
  for (int64_t index = -before; index < size + after; ++index) {
    if (mode == "circular") {
      indices.push_back(Remainder(index, size));
    } else if (mode == "reflect") {
      indices.push_back(size - 1 - std::abs(size - 1 - std::abs(index)));
    } else {
      indices.push_back(std::clamp<int64_t>(index, 0, size - 1));
    }
  }
  return indices;
}

// One factor may serve every axis.
inline double FactorOf(const Reals& factors, int64_t axis) {
  const double factor = factors[std::min<size_t>(axis, factors.size() - 1)];
  Require(factor > 0, "a scale is not positive");
  return factor;
}

// The precision matters: 720 * 0.7 is 503.99 in float64, and 504 in float32.
inline Extents ScaledSizes(Extents sizes,
                           const Reals& factors,
                           bool in_float32) {
  if (factors.empty()) return {};
  for (size_t d = 0; d < sizes.size(); ++d) {
    const double factor = FactorOf(factors, d);
    const double product =
        in_float32 ? sizes[d] * static_cast<float>(factor) : sizes[d] * factor;
    Require(product < 0x1p31, "a scale is too large");
    sizes[d] = product;
  }
  return sizes;
}

// Paddle's CPU kernel chooses the cell in float64 and the weight in float32,
// which it rounds once for a row and twice for a column.
inline double CentredPoint(float ratio, int64_t index, bool is_row) {
  const double exact = std::max(ratio * (index + 0.5) - 0.5, 0.0);
  // The product is a statement of its own, so that it is rounded.
  const float product = ratio * (index + 0.5f);
  const float rounded = is_row ? static_cast<float>(exact) : product - 0.5f;
  // A point that rounds up to the next cell stays in its own, with weight 1.
  return std::clamp<double>(
      rounded, 0, std::nextafter(std::floor(exact) + 1, 0.0));
}

// Where along an axis each pixel of a resized image lies. Each step is rounded
// as on Paddle's CPU: another rounding would now and then pick the neighbour.
inline Reals SamplePoints(const Extents& from,
                          const Extents& to,
                          int64_t axis,
                          const Reals& factors,
                          bool corners,
                          bool centred) {
  const int64_t size = Item(from, axis);
  const int64_t count = Item(to, axis);
  Require(
      size > 0 && count > 0,
      "an image cannot be resized from " + Listed(from) + " to " + Listed(to));
  float ratio = static_cast<float>(size) / count;
  if (!factors.empty()) ratio = 1.0 / FactorOf(factors, axis);
  if (corners) ratio = static_cast<float>(size - 1) / (count - 1);
  if (count == 1) ratio = 0;
  if (from == to) ratio = 1;
  Reals points;
  for (int64_t index = 0; index < count; ++index) {
    points.push_back(centred ? CentredPoint(ratio, index, /*is_row=*/axis == 0)
                             : ratio * index);
  }
  Require(points.back() < size,
          "the size and the scale reach past the end of the image");
  return points;
}

inline Extents Floors(const Reals& points) {
  return Extents(points.begin(), points.end());
}

inline Extents Nearest(const Reals& points) {
  Extents indices;
  for (double point : points) indices.push_back(std::lround(point));
  return indices;
}

// As SamplePoints, for Paddle's bicubic resizing. A point may be negative.
inline Reals CubicPoints(const Extents& from,
                         const Extents& to,
                         int64_t axis,
                         const Reals& factors,
                         bool corners) {
  const double size = Item(from, axis);
  const int64_t count = Item(to, axis);
  Require(
      size > 0 && count > 0,
      "an image cannot be resized from " + Listed(from) + " to " + Listed(to));
  float ratio = factors.empty() ? size / count : 1 / FactorOf(factors, axis);
  if (corners) ratio = (size - 1) / (count - 1);
  if (count == 1) ratio = 0;
  Reals points;
  for (int64_t index = 0; index < count; ++index)
    points.push_back(corners ? ratio * index : ratio * (index + 0.5) - 0.5);
  return points;
}

// The 2 or 4 indices around each point. Past either end, the last one repeats.
inline Extents TapIndices(const Reals& points, int64_t size, bool cubic) {
  Require(size > 0 || points.empty(), "an axis is empty");
  Extents indices;
  for (double point : points) {
    Require(std::isfinite(point), "a point is not finite");
    for (int step = -cubic; step <= 1 + cubic; ++step)
      indices.push_back(std::clamp(std::floor(point) + step, 0.0, size - 1.0));
  }
  return indices;
}

// Keys' cubic kernel, with Paddle's a = -0.75.
inline double CubicWeight(double distance) {
  constexpr double a = -0.75;
  if (distance <= 1)
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

inline Reals TapWeights(const Reals& points, bool cubic) {
  Reals weights;
  for (double point : points) {
    for (int step = -cubic; step <= 1 + cubic; ++step) {
      const double distance = std::fabs(point - std::floor(point) - step);
      weights.push_back(cubic ? CubicWeight(distance) : 1 - distance);
    }
  }
  return weights;
}

}  // namespace phi::mpsgen
