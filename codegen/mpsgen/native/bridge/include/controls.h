// How `verify` reaches into support code. A self-contained file has its own.

#pragma once

#include <cstdint>
#include <vector>

namespace bridge {

struct Controls {
  void (*clear_caches)();
  void (*lower_limits)(int64_t elements);
};

std::vector<Controls>& AllControls();

inline bool AddControls(Controls controls) {
  AllControls().push_back(controls);
  return true;
}

// Zero restores the real limits.
template <typename Limits>
void LowerLimits(Limits* limits, int64_t elements) {
  *limits = elements ? Limits{elements, 4 * elements, elements} : Limits{};
}

}  // namespace bridge
