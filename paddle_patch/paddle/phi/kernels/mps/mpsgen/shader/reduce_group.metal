// Reductions across threads, and compensated summation.

// The threads that reduce one row. Their number is a power of two, and so is the distance between
// them, which is at most kSimd. Other groups lie in between.
struct ReduceGroup {
  uint size;
  uint stride;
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
  const uint threads = group.size * group.stride;
  for (uint mask = group.stride; mask < threads && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  if (threads <= kSimd) return value;
  // Each SIMD group leaves one value for each of its reduce groups, and then reads them all.
  threadgroup T* partials = reinterpret_cast<threadgroup T*>(group.shared);
  const uint count = threads / kSimd * group.stride;
  const uint lane = group.tid % kSimd;
  if (lane < group.stride) partials[group.tid / kSimd * group.stride + lane] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  value = partials[lane & (count - 1)];
  for (uint next = kSimd; next < count; next += kSimd) {
    value = Operation::combine(value, T(partials[next + lane]));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint mask = group.stride; mask < count && mask < kSimd; mask *= 2) {
    value = Operation::combine(value, shuffle(value, mask));
  }
  return value;
}

template <typename Operation>
static float2 across(ReduceGroup group, float2 value) {
  const float x = across<Operation>(group, value.x);
  return float2(x, across<Operation>(group, value.y));
}

struct Adding {
  template <typename T>
  static T combine(T a, T b) { return a + b; }
  static float2 combine(float2 a, float2 b) { return float2(a.x + b.x, a.y + b.y); }
};

// Kahan summation, so that the error does not grow with the number of terms.
static float extend_sum(float total, float term, thread float& lost) {
  const float corrected = term - lost;
  const float next = total + corrected;
  lost = isfinite(next) ? (next - total) - corrected : 0.0f;
  return next;
}

static float2 extend_sum(float2 total, float2 term, thread float2& lost) {
  float lost_x = lost.x;
  float lost_y = lost.y;
  const float2 next = float2(extend_sum(total.x, term.x, lost_x),
                             extend_sum(total.y, term.y, lost_y));
  lost = float2(lost_x, lost_y);
  return next;
}

template <typename Integer>
static Integer extend_sum(Integer total, Integer term, thread Integer&) {
  return total + term;
}
