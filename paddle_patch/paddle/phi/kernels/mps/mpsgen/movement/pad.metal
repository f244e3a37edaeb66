// Writes each element once: that of x, or the value to pad with.

typedef PadParams Attributes;

static int out_rows(constant PadParams& p) { return p.axes[p.rank - 2].padded_size; }
static int out_columns(constant PadParams& p) { return p.axes[p.rank - 1].padded_size; }

// An offset in x, moved to that position of the output along one axis. In the padding it is -1.
static int moved(int offset, int position, constant PadAxis& axis) {
  const int index = position - axis.before;
  return offset >= 0 && index >= 0 && index < axis.size ? offset + index * axis.stride : -1;
}

template <int kBlockRows>
static void compute_block(device const INPUT0* x, device const INPUT1* value,
                          thread RESULT0* results, constant PadParams& p, int plane, int row,
                          int column) {
  int start = moved(0, column, p.axes[p.rank - 1]);
  for (int d = p.rank - 3; d >= 0; --d) {
    const int outer = d > 0 ? plane / p.axes[d].padded_size : 0;
    start = moved(start, plane - outer * p.axes[d].padded_size, p.axes[d]);
    plane = outer;
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    const int offset = moved(start, row + k, p.axes[p.rank - 2]);
    results[k] = *(offset < 0 ? value : x + offset);
  }
}
