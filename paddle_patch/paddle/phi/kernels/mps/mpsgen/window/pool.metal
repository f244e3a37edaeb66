// Any pooling, with one thread for each output element.

enum { kMax, kMeanOfImage, kMeanWithPadding, kPlaceOfMax };

struct Attributes {
  WindowDim y, x;
  int pooling, height, width;
};

static WIDE_RESULT0 element(device const INPUT0* image, constant Attributes& a, int at) {
  const Span columns = span_at(a.x, at % a.x.out_size, a.width);
  const Span rows = span_at(a.y, at / a.x.out_size % a.y.out_size, a.height);
  image += at / a.x.out_size / a.y.out_size * a.height * a.width;
  float largest = -INFINITY;
  float total = 0;
  float lost = 0;
  bool has_nan = false;
  int index = -1;
  for (int row = rows.start; row < rows.end; ++row) {
    for (int column = columns.start; column < columns.end; ++column) {
      const float value = image[row * a.width + column];
      total = extend_sum(total, value, lost);
      has_nan = has_nan || isnan(value);
      if (value > largest) {
        largest = value;
        index = row * a.width + column;
      }
    }
  }
  if (a.pooling == kPlaceOfMax) return WIDE_RESULT0(index);
  if (a.pooling == kMax) {
    return WIDE_RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
  }
  const int count = a.pooling == kMeanWithPadding
                        ? rows.padded * columns.padded
                        : (rows.end - rows.start) * (columns.end - columns.start);
  return WIDE_RESULT0(total / float(count));
}
