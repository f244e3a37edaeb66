// Max and mean pooling of a large image, with register blocking.

enum { kMax, kMeanOfImage, kMeanWithPadding, kPooling = CONFIG4 };

struct Attributes {
  int rows, columns;
  WindowDim y, x;
  int pooling, height, width;
};

static int divisor(WindowDim dim, int index, int length) {
  const Span span = span_at(dim, index, length);
  return kPooling == kMeanWithPadding ? span.padded : span.end - span.start;
}

static void strip(device const INPUT0* image, device RESULT0* out, constant Attributes& a,
                  int plane, int row, int column) {
  const float outside = kPooling == kMax ? kLowestFloat : 0.0f;
  const Cells cells =
      cells_from(image + plane * a.height * a.width, row * kDown - a.y.pad_before,
                 column * a.x.stride - a.x.pad_before, a.height, a.width, outside);
#pragma unroll
  for (int k = 0; k < kStrip; ++k) {
    if (row + k >= a.rows) continue;
    float result = outside;
    float lost = 0;
#pragma unroll
    for (int tap = 0; tap < kHigh * kWide; ++tap) {
      const float value = cells.at[k * kDown + tap / kWide][tap % kWide];
      if (kPooling != kMax) result = extend_sum(result, value, lost);
      if (kPooling == kMax && (value > result || isnan(value))) result = value;
    }
    if (kPooling != kMax) {
      result /= float(divisor(a.y, row + k, a.height) * divisor(a.x, column, a.width));
    }
    out[k * a.columns] = RESULT0(result);
  }
}
