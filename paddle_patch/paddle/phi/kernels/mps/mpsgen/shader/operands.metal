// How every schedule reads and writes its operands.
//
// ShaderSource (source.h) defines the constants, and EACH_INPUT(X) as X(0) X(1) and so on.
// ShaderMacros defines the types: INPUT0, RESULT0 and so on, and NUMBER to compute in.

// LayoutWords in dispatch_plan.h writes it.
template <typename Index>
struct Layout {
  Index count;
  Index terms;
  Index reduce_width;
  Index rank;
  Index shape[kMaxRank];
  Index strides[kOperands][kMaxRank];
  Index kept_rank;
  Index splits;
  Index split_vectors;
};

// A thread's position, and the memory that it shares with other threads.
struct ThreadIds {
  uint group;
  uint group_size;
  uint tid;  // Within the threadgroup.
  threadgroup uint* shared;
  device char* scratch;
};

#define INPUT_POINTER(i) device const INPUT##i* in##i;
#define OUTPUT_POINTER(i) device RESULT##i* out##i;
struct Memory {
  EACH_INPUT(INPUT_POINTER)
  EACH_OUTPUT(OUTPUT_POINTER)
};

// For one element of the common shape, its offset in each operand.
template <typename Index>
struct Offsets {
  Index of[kOperands];
};

template <typename Index>
static Offsets<Index> locate(constant Layout<Index>& layout, Index element, uint rank) {
  Offsets<Index> at = {};
  for (uint d = rank - 1; d > 0; --d) {
    const Index position = element % layout.shape[d];
    element /= layout.shape[d];
    for (uint i = 0; i < kOperands; ++i) {
      at.of[i] += position * layout.strides[i][d];
    }
  }
  for (uint i = 0; i < kOperands; ++i) {
    at.of[i] += element * layout.strides[i][0];
  }
  return at;
}

// One element of each input. A formula's functions take them as ARGUMENTS.
#define VALUE(i) INPUT##i of##i;
struct Values {
  EACH_INPUT(VALUE)
};
#define ARGUMENT(i) values.of##i,
#define ARGUMENTS EACH_INPUT(ARGUMENT)

#define LOAD(i) memory.in##i[at.of[i]],
template <typename Index>
static Values load(Memory memory, Offsets<Index> at) {
  return Values{EACH_INPUT(LOAD)};
}

template <typename T>
struct alignas(sizeof(T) < 4 ? sizeof(T) * kLanes : 16) Vector {
  T lanes[kLanes];
};

template <typename T>
static Vector<T> load_vector(device const T* from, uint vec_index) {
  return reinterpret_cast<device const Vector<T>*>(from)[vec_index];
}

template <typename T>
static Vector<T> load_or_repeat(device const T* from, uint vec_index, uint stride) {
  if (stride != 0) return load_vector(from, vec_index);
  const T value = *from;
  return Vector<T>{{value, value, value, value}};
}

template <typename T>
static void store_vector(Vector<T> values, device T* to, uint vec_index) {
  reinterpret_cast<device Vector<T>*>(to)[vec_index] = values;
}

// One vector of each input.
#define VECTOR(i) Vector<INPUT##i> of##i;
struct InputVectors {
  EACH_INPUT(VECTOR)
};

#define LANE(i) vectors.of##i.lanes[lane],
static Values lane_of(InputVectors vectors, uint lane) {
  return Values{EACH_INPUT(LANE)};
}
