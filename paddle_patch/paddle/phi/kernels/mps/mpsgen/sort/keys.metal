// Elements are sorted by integer keys, in ascending order.

typedef SortParams Attributes;

// As on Paddle's CPU, the two zeros are equal, and NaN is above everything.
static int key_of(float value) {
  const int bits = as_type<int>(value);
  const int size = bits & 0x7fffffff;
  if (size > 0x7f800000) return 0x7fffffff;
  return bits < 0 ? -size : size;
}

static int key_of(int value) { return value; }
static long key_of(long value) { return value; }

static int offset_of(constant SortParams& p, int row, int position, int length) {
  return (row / p.inner * length + position) * p.inner + row % p.inner;
}
