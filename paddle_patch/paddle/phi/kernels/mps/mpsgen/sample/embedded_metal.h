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

inline constexpr char kSampleTermsSource[] = R"METAL(
// For the gradient by x: what each element of dout adds to each corner. The terms are
// [batch, channels, points, corners], and their offsets are the same for all channels.

static void compute_element(device const INPUT0* dout, device const INPUT1* points,
                            device float* terms, device int* offsets, constant SampleParams& p,
                            int element) {
  const int corner = element % kCorners;
  const int plane = element / kCorners / p.points;
  const int point = plane / p.channels * p.points + element / kCorners % p.points;
  const Cell cell = cell_of(points + point * kRank, p);
  terms[element] = float(dout[element / kCorners]) * corner_weight(cell, corner);
  if (plane % p.channels == 0) offsets[point * kCorners + corner] = corner_offset(cell, p, corner);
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
