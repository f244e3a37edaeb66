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

// Paddle's ways to cut, join, repeat and pad tensors, and the shapes they give.

#pragma once

#include <algorithm>
#include <limits>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/movement/concat.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/meshgrid.h"
#include "paddle/phi/kernels/mps/mpsgen/movement/pad.h"
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"

namespace phi::mpsgen {

inline Extents WithRank(const Extents& values, size_t rank) {
  return Joined(Extents(std::max(rank, values.size()) - values.size(), 1),
                values);
}

// A 0 among the sizes copies that of the shape, unless the tensor is empty.
inline Extents WithCopiedSizes(const Extents& shape, Extents sizes) {
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 0 && Product(shape) != 0) sizes[d] = Item(shape, d);
  }
  return sizes;
}

// Those of the axes that have size 1. No axes means any.
inline Extents UnitAxes(const Extents& shape, const Extents& axes) {
  Extents is_named(std::max<size_t>(shape.size(), 1), axes.empty());
  for (int64_t axis : axes)
    is_named[CheckedIndex(axis, Length(is_named), "axis")] = 1;
  Extents found;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (is_named[d] && shape[d] == 1) found.push_back(d);
  }
  return found;
}

// Each axis counts in the shape that those before it have made.
inline Extents WithOnesInTurn(Extents shape, const Extents& axes) {
  for (int64_t axis : axes) shape = WithOnes(shape, {axis});
  return shape;
}

// A -1 among the sizes keeps that of the shape.
inline Extents ExpandedShape(const Extents& shape, Extents sizes) {
  const std::string refusal =
      "shape " + Listed(shape) + " cannot expand to " + Listed(sizes);
  Require(sizes.size() >= shape.size(), refusal);
  const size_t lead = sizes.size() - shape.size();
  for (size_t d = 0; d < shape.size(); ++d) {
    if (sizes[lead + d] == -1) sizes[lead + d] = shape[d];
  }
  Require(BroadcastShapes({shape, sizes}) == sizes, refusal);
  return sizes;
}

// As x[start:stop:step] in Python, along each of the axes.
inline View StridedSlice(View x,
                         const Extents& axes,
                         const Extents& starts,
                         const Extents& stops,
                         Extents steps) {
  if (steps.empty()) steps.assign(axes.size(), 1);
  Require(starts.size() == axes.size() && stops.size() == axes.size() &&
              steps.size() == axes.size(),
          "each axis needs one start, end and step");
  AxisMask(x.shape.size(), axes);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t d = CheckedIndex(axes[i], Length(x.shape), "axis");
    const int64_t size = x.shape[d];
    const int64_t step = steps[i];
    Require(step != 0, "a step is 0");
    const int64_t least = step < 0 ? -1 : 0;
    const auto bound = [&](int64_t index) {
      return std::clamp(index < 0 ? index + size : index, least, size + least);
    };
    const int64_t start = bound(starts[i]);
    x.shape[d] =
        std::max<int64_t>(-FloorDivide(start - bound(stops[i]), step), 0);
    if (x.shape[d] > 0) x.offset += start * x.strides[d];
    if (x.shape[d] > 1) x.strides[d] *= step;
  }
  return x;
}

inline Extents StridedShape(const Extents& shape,
                            const Extents& axes,
                            const Extents& starts,
                            const Extents& stops,
                            const Extents& steps) {
  return StridedSlice(ShapeOnly(shape), axes, starts, stops, steps).shape;
}

// A static graph turns x[i] into the slice from i to i + 1, and flags it with
// -1 if i is a tensor. For i == -1 that end of 0 stands for the end of the
// axis.
inline Extents SliceEnds(const Extents& axes,
                         const Extents& starts,
                         Extents ends,
                         const Extents& infer_flags,
                         const Extents& dropped) {
  // Paddle's Python never passes these, and its CPU kernels misread them.
  for (int64_t axis : Joined(axes, dropped)) {
    Require(axis >= 0, "an axis is negative");
    Require(std::count(dropped.begin(), dropped.end(), axis) < 2,
            "an axis is dropped twice");
  }
  const size_t count =
      std::min({axes.size(), starts.size(), ends.size(), infer_flags.size()});
  for (size_t i = 0; i < count; ++i) {
    const bool is_dropped = std::count(dropped.begin(), dropped.end(), axes[i]);
    if (is_dropped && infer_flags[i] == -1 && starts[i] == -1 && ends[i] == 0)
      ends[i] = std::numeric_limits<int64_t>::max();
  }
  return ends;
}

// The adjoint of StridedSlice. MPSGraph's own aborts on a stride above 1.
inline View Unslice(LaunchPlan* plan,
                    const View& part,
                    const Extents& shape,
                    const Extents& axes,
                    const Extents& starts,
                    const Extents& stops,
                    const Extents& strides) {
  const View whole = Temporary(shape, part.dtype());
  const View target = StridedSlice(whole, axes, starts, stops, strides);
  Require(target.shape == part.shape,
          "shape " + Listed(part.shape) + " is not that of the slice");
  plan->Copy(ShapeOnly(shape), whole);
  plan->Copy(part, target);
  return whole;
}

