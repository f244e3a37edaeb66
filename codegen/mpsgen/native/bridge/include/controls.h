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

// A file that uses one lowering has no cache for the other. C++ then finds
// these names, since they are in an outer scope.
namespace absent {
struct Cache {
  static Cache Instance() { return {}; }
  void Clear() {}
};
using GraphCache = Cache;
using ShaderCache = Cache;
using BufferPool = Cache;
}  // namespace absent

}  // namespace bridge

#define BRIDGE_ADD_CONTROLS(...)                                    \
  namespace phi {                                                   \
  static const bool PD_CONCATENATE(bridge_controls_, __COUNTER__) = \
      bridge::AddControls({__VA_ARGS__});                           \
  }

// Follows a file whose support code is pasted in, or is in old headers.
#define BRIDGE_SUPPORT_CONTROLS                         \
  BRIDGE_ADD_CONTROLS(                                  \
      [] {                                              \
        using namespace bridge::absent;                 \
        using namespace mpsgen;                         \
        GraphCache::Instance().Clear();                 \
        ShaderCache::Instance().Clear();                \
        BufferPool::Instance().Clear();                 \
      },                                                \
      [](int64_t elements) {                            \
        bridge::LowerLimits(&mpsgen::limits, elements); \
      })

// Follows a file in short form, which has one cache and no limits to lower.
#define BRIDGE_SHORT_FORM_CONTROLS \
  BRIDGE_ADD_CONTROLS([] { cache.Clear(); }, [](int64_t) {})
