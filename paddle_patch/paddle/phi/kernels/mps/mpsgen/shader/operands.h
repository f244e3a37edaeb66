// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// The Metal source with which every schedule reaches its operands.
//
// ShaderSource defines the constants, and EACH_INPUT(X) as X(0) X(1) and so on.
// The host defines the types: INPUT0, RESULT0 and on, and NUMBER to compute in.

#pragma once

namespace phi::mpsgen {

// Layout matches LayoutWords, in shader/dispatch_plan.h.
inline constexpr char kOperandsSource[] = R"METAL(
template <typename Index>
struct Layout {
  Index count;
  Index terms;
  Index team;
  Index rank;
  Index shape[kMaxRank];
  Index strides[kOperands][kMaxRank];
  Index parts;
};

// Which thread this is.
struct Worker {
  uint group;
  uint size;
  uint place;
  threadgroup uint* shared;
  device char* parts;
};

#define INPUT_POINTER(i) device const INPUT##i* in##i;
#define OUTPUT_POINTER(i) device RESULT##i* out##i;
struct Memory {
  EACH_INPUT(INPUT_POINTER)
  EACH_OUTPUT(OUTPUT_POINTER)
};

// Where each operand keeps one element of the common shape.
template <typename Index>
struct Offsets {
  Index of[kOperands];
};

template <typename Index>
static Offsets<Index> locate(constant Layout<Index>& layout, Index element) {
  Offsets<Index> at = {};
  for (uint d = uint(layout.rank) - 1; d > 0; --d) {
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
struct alignas(sizeof(T) < 4 ? sizeof(T) * kLanes : 16) Pack {
  T lanes[kLanes];
};

template <typename T>
static Pack<T> load_pack(device const T* from, uint pack) {
  return reinterpret_cast<device const Pack<T>*>(from)[pack];
}

template <typename T>
static Pack<T> load_or_repeat(device const T* from, uint pack, uint stride) {
  if (stride != 0) return load_pack(from, pack);
  const T value = *from;
  return Pack<T>{{value, value, value, value}};
}

template <typename T>
static void store_pack(Pack<T> values, device T* to, uint pack) {
  reinterpret_cast<device Pack<T>*>(to)[pack] = values;
}

// One pack of each input.
#define PACK(i) Pack<INPUT##i> of##i;
struct Packs {
  EACH_INPUT(PACK)
};

#define LANE(i) packs.of##i.lanes[lane],
static Values lane_of(Packs packs, uint lane) {
  return Values{EACH_INPUT(LANE)};
}
)METAL";

}  // namespace phi::mpsgen
