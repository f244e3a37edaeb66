// Reductions across threads, and compensated summation.

// The threads that reduce one row. Their number is a power of two.
struct ReduceGroup {
  uint size;
  uint tid;  // Within the threadgroup.
  threadgroup uint* shared;
};

// Metal cannot shuffle a 64-bit integer, so that goes as two halves.
static float shuffle(float value, uint mask) {
  return simd_shuffle_xor(value, ushort(mask));
}

static int shuffle(int value, uint mask) {
  return simd_shuffle_xor(value, ushort(mask));
}

static long shuffle(long value, uint mask) {
  const ulong low = uint(shuffle(int(value), mask));
  const ulong high = uint(shuffle(int(value >> 32), mask));
  return long(high << 32 | low);
}

// Every thread of the threadgroup must call this. Each gets its group's result.
template <typename Operation, typename T>
static T across(ReduceGroup group, T value) {
  for (uint mask = 1; mask < group.size && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  if (group.size <= kSimd) return value;
  threadgroup T* partials = reinterpret_cast<threadgroup T*>(group.shared);
  const uint simd_groups = group.size / kSimd;
  if (group.tid % kSimd == 0) partials[group.tid / kSimd] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  value = partials[group.tid & (simd_groups - 1)];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint mask = 1; mask < simd_groups; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  return value;
}

struct Adding {
  template <typename T>
  static T combine(T a, T b) { return a + b; }
};

// Kahan summation, so that the error does not grow with the number of terms.
static float extend_sum(float total, float term, thread float& lost) {
  const float corrected = term - lost;
  const float next = total + corrected;
  lost = isfinite(next) ? (next - total) - corrected : 0.0f;
  return next;
}

template <typename Integer>
static Integer extend_sum(Integer total, Integer term, thread Integer&) {
  return total + term;
}
