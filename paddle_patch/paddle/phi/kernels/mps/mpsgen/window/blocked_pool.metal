// Pooling with a sliding window, with register blocking.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int out_rows(constant PoolParams& p) { return p.y.out_size; }
static int out_columns(constant PoolParams& p) { return p.x.out_size; }

template <int kBlockRows>
static void compute_block(device const INPUT0* image, thread RESULT0* results,
                          constant PoolParams& p, int plane, int row, int column) {
  const bool is_max = kPooling == Pooling::kMax;
  const bool is_index = kPooling == Pooling::kIndexOfMax;
  const float outside = is_max || is_index ? -INFINITY : 0.0f;
  const int top = row * kRowStride - p.y.pad_before;
  const int left = column * kColumnStride - p.x.pad_before;
  const auto patch = patch_at(image, plane, top, left, p.height, p.width);
  float pooled[kBlockRows];
  float lost[kBlockRows] = {};
  int argmax[kBlockRows];
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    pooled[k] = is_max ? kLowestFloat : outside;
    argmax[k] = -1;
  }
#pragma unroll kUnrolledColumns
  for (int j = 0; j < kWindowWidth; ++j) {
    const auto pixels = load_column<rows_under(kBlockRows)>(patch, j, outside);
#pragma unroll
    for (int k = 0; k < kBlockRows; ++k) {
      // For the index: the first largest value in this column of the window.
      float largest = -INFINITY;
      int largest_row = 0;
#pragma unroll
      for (int i = k * kRowStride; i < k * kRowStride + kWindowHeight; ++i) {
        const float value = pixels.at[i];
        if (!is_max && !is_index) pooled[k] = extend_sum(pooled[k], value, lost[k]);
        if (is_max && (value > pooled[k] || isnan(value))) pooled[k] = value;
        if (is_index && value > largest) {
          largest = value;
          largest_row = i;
        }
      }
      const int index = (top + largest_row) * p.width + left + j;
      const bool wins_tie = largest == pooled[k] && largest > -INFINITY && index < argmax[k];
      if (is_index && (largest > pooled[k] || wins_tie)) {
        pooled[k] = largest;
        argmax[k] = index;
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (!is_max && !is_index) {
      pooled[k] /= float(divisor(sliding_span(p.y, row + k, p.height), kPooling) *
                         divisor(sliding_span(p.x, column, p.width), kPooling));
    }
    results[k] = is_index ? RESULT0(argmax[k]) : RESULT0(pooled[k]);
  }
}