// The shape in which x[index] = value sees the value. The slice has that shape,
// and the index drops some of its axes. Leading sizes of 1 do not count.
inline Extents AssignedShape(const Extents& slice,
                             Extents value,
                             const Extents& dropped,
                             const Extents& added) {
  const std::string refusal =
      "a value of shape " + Listed(value) + " does not fit " + Listed(slice);
  const Extents is_dropped = AxisMask(slice.size(), dropped);
  const auto take_last = [&] {
    if (value.empty()) return int64_t{1};
    const int64_t size = value.back();
    value.pop_back();
    return size;
  };
  Extents shape(slice.size(), 1);
  const int64_t rank = Length(slice);
  for (int64_t d = rank; d >= 0; --d) {
    if (d < rank && !is_dropped[d]) shape[d] = take_last();
    Require(d == rank || !is_dropped[d] || slice[d] == 1, refusal);
    // An added axis stands before the axis that it names.
    for (int64_t axis : added) {
      if (std::clamp<int64_t>(axis, 0, rank) == d)
        Require(take_last() == 1, refusal);
    }
  }
  Require(Product(value) == 1, refusal);
  return shape;
}

// A copy of x, with the values where StridedSlice would cut.
inline View SetSlice(LaunchPlan* plan,
                     const View& x,
                     View values,
                     const Extents& axes,
                     const Extents& starts,
                     const Extents& stops,
                     const Extents& strides) {
  // Only a computed value may be wider than x.
  const bool is_computed = values.memory->count >= 0;
  const View whole =
      Temporary(x.shape, is_computed ? CommonType({x, values}) : x.dtype());
  const View target = StridedSlice(whole, axes, starts, stops, strides);
  values = BroadcastTo(values, target.shape);
  if (Product(target.shape) == 0) return x;
  if (target.shape != x.shape) plan->Copy(x, whole);
  plan->Copy(values, target);
  return whole;
}

// Copies each block of x to where it ends up: two blocks for each axis.
inline View Roll(LaunchPlan* plan,
                 const View& x,
                 const Extents& shifts,
                 const Extents& axes) {
  Require(shifts.size() == axes.size(), "each axis needs one shift");
  Extents total(x.shape.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t d = CheckedIndex(axes[i], Length(x.shape), "axis");
    const int64_t size = std::max<int64_t>(x.shape[d], 1);
    total[d] = (total[d] + Remainder(shifts[i], size)) % size;
  }
  const View rolled = Temporary(x.shape, x.dtype());
  Views sources = {x};
  Views targets = {rolled};
  for (size_t d = 0; d < total.size(); ++d) {
    const int64_t shift = total[d];
    const int64_t size = x.shape[d];
    for (size_t i = shift == 0 ? 0 : sources.size(); i-- > 0;) {
      sources.push_back(Slice(sources[i], d, size - shift, size));
      targets.push_back(Slice(targets[i], d, 0, shift));
      sources[i] = Slice(sources[i], d, 0, size - shift);
      targets[i] = Slice(targets[i], d, shift, size);
    }
  }
  for (size_t i = 0; i < sources.size(); ++i)
    plan->Copy(sources[i], targets[i]);
  return rolled;
}

inline View Flip(View x, const Extents& axes) {
  const Extents mask = AxisMask(x.shape.size(), axes);
  for (size_t d = 0; d < mask.size(); ++d) {
    if (!mask[d] || x.shape[d] < 2) continue;
    x.offset += (x.shape[d] - 1) * x.strides[d];
    x.strides[d] = -x.strides[d];
  }
  return x;
}

inline Views Unsqueezed(Views parts, int64_t axis) {
  for (View& part : parts) part = Unsqueeze(part, {axis});
  return parts;
}

inline Views Unstack(const View& x, int64_t axis) {
  Views parts;
  for (int64_t index = 0; index < Item(x.shape, axis); ++index)
    parts.push_back(Drop(Slice(x, axis, index, index + 1), {axis}, false));
  return parts;
}

inline Extents EqualParts(int64_t size, int64_t count) {
  Require(count > 0 && size % count == 0,
          "a size of " + std::to_string(size) + " has no " +
              std::to_string(count) + " equal parts");
  return Extents(count, size / count);
}

// One size may be -1, and takes what is left.
inline Views Split(const View& x, Extents sizes, int64_t axis) {
  const int64_t whole = x.shape[CheckedIndex(axis, Length(x.shape), "axis")];
  const int64_t left =
      whole - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  const auto open = std::find(sizes.begin(), sizes.end(), -1);
  Require(open != sizes.end() || left == 0,
          "the parts " + Listed(sizes) + " do not add up to " +
              std::to_string(whole));
  if (open != sizes.end()) *open += left;
  return Slices(x, sizes, axis);
}

inline Extents TiledShape(const Extents& shape, const Extents& counts) {
  Extents tiled = WithRank(shape, counts.size());
  const Extents each = WithRank(counts, shape.size());
  for (size_t d = 0; d < tiled.size(); ++d) {
    Require(each[d] >= 0, "a count in " + Listed(counts) + " is negative");
    tiled[d] *= each[d];
  }
  return tiled;
}

// The tiled shape, with each axis as two: the count, and then the size. For one
// tile, each count is 1.
inline Extents TilesShape(const Extents& shape,
                          const Extents& counts,
                          bool is_one_tile) {
  const Extents sizes = WithRank(shape, counts.size());
  const Extents each = WithRank(counts, shape.size());
  Extents split;
  for (size_t d = 0; d < sizes.size(); ++d)
    split = Joined(split, {is_one_tile ? 1 : each[d], sizes[d]});
  return split;
}

// Inserts an axis with stride 0 before each axis.
inline View Tile(LaunchPlan* plan, const View& x, const Extents& counts) {
  const Extents shape = TiledShape(x.shape, counts);
  View repeated = x;
  repeated.shape = TilesShape(x.shape, counts, false);
  repeated.strides = {};
  for (int64_t stride : WithRank(x.strides, shape.size()))
    repeated.strides = Joined(repeated.strides, {0, stride});
  return Reshape(plan, repeated, shape);
}

}  // namespace phi::mpsgen
