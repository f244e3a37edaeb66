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
