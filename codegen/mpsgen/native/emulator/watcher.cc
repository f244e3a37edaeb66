// Lets a benchmark see each dispatch, so that it can repeat it on a real GPU.

#include <vector>

#include "control.h"
#include "grid.h"

namespace emulator {
namespace {

// This matches its namesake in runtime/emulator.py.
struct Argument {
  const char* bytes;
  int64_t length;
  bool is_buffer;
};

using Watcher = void (*)(const char* source,
                         const char* function,
                         unsigned groups,
                         unsigned group_size,
                         unsigned threadgroup_bytes,
                         const Argument* arguments,
                         int64_t count);
std::atomic<Watcher> watcher{nullptr};

}  // namespace

bool IsWatched() { return watcher != nullptr; }

bool ShowToWatcher(const Grid& grid) {
  const Watcher watch = watcher;
  if (!watch) return false;
  std::vector<Argument> arguments;
  for (const auto& [index, bound] : grid.buffers)
    arguments.push_back({bound.bytes.get(),
                         static_cast<int64_t>(bound.length),
                         bound.is_writable});
  unsigned threadgroup_bytes = 0;
  for (const auto& [index, bound] : grid.threadgroup_memory)
    threadgroup_bytes += bound.length;
  watch(grid.shader->Text().c_str(),
        grid.function.c_str(),
        grid.groups,
        grid.group_size,
        threadgroup_bytes,
        arguments.data(),
        arguments.size());
  return true;
}

}  // namespace emulator

EMULATOR_EXPORT void EmulatorWatchDispatches(emulator::Watcher watch) {
  emulator::watcher = watch;
}
