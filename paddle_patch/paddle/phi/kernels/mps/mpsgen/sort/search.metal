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
