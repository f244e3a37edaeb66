// Max and mean pooling of a large image, with register blocking.

typedef PoolParams Attributes;

// p.pooling, known at compile time.
constant Pooling kPooling = Pooling(kPoolingNumber);

static int divisor(WindowDim dim, int index, int length) {
  const Span span = span_at(dim, index, length);
  return kPooling == Pooling::kMeanWithPadding ? span.padded : span.end - span.start;
}

static void compute_block(device const INPUT0* image, device RESULT0* out,
                          constant PoolParams& p, int plane, int row, int column) {
  const float outside = kPooling == Pooling::kMax ? kLowestFloat : 0.0f;
  const Patch pixels =
      load_patch(image + plane * p.height * p.width, row * kRowStride - p.y.pad_before,
                 column * p.x.stride - p.x.pad_before, p.height, p.width, outside);
#pragma unroll
  for (int k = 0; k < kBlockRows; ++k) {
    if (row + k >= p.y.out_size) continue;
    float result = outside;
    float lost = 0;
#pragma unroll
    for (int tap = 0; tap < kWindowHeight * kWindowWidth; ++tap) {
      const float value = pixels.at[k * kRowStride + tap / kWindowWidth][tap % kWindowWidth];
      if (kPooling != Pooling::kMax) result = extend_sum(result, value, lost);
      if (kPooling == Pooling::kMax && (value > result || isnan(value))) result = value;
    }
    if (kPooling != Pooling::kMax) {
      result /= float(divisor(p.y, row + k, p.height) * divisor(p.x, column, p.width));
    }
    out[k * p.x.out_size] = RESULT0(result);
  }
}
