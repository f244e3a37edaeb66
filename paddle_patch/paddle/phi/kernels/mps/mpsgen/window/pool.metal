// Any pooling, with a reduction for each window. A split window leaves sums, and not means.

static void reduce(device const INPUT0* image, device RESULT0* out, constant PoolParams& p,
                   int index, Share share) {
  const Window window = window_at(p, index);
  const Span rows = window.rows;
  const Span columns = window.columns;
  image += window.plane_start;
  // The threads form a grid, which is about as wide as the window and steps over it.
  int grid_width = 1;
  int grid_height = share.members;
  while (grid_height > 1 && grid_width < columns.end - columns.start) {
    grid_width *= 2;
    grid_height /= 2;
  }
  const int top = rows.start + uint(share.member) / uint(grid_width);
  const int left = columns.start + (share.member & (grid_width - 1));
  Pooled pooled = nothing_pooled();
  for (int row = top; row < rows.end; row += grid_height) {
    if (is_mean(p.pooling)) {
      for (int column = left; column < columns.end; column += grid_width) {
        pooled.total = extend_sum(pooled.total, float(image[row * p.width + column]), pooled.lost);
      }
    } else {
      for (int column = left; column < columns.end; column += grid_width) {
        add_to_max(pooled, image[row * p.width + column], row * p.width + column);
      }
    }
  }
  const int count = share.splits == 1 ? window.count : 1;
  const RESULT0 result = pooled_result(pooled, p.pooling, count, share.group);
  if (share.writes) out[index * share.splits + share.split] = result;
}
