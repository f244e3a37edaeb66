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

// The offset in x that an element's index selects. A bad index sets the error flag.
template <typename Integer>
static int selected_offset(device const Integer* indices, device int* error_flag,
                           constant IndexParams& p, int element) {
  const LoopOffsets at = offsets_in(p.loop, uint(element));
  int offset = p.offset + at.x;
  for (int d = 0; d < p.depth; ++d) {
    const Integer index = indices[at.index + d];
    const int bound = p.bounds[d];
    if (index < (p.wraps ? -bound : 0) || index >= bound) {
      error_flag[0] = 1;
      return p.fallback;
    }
    offset += (index < 0 ? int(index) + bound : int(index)) * p.steps[d];
  }
  return offset;
}
