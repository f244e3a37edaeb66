// Checks indices, and flattens each to an offset. One thread for each index.

#include <metal_stdlib>
using namespace metal;

// A bad coordinate counts as 0, so that later launches stay within bounds.
kernel void check_indices(device const ELEMENT* indices [[buffer(0)]],
                          device int* offsets [[buffer(1)]],
                          device int* error_flag [[buffer(2)]],
                          constant IndexCheck& check [[buffer(3)]],
                          uint group [[threadgroup_position_in_grid]],
                          uint group_size [[threads_per_threadgroup]],
                          uint tid [[thread_position_in_threadgroup]]) {
  const uint row = group * group_size + tid;
  if (row >= uint(check.count)) return;
  int offset = 0;
  for (int d = 0; d < check.depth; ++d) {
    const int size = check.sizes[d];
    const long index = indices[row * check.depth + d];
    const bool is_bad = index < (check.wraps ? -size : 0) || index >= size;
    if (is_bad) error_flag[0] = 1;
    offset = offset * size + (is_bad ? 0 : int(index < 0 ? index + size : index));
  }
  offsets[row] = offset;
}
