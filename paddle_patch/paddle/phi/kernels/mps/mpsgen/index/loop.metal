// An element's offset in each operand of a Loop.
struct LoopOffsets {
  int x, index, value;
};

static LoopOffsets offsets_in(constant Loop& loop, uint element) {
  LoopOffsets at = {0, 0, 0};
  for (int d = loop.rank - 1; d >= 0; --d) {
    const uint outer = d > 0 ? element / uint(loop.axes[d].size) : 0;
    const int position = int(element - outer * uint(loop.axes[d].size));
    at.x += position * loop.axes[d].x_stride;
    at.index += position * loop.axes[d].index_stride;
    at.value += position * loop.axes[d].value_stride;
    element = outer;
  }
  return at;
}

// An offset in x, after one coordinate of an index has moved it. A bad index makes it -1 for good.
template <typename Integer>
static int moved(int offset, Integer index, constant IndexParams& p, int coordinate) {
  const int bound = p.bounds[coordinate];
  const bool is_bad = offset < 0 || index < (p.wraps ? -bound : 0) || index >= bound;
  return is_bad ? -1 : offset + (index < 0 ? int(index) + bound : int(index)) * p.steps[coordinate];
}

// The offset in x that an element's index selects. A bad index sets the error flag.
template <typename Integer>
static int selected_offset(device const Integer* indices, device int* error_flag,
                           constant IndexParams& p, LoopOffsets at) {
  int offset = p.offset + at.x;
  for (int d = 0; d < p.depth; ++d) offset = moved(offset, indices[at.index + d], p, d);
  if (offset >= 0) return offset;
  error_flag[0] = 1;
  return p.fallback;
}
