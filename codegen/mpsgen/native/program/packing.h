// Gives temporaries their places in a few buffers. Two share memory if they are
// never alive at once.

#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace program {

struct Lifetime {
  int64_t bytes;
  // The first launch that uses it, and the last.
  size_t first;
  size_t last;
  // Pack sets these.
  size_t buffer = 0;
  int64_t offset = 0;
};

// Enough for a vector of any dtype, and for an array in a graph.
constexpr int64_t kAlignment = 64;

inline int64_t Aligned(int64_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// The lowest offset at which it is clear of a buffer's other temporaries.
inline int64_t FirstGap(const Lifetime& temporary,
                        const std::vector<const Lifetime*>& others) {
  std::multimap<int64_t, int64_t> taken;
  for (const Lifetime* other : others) {
    if (other->first <= temporary.last && temporary.first <= other->last)
      taken.emplace(other->offset, other->offset + Aligned(other->bytes));
  }
  int64_t offset = 0;
  for (const auto& [start, end] : taken) {
    if (offset + temporary.bytes <= start) break;
    offset = std::max(offset, end);
  }
  return offset;
}

// The length of each buffer. The largest go first, and each makes a buffer of
// its own size if none has room.
inline std::vector<int64_t> Pack(std::vector<Lifetime*> temporaries,
                                 bool allows_offsets) {
  std::stable_sort(temporaries.begin(),
                   temporaries.end(),
                   [](auto* a, auto* b) { return a->bytes > b->bytes; });
  std::vector<int64_t> lengths;
  std::vector<std::vector<const Lifetime*>> members;
  for (Lifetime* temporary : temporaries) {
    for (temporary->buffer = 0;; ++temporary->buffer) {
      if (temporary->buffer == lengths.size()) {
        lengths.push_back(Aligned(temporary->bytes));
        members.emplace_back();
      }
      temporary->offset = FirstGap(*temporary, members[temporary->buffer]);
      const bool fits =
          temporary->offset + temporary->bytes <= lengths[temporary->buffer];
      if (fits && (temporary->offset == 0 || allows_offsets)) break;
    }
    members[temporary->buffer].push_back(temporary);
  }
  return lengths;
}

inline int64_t MostAlive(const std::vector<Lifetime*>& temporaries) {
  std::map<size_t, int64_t> changes;
  for (const Lifetime* temporary : temporaries) {
    changes[temporary->first] += temporary->bytes;
    changes[temporary->last + 1] -= temporary->bytes;
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& [step, change] : changes)
    most = std::max(most, alive += change);
  return most;
}

}  // namespace program
