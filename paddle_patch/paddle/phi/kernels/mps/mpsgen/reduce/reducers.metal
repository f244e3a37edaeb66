// The accumulator of each reduction: what a thread keeps while it reads a row.

static float lowest(float) { return -INFINITY; }
static int lowest(int) { return -0x7fffffff - 1; }
static long lowest(long) { return -0x7fffffffffffffffL - 1; }
static float highest(float) { return INFINITY; }
static int highest(int) { return 0x7fffffff; }
static long highest(long) { return 0x7fffffffffffffffL; }

struct Multiplying {
  static NUMBER identity() { return 1; }
  static NUMBER combine(NUMBER a, NUMBER b) { return a * b; }
};

// Larger and Smaller propagate NaN.
struct Larger {
  static NUMBER identity() { return lowest(NUMBER(0)); }
  static NUMBER combine(NUMBER a, NUMBER b) { return a > b || a != a ? a : b; }
};

struct Smaller {
  static NUMBER identity() { return highest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a < b || a != a ? a : b; }
};

// A reducer adds a row's terms in order of their indices, one or a vector at a time. `join` merges
// another reducer into it. After `gather`, each thread of the group holds the whole row's result.
template <typename Operation>
struct Fold {
  typedef NUMBER Result;
  NUMBER value;

  static Fold start() { return Fold{Operation::identity()}; }
  void add(NUMBER term, long) { value = Operation::combine(value, term); }

  void add_vector(thread const NUMBER* terms, long index) {
    add(Operation::combine(Operation::combine(terms[0], terms[1]),
                           Operation::combine(terms[2], terms[3])), index);
  }

  void join(Fold other) { add(other.value, 0); }
  void gather(ReduceGroup group) { value = across<Operation>(group, value); }
  Result result() { return value; }
};

typedef Fold<Multiplying> RowProduct;
typedef Fold<Larger> RowMax;
typedef Fold<Smaller> RowMin;

struct RowSum {
  typedef NUMBER Result;
  NUMBER total;
  NUMBER lost;

  static RowSum start() { return RowSum{0, 0}; }
  void add(NUMBER term, long) { total = extend_sum(total, term, lost); }

  // A thread adds so few vectors that it needs no compensation.
  void add_vector(thread const NUMBER* terms, long) {
    total += (terms[0] + terms[1]) + (terms[2] + terms[3]);
  }

  void join(RowSum other) { add(other.total, 0); }
  void gather(ReduceGroup group) { total = across<Adding>(group, total); }
  Result result() { return total; }
};

// The first index of the largest term. The terms hold no NaN.
struct RowArgMax {
  typedef long Result;
  NUMBER largest;
  long first;

  static RowArgMax start() { return RowArgMax{Larger::identity(), highest(0L)}; }

  void add(NUMBER term, long index) {
    if (term > largest || first == highest(0L)) {
      largest = term;
      first = index;
    }
  }

  void add_vector(thread const NUMBER* terms, long index) {
    for (uint lane = 0; lane < kLanes; ++lane) add(terms[lane], index + lane);
  }

  void join(RowArgMax other) {
    if (other.largest > largest || (other.largest == largest && other.first < first)) {
      largest = other.largest;
      first = other.first;
    }
  }

  void gather(ReduceGroup group) {
    const NUMBER own = largest;
    largest = across<Larger>(group, own);
    first = across<Smaller>(group, own == largest ? first : highest(0L));
  }

  Result result() { return first == highest(0L) ? 0 : first; }
};
