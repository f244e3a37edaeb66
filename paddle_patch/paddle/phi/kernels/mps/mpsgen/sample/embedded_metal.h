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

inline constexpr char kCellSource[] = R"METAL(
// The elements around a point: the corners of the cell that it lies in, or just the nearest.
// Bit d of a corner's number says whether it is the upper one along coordinate d.

typedef SampleParams Attributes;

enum { kCorners = kIsNearest ? 1 : 1 << kRank };

// Along each axis there is one more cell than elements, since the first starts outside x.
enum { kMargin = kIsNearest ? 0 : 1 };

struct Cell {
  float low[kRank];
  float fraction[kRank];
};

template <typename T>
static Cell cell_of(device const T* point, constant SampleParams& p) {
  Cell cell;
#pragma unroll
  for (int d = 0; d < kRank; ++d) {
    const float index = (float(point[d]) + 1) * p.scales[d] + p.shift;
    cell.low[d] = kIsNearest ? rint(index) : floor(index);
    cell.fraction[d] = index - cell.low[d];
  }
  return cell;
}

// The corner's offset in a plane of x, or -1 if it lies outside.
static int corner_offset(Cell cell, constant SampleParams& p, int corner) {
  int offset = 0;
#pragma unroll
  for (int d = kRank - 1; d >= 0; --d) {
    const float index = cell.low[d] + float(corner >> d & 1);
    if (!(index >= 0 && index < float(p.sizes[d]))) return -1;
    offset = offset * p.sizes[d] + int(index);
  }
  return offset;
}

// The corner's weight; or its derivative by the index along one coordinate.
static float corner_weight(Cell cell, int corner, int derived_by = -1) {
  float weight = 1;
#pragma unroll
  for (int d = 0; d < kRank && !kIsNearest; ++d) {
    const bool is_upper = (corner >> d & 1) != 0;
    if (d == derived_by) {
      weight *= is_upper ? 1.0f : -1.0f;
    } else {
      weight *= is_upper ? cell.fraction[d] : 1 - cell.fraction[d];
    }
  }
  return weight;
}

struct Corners {
  int offsets[kCorners];
  float weights[kCorners];
};

static Corners corners_of(Cell cell, constant SampleParams& p, int derived_by = -1) {
  Corners corners;
#pragma unroll
  for (int corner = 0; corner < kCorners; ++corner) {
    corners.offsets[corner] = corner_offset(cell, p, corner);
    corners.weights[corner] = corner_weight(cell, corner, derived_by);
  }
  return corners;
}

template <typename T>
static float weighted_sum(device const T* plane, Corners corners) {
  float total = 0;
#pragma unroll
  for (int corner = 0; corner < kCorners; ++corner) {
    const int offset = corners.offsets[corner];
    total = fma(offset < 0 ? 0.0f : float(plane[offset]), corners.weights[corner], total);
  }
  return total;
}
)METAL";

inline constexpr char kNumberCellsSource[] = R"METAL(
// For each point, the number of its cell in row-major order, or -1 if no corner lies in x.

static void compute_element(device const INPUT0* points, device int* numbers,
                            constant SampleParams& p, int point) {
  const Cell cell = cell_of(points + point * kRank, p);
  int number = 0;
#pragma unroll
  for (int d = kRank - 1; d >= 0; --d) {
    const bool is_inside = cell.low[d] >= float(-kMargin) && cell.low[d] < float(p.sizes[d]);
    number = number >= 0 && is_inside ? number * (p.sizes[d] + kMargin) + int(cell.low[d]) + kMargin
                                      : -1;
  }
  numbers[point] = number;
}
)METAL";

inline constexpr char kSampleSource[] = R"METAL(
// Each thread samples a few channels at one point.

static int out_rows(constant SampleParams& p) { return p.channels; }
static int out_columns(constant SampleParams& p) { return p.points; }

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* points,
                          thread RESULT0* results, constant SampleParams& p, int image,
                          int channel, int point) {
  const Corners corners = corners_of(cell_of(points + (image * p.points + point) * kRank, p), p);
  x += (image * p.channels + channel) * p.plane;
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (channel + k < p.channels) results[k] = RESULT0(weighted_sum(x + k * p.plane, corners));
  }
}
)METAL";

inline constexpr char kSampleSlopesSource[] = R"METAL(
// The gradient by the points. Each coordinate's is a sum over the channels.

static void reduce(device const INPUT0* x, device const INPUT1* points, device const INPUT2* dout,
                   device RESULT0* out, constant SampleParams& p, int task, Share share) {
  const int point = task / kRank;
  const int d = task % kRank;
  const int first_plane = point / p.points * p.channels;
  const Corners corners = corners_of(cell_of(points + point * kRank, p), p, d);
  float total = 0;
  float lost = 0;
  for (int channel = share.member; channel < p.channels; channel += share.members) {
    const int plane = first_plane + channel;
    const float slope = weighted_sum(x + plane * p.plane, corners);
    total = extend_sum(total, slope * float(dout[plane * p.points + point % p.points]), lost);
  }
  total = across<Adding>(share.group, total);
  if (share.writes) out[task * share.splits + share.split] = RESULT0(total * p.scales[d]);
}
)METAL";

inline constexpr char kSampleTransposedSource[] = R"METAL(
// The gradient by x. Each thread takes a few channels of one element, and sums over the points in
// the cells around it. Each image's points are sorted by cell, so the order is always the same.

static int out_rows(constant SampleParams& p) { return p.channels; }
static int out_columns(constant SampleParams& p) { return p.plane; }

// The number of the cell that has the element as that corner.
static int cell_number(int element, int corner, constant SampleParams& p) {
  int number = 0;
  int stride = 1;
#pragma unroll
  for (int d = 0; d < kRank; ++d) {
    number += (element % p.sizes[d] + kMargin - (corner >> d & 1)) * stride;
    element /= p.sizes[d];
    stride *= p.sizes[d] + kMargin;
  }
  return number;
}

template <int kBlockRows>
static void compute_block(device const INPUT0* dout, device const INPUT1* points,
                          device const int* sorted_cells, device const int* order,
                          thread RESULT0* results, constant SampleParams& p, int image, int channel,
                          int element) {
  dout += (image * p.channels + channel) * p.points;
  points += image * p.points * kRank;
  sorted_cells += image * p.points;
  order += image * p.points;
  float totals[kBlockRows] = {};
  float lost[kBlockRows] = {};
  // Neighbours along the last axis have consecutive numbers, so one search serves two corners.
  for (int corner = 0; corner < kCorners; corner += 2) {
    const int last = cell_number(element, corner, p);
    int i = count_before(sorted_cells, p.points, 1, last - kMargin, false);
    for (; i < p.points && sorted_cells[i] <= last; ++i) {
      const int point = order[i];
      const Cell cell = cell_of(points + point * kRank, p);
      const float weight = corner_weight(cell, corner + last - sorted_cells[i]);
#pragma unroll
      for (int k = 0; k < kBlockRows; ++k) {
        if (channel + k >= p.channels) break;
        totals[k] = extend_sum(totals[k], float(dout[k * p.points + point]) * weight, lost[k]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
)METAL";

inline constexpr char kSampleParamsSource[] = R"METAL(
// x is [batch, channels, plane], and the points are [batch, points, rank].
struct SampleParams {
  int channels, plane, points;
  // For each coordinate, the size of its axis. The first is the last axis.
  int sizes[3];
  // A coordinate g stands for the index (g + 1) * scale + shift.
  float scales[3];
  float shift;
};
)METAL";

}  // namespace phi::mpsgen
