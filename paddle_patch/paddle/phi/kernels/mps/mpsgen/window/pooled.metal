// What pooling keeps of the pixels that a thread has seen, and how a group combines that.

typedef PoolParams Attributes;

struct Pooled {
  float total, lost;
  // These skip NaN. The index is the first of a tie, or -1 if nothing is above -infinity.
  float largest;
  int argmax;
  bool has_nan;
};

static Pooled nothing_pooled() { return Pooled{0, 0, -INFINITY, -1, false}; }

static bool is_mean(Pooling pooling) {
  return pooling == Pooling::kMeanOfImage || pooling == Pooling::kMeanWithPadding;
}

// The indices must come in order.
static void add_to_max(thread Pooled& pooled, float value, int index) {
  pooled.has_nan = pooled.has_nan || isnan(value);
  if (value > pooled.largest) {
    pooled.largest = value;
    pooled.argmax = index;
  }
}

struct Larger {
  template <typename T>
  static T combine(T a, T b) { return a > b ? a : b; }
};

// Every thread of the group must call this. A mean is divided by `count`.
static RESULT0 pooled_result(Pooled pooled, Pooling pooling, int count, ReduceGroup group) {
  if (is_mean(pooling)) return RESULT0(across<Adding>(group, pooled.total) / float(count));
  const float largest = across<Larger>(group, pooled.largest);
  if (pooling == Pooling::kIndexOfMax) {
    // The first of a tie has the largest negated index.
    return RESULT0(-across<Larger>(group, pooled.largest == largest ? -pooled.argmax : -2147483647));
  }
  const bool has_nan = across<Larger>(group, int(pooled.has_nan)) != 0;
  return RESULT0(has_nan ? NAN : largest > kLowestFloat ? largest : kLowestFloat);
}

// The window of one output element.
struct Window {
  Span rows, columns;
  // Where its plane starts in the image, and what its mean divides by.
  int plane_start, count;
};

static Window window_at(constant PoolParams& p, uint index) {
  const uint line = index / uint(p.x.out_size);
  const Span rows = span_at(p.y, line % uint(p.y.out_size), p.height);
  const Span columns = span_at(p.x, index % uint(p.x.out_size), p.width);
  return Window{rows, columns, int(line / uint(p.y.out_size)) * p.height * p.width,
                divisor(rows, p.pooling) * divisor(columns, p.pooling)};
}
