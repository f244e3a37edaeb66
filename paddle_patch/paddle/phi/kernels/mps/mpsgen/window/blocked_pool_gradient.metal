// The gradient of pooling with a sliding window, with register blocking. Each pixel adds the
// contributions of the windows that cover it, in a fixed order and without atomics.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int out_rows(constant PoolParams& p) { return p.height; }
static int out_columns(constant PoolParams& p) { return p.width; }

template <int kBlockRows>
static void compute_block(device const INPUT0* dout, device const INPUT1* argmax,
                          thread RESULT0* results, constant PoolParams& p, int plane, int row,
                          int column) {
  const auto patch = covering_windows(dout, p, plane, row, column, p.y.out_size, p.x.out_size);
  float totals[kBlockRows] = {};
#pragma unroll kUnrolledColumns
  for (int nth = 0; nth < kWindowsAcross; ++nth) {
    if (tap_on_column(p.x, column, nth) >= kWindowWidth) break;
    auto shares = load_column<windows_over(kBlockRows)>(patch, -nth, 0.0f);
    int winners[windows_over(kBlockRows)];
#pragma unroll
    for (int window = 0; window < windows_over(kBlockRows); ++window) {
      const int y = patch.top + window;
      const int x = patch.left - nth;
      if (kPooling == Pooling::kMax) {
        const int index = (plane * patch.height + y) * patch.width + x;
        winners[window] = shares.is_inside[window] ? int(argmax[index]) : -1;
      } else {
        const int count = divisor(sliding_span(p.y, y, p.height), kPooling) *
                          divisor(sliding_span(p.x, x, p.width), kPooling);
        shares.at[window] /= float(shares.is_inside[window] ? count : 1);
      }
    }
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kWindowHeight; ++i) {
        const int window = window_with_tap(k, i);
        if (window < 0) continue;
        if (kPooling != Pooling::kMax || winners[window] == (row + k) * p.width + column) {
          sum += shares.at[window];
        }
      }
      totals[k] += sum;
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) results[k] = RESULT0(totals[k]);
}
