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

// How many of a run's keys go before this one. To keep the sort stable, equal keys do if their
// run is the earlier one.
template <typename Keys, typename Key>
static int count_before(Keys run, int length, int stride, Key key, bool is_earlier) {
  int low = 0;
  int high = length;
  while (low < high) {
    const int middle = (low + high) / 2;
    const Key other = run[middle * stride];
    const bool goes_before = other < key || (is_earlier && other == key);
    low = goes_before ? middle + 1 : low;
    high = goes_before ? high : middle;
  }
  return low;
}

static int offset_of(constant SortParams& p, int row, int position, int length) {
  return (row / p.inner * length + position) * p.inner + row % p.inner;
}
