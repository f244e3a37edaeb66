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
