// Any pooling, with one thread for each output element.

typedef PoolParams Attributes;

static void compute_element(device const INPUT0* image, device RESULT0* out,
                            constant PoolParams& p, int index) {
  const Span columns = span_at(p.x, index % p.x.out_size, p.width);
  const Span rows = span_at(p.y, index / p.x.out_size % p.y.out_size, p.height);
  image += index / p.x.out_size / p.y.out_size * p.height * p.width;
  float largest = -INFINITY;
  float total = 0;
  float lost = 0;
  bool has_nan = false;
  int argmax = -1;
  for (int row = rows.start; row < rows.end; ++row) {
    for (int column = columns.start; column < columns.end; ++column) {
      const float value = image[row * p.width + column];
      total = extend_sum(total, value, lost);
      has_nan = has_nan || isnan(value);
      if (value > largest) {
        largest = value;
        argmax = row * p.width + column;
      }
    }
  }
  if (p.pooling == Pooling::kIndexOfMax) {
    out[index] = RESULT0(argmax);
    return;
  }
  if (p.pooling == Pooling::kMax) {
    out[index] = RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
    return;
  }
  const int count = p.pooling == Pooling::kMeanWithPadding
                        ? rows.padded * columns.padded
                        : (rows.end - rows.start) * (columns.end - columns.start);
  out[index] = RESULT0(total / float(count));
}
