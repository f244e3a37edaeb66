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

// The Metal source of each reduction: what a thread keeps while it walks a row.

#pragma once

namespace phi::mpsgen {

inline constexpr char kReducersSource[] = R"METAL(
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

// These two keep a NaN.
struct Larger {
  static NUMBER identity() { return lowest(NUMBER(0)); }
  static NUMBER combine(NUMBER a, NUMBER b) { return a > b || a != a ? a : b; }
};

struct Smaller {
  static NUMBER identity() { return highest(NUMBER(0)); }
  template <typename T>
  static T combine(T a, T b) { return a < b || a != a ? a : b; }
};

// A reducer takes a row's terms in order of their places, alone or in packs. It
// can join one that has taken other terms. After gather, each member of a team
// holds what all of them have taken.
template <typename Operation>
struct Fold {
  typedef NUMBER Result;
  NUMBER value;

  static Fold start() { return Fold{Operation::identity()}; }
  void add(NUMBER term, long) { value = Operation::combine(value, term); }

  void add_pack(thread const NUMBER* terms, long place) {
    add(Operation::combine(Operation::combine(terms[0], terms[1]),
                           Operation::combine(terms[2], terms[3])), place);
  }

  void join(Fold other) { add(other.value, 0); }
  void gather(Team team) { value = across<Operation>(team, value); }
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

  // A thread holds so few packs that it need not keep what is lost.
  void add_pack(thread const NUMBER* terms, long) {
    total += (terms[0] + terms[1]) + (terms[2] + terms[3]);
  }

  void join(RowSum other) { add(other.total, 0); }
  void gather(Team team) { total = across<Adding>(team, total); }
  Result result() { return total; }
};

// The first place of the largest term. The terms hold no NaN.
struct RowArgMax {
  typedef long Result;
  NUMBER largest;
  long first;

  static RowArgMax start() { return RowArgMax{Larger::identity(), highest(0L)}; }

  void add(NUMBER term, long place) {
    if (term > largest || first == highest(0L)) {
      largest = term;
      first = place;
    }
  }

  void add_pack(thread const NUMBER* terms, long place) {
    for (uint lane = 0; lane < kLanes; ++lane) add(terms[lane], place + lane);
  }

  void join(RowArgMax other) {
    if (other.largest > largest || (other.largest == largest && other.first < first)) {
      largest = other.largest;
      first = other.first;
    }
  }

  void gather(Team team) {
    const NUMBER own = largest;
    largest = across<Larger>(team, own);
    first = across<Smaller>(team, own == largest ? first : highest(0L));
  }

  Result result() { return first == highest(0L) ? 0 : first; }
};
)METAL";

}  // namespace phi::mpsgen
