// Combines the values that a scatter has for one element.

typedef WIDE_RESULT0 Number;

struct Total {
  Number value;
  // The rounding error of a sum.
  Number lost;
  int count;
};

// Most scatters are sums, so those have shaders of their own, which test no mode.
static int mode_of(constant Combining& how) { return kIsSum ? int(kAdd) : how.mode; }

static Total start_total(device const RESULT0* target, constant Combining& how) {
  return Total{how.includes_self ? Number(*target) : Number(0), Number(0), how.includes_self};
}

// As on Paddle's CPU, an extreme skips a NaN that comes after its first value.
static void combine(thread Total& total, Number value, constant Combining& how) {
  if (total.count++ == 0) {
    total.value = value;
  } else if (mode_of(how) == kMultiply) {
    total.value = total.value * value;
  } else if (mode_of(how) == kMaximum) {
    total.value = value > total.value ? value : total.value;
  } else if (mode_of(how) == kMinimum) {
    total.value = value < total.value ? value : total.value;
  } else {
    total.value = extend_sum(total.value, value, total.lost);
  }
}

static float mean_of(float total, int count) { return total / float(count); }

// Integers round down.
template <typename Integer>
static Integer mean_of(Integer total, int count) {
  return Integer(total / count - (total % count < 0));
}

static RESULT0 result_of(Total total, constant Combining& how) {
  return RESULT0(mode_of(how) == kMean ? mean_of(total.value, total.count) : total.value);
}
