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

// Which elements of a tensor an index selects. Gathers and scatters share this.

#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/host/family.h"
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"

namespace phi::mpsgen {

// What an index outside its axis causes. The errors are named as in Python.
enum class BadIndex { kIndexError, kValueError, kIgnored };

// The selection is a strided view of a dense tensor x. An index moves each of
// its elements further: by `steps[d]` for each unit of coordinate d.
struct Indexing {
  Extents x_shape;
  Extents shape, strides;
  int64_t offset = 0;
  // The index without its coordinates. It broadcasts to `shape`.
  Extents index_shape;
  // For each coordinate.
  Extents bounds, steps;
  bool wraps = true;
  BadIndex bad_index = BadIndex::kIndexError;
};

inline BadIndex RaisesValueError(bool does) {
  return does ? BadIndex::kValueError : BadIndex::kIndexError;
}

// The last axis of the index holds coordinates, for the axes of x from axis on.
inline Indexing ByCoordinates(const Extents& x,
                              const Extents& index,
                              int64_t axis,
                              bool wraps,
                              bool value_error) {
  const int64_t first = CheckedIndex(axis, Length(x), "axis");
  const int64_t end = first + Item(index, -1);
  Require(
      end <= Length(x),
      "shape " + Listed(x) + " has fewer axes than the index has coordinates");
  const Extents strides = FullStrides(x);
  const Extents listed = Between(index, 0, -1);
  const auto around = [&](const Extents& all, const Extents& middle) {
    return Joined(Joined(Between(all, 0, first), middle), From(all, end));
  };
  return {x,
          around(x, listed),
          around(strides, Extents(listed.size(), 0)),
          /*offset=*/0,
          around(Extents(x.size(), 1), listed),
          Between(x, first, end),
          Between(strides, first, end),
          wraps,
          RaisesValueError(value_error)};
}

// Each element of the index replaces its own coordinate along the axis.
inline Indexing AlongAxis(const Extents& x,
                          const Extents& index,
                          int64_t axis,
                          bool wraps,
                          bool value_error) {
  const Extents is_axis = AxisMask(x.size(), {axis});
  Indexing at = {x, index, FullStrides(x), 0, index, {1}, {0}, wraps};
  at.bad_index = RaisesValueError(value_error);
  const std::string refusal =
      "an index of shape " + Listed(index) + " does not fit " + Listed(x);
  Require(index.size() == x.size(), refusal);
  for (size_t d = 0; d < x.size(); ++d) {
    Require(is_axis[d] || index[d] <= x[d], refusal);
    if (!is_axis[d]) continue;
    at.bounds = {x[d]};
    at.steps = {std::exchange(at.strides[d], 0)};
  }
  return at;
}

// For an index that cannot be bad, such as a sort's. No error is awaited.
inline Indexing Unchecked(Indexing at) {
  at.bad_index = BadIndex::kIgnored;
  return at;
}

// Whether the view lies within x, and no two of its axes run over each other.
inline bool IsViewOfX(const Indexing& at) {
  const Extents sizes = Joined(at.shape, at.bounds);
  const Extents strides = Joined(at.strides, at.steps);
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] <= 0) return !HasNegative(sizes) && Product(at.shape) == 0;
    if (sizes[d] > 1 && strides[d] != 0)
      axes.emplace_back(strides[d], sizes[d]);
  }
  std::sort(axes.begin(), axes.end());
  int64_t span = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < span) return false;
    span += (size - 1) * stride;
  }
  return at.offset >= 0 && at.offset + span <= Product(at.x_shape);
}

// As Paddle describes x[i, j] to its kernels. `index_dims` holds the bounds, a
// -1, and the index's shape. The steps and the offset are in bytes.
inline Indexing StridedIndexing(const Extents& x,
                                int64_t element_bits,
                                const Extents& shape,
                                const Extents& strides,
                                const Extents& index_dims,
                                const Extents& byte_steps,
                                int64_t byte_offset) {
  const std::string refusal = "the strides describe no view of " + Listed(x);
  const auto in_elements = [&](int64_t bytes) {
    Require(Remainder(8 * bytes, element_bits) == 0, refusal);
    return 8 * bytes / element_bits;
  };
  const auto mark = std::find(index_dims.begin(), index_dims.end(), -1);
  Require(mark != index_dims.end() && shape.size() == strides.size(), refusal);
  Indexing at = {x, shape, strides, in_elements(byte_offset)};
  at.bounds.assign(index_dims.begin(), mark);
  at.index_shape.assign(mark + 1, std::find(mark + 1, index_dims.end(), -1));
  for (int64_t d = 0; d < Length(at.bounds); ++d)
    at.steps.push_back(in_elements(Item(byte_steps, d)));
  Require(BroadcastShapes({shape, at.index_shape}) == shape && IsViewOfX(at),
          refusal);
  // Paddle's CPU kernel lays its result out in the order of the strides.
  Extents moving = strides;
  moving.erase(std::remove(moving.begin(), moving.end(), 0), moving.end());
  Require(std::is_sorted(moving.rbegin(), moving.rend()),
          "the view's axes are not in the order of x's");
  return at;
}

inline void CheckIndexType(const View& index) {
  Require(index.dtype() == DataType::INT32 || index.dtype() == DataType::INT64,
          "an index must be int32 or int64");
}

inline void CheckFits(const Indexing& at, const View& x, const View& index) {
  CheckIndexType(index);
  Require(
      x.shape == at.x_shape &&
          Product(index.shape) == Product(at.index_shape) * Length(at.bounds),
      "shape " + Listed(x.shape) + " and an index of shape " +
          Listed(index.shape) + " do not fit the indexing");
  Require(Product(at.shape) == 0 || Product(x.shape) > 0,
          "an index is outside an empty axis");
}

// One index for each coordinate, broadcast and joined along a new last axis.
inline Extents CoordinatesShape(const Views& indices) {
  Require(!indices.empty(), "there is no index");
  std::vector<Extents> shapes;
  for (const View& index : indices) shapes.push_back(index.shape);
  return Joined(BroadcastShapes(shapes), {Length(indices)});
}

}  // namespace phi::mpsgen
