// The accumulator of each reduction: what a thread keeps while it reads a row.
//
// `of` reduces a chunk of terms in registers, and `join` merges another reducer into this one.
// After `gather`, each thread of the group holds the whole group's result. A scan also needs
// `with`, which is the result if one more term were taken.

// Where a chunk's terms lie in their row: in vectors of `lanes` terms, `step` terms apart. Only
// the first `count` terms exist. The others have the reducer's `padding` as their value.
struct ChunkIndices {
  long first;
  uint step;
  uint lanes;
  uint count;
};

// Combines values as a balanced tree, which rounds less than a chain, and is not as deep.
template <typename Operation, uint size>
struct Pairwise {
  template <typename T>
  static T of(thread const T* values) {
    return Operation::combine(Pairwise<Operation, size / 2>::of(values),
                              Pairwise<Operation, size - size / 2>::of(values + size / 2));
  }
};

template <typename Operation>
struct Pairwise<Operation, 1> {
  template <typename T>
  static T of(thread const T* values) { return values[0]; }
};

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
  template <typename T>
  static T combine(T a, T b) { return a > b || a != a ? a : b; }
};

struct Smaller {
  static NUMBER identity() { return highest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a < b || a != a ? a : b; }
};

template <typename Operation>
struct Fold {
  typedef Operation Combining;
  typedef NUMBER Term;
  typedef NUMBER Result;
  NUMBER value;

  static Term padding() { return Operation::identity(); }
  static Fold start() { return Fold{padding()}; }

  template <uint size>
  static Fold of(thread const Term* terms, ChunkIndices) {
    return Fold{Pairwise<Operation, size>::of(terms)};
  }

  void join(Fold other) { value = Operation::combine(value, other.value); }
  void gather(ReduceGroup group) { value = across<Operation>(group, value); }
  Result result() { return value; }
  Result with(Term term) { return Operation::combine(value, term); }
};

typedef Fold<Multiplying> RowProduct;
typedef Fold<Larger> RowMax;
typedef Fold<Smaller> RowMin;

template <typename T>
struct Sum {
  typedef Adding Combining;
  typedef T Term;
  typedef T Result;
  T total;
  T lost;

  static Term padding() { return T{}; }
  static Sum start() { return Sum{T{}, T{}}; }

  template <uint size>
  static Sum of(thread const Term* terms, ChunkIndices) {
    return Sum{Pairwise<Adding, size>::of(terms), T{}};
  }

  void join(Sum other) { total = extend_sum(total, other.total, lost); }
  void gather(ReduceGroup group) { total = across<Adding>(group, total); }
  Result result() { return total; }
  Result with(Term term) { return total + (term - lost); }
};

typedef Sum<NUMBER> RowSum;

// The sum of squared deviations from the mean, in one pass, by Chan's formula. The mean is kept
// as an offset from one of the terms, so that a large mean does not round the deviations away.
struct RowSquaredDeviations {
  typedef float Term;
  typedef float Result;
  float count;
  float pivot;
  float offset;
  float squares;

  static Term padding() { return 0; }
  static RowSquaredDeviations start() { return RowSquaredDeviations{0, 0, 0, 0}; }

  template <uint size>
  static RowSquaredDeviations of(thread const Term* terms, ChunkIndices indices) {
    float parts[size];
#pragma unroll
    for (uint j = 0; j < size; ++j) parts[j] = j < indices.count ? terms[j] - terms[0] : 0;
    const float count = float(indices.count);
    const float offset = Pairwise<Adding, size>::of(parts) / count;
#pragma unroll
    for (uint j = 0; j < size; ++j) {
      parts[j] = j < indices.count ? (parts[j] - offset) * (parts[j] - offset) : 0;
    }
    return RowSquaredDeviations{count, terms[0], offset, Pairwise<Adding, size>::of(parts)};
  }

  void join(RowSquaredDeviations other) {
    if (other.count == 0) return;
    if (count == 0) pivot = other.pivot;
    const float gap = (other.pivot - pivot) + (other.offset - offset);
    const float shift = gap * (other.count / (count + other.count));
    squares += other.squares + gap * (shift * count);
    offset += shift;
    count += other.count;
  }

  void gather(ReduceGroup group) {
    const RowSquaredDeviations own = *this;
    count = across<Adding>(group, own.count);
    pivot = across<Larger>(group, own.count == 0 ? -INFINITY : own.pivot);
    const float own_offset = own.count == 0 ? 0 : (own.pivot - pivot) + own.offset;
    offset = across<Adding>(group, own.count * own_offset) / count;
    const float gap = own.count == 0 ? 0 : own_offset - offset;
    squares = across<Adding>(group, own.squares + own.count * gap * gap);
  }

  Result result() { return squares; }
};

// The first index of the largest term. The terms hold no NaN.
struct RowArgMax {
  typedef NUMBER Term;
  typedef long Result;
  NUMBER largest;
  long first;

  static Term padding() { return Larger::identity(); }
  static RowArgMax start() { return RowArgMax{padding(), highest(0L)}; }

  template <uint size>
  static RowArgMax of(thread const Term* terms, ChunkIndices indices) {
    NUMBER largest = terms[0];
    uint distance = 0;
#pragma unroll
    for (uint j = 1; j < size; ++j) {
      if (terms[j] > largest) {
        largest = terms[j];
        distance = j / indices.lanes * indices.step + j % indices.lanes;
      }
    }
    return indices.count == 0 ? start() : RowArgMax{largest, indices.first + distance};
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
