// What tests may set and count, and how the emulator refuses.

#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "../bridge/include/poison.h"

#define EMULATOR_EXPORT extern "C" __attribute__((visibility("default")))

namespace emulator {

using Number = std::atomic<int64_t>;

#define EMULATOR_SETTINGS(X)         \
  X(macos, 150) /* In tenths. */     \
  X(harsh, 0)                        \
  X(element_limit, int64_t{1} << 31) \
  X(byte_limit, int64_t{1} << 32)    \
  X(threadgroup_limit, 1024)         \
  X(declines_no_copy, 0)             \
  X(out_of_memory, 0)                \
  X(gpu_fault, 0)                    \
  X(optimizes_shaders, 0)

#define EMULATOR_COUNTS(X) \
  X(objects_made, 0)       \
  X(objects_alive, 0)      \
  X(queues_made, 0)        \
  X(graphs_built, 0)       \
  X(graphs_compiled, 0)    \
  X(graph_nodes, 0)        \
  X(shaders_compiled, 0)   \
  X(pipelines_made, 0)     \
  X(dispatches, 0)         \
  X(waits, 0)              \
  X(buffers_allocated, 0)  \
  X(buffer_bytes_alive, 0) \
  X(buffers_wrapped, 0)    \
  X(bytes_copied, 0)

#define EMULATOR_FIELD(name, initial) Number name{initial};
struct Settings {
  EMULATOR_SETTINGS(EMULATOR_FIELD)
};
struct Counts {
  EMULATOR_COUNTS(EMULATOR_FIELD)
};
extern Settings settings;
extern Counts counts;

// Notes a shader function that was compiled, or one that was dispatched.
void NoteFunction(const std::string& name, bool has_run);

// While a watcher is set, neither shaders nor graphs run.
bool IsWatched();

// Whether a kernel library has freed any of them lately. A buffer that wraps
// host memory does not keep that memory alive.
bool WasAnyFreed(const std::vector<const char*>& addresses);

// For what a Mac would abort on, or get wrong.
[[noreturn]] void Refuse(const std::string& what);

inline void Require(bool holds, const char* what) {
  if (!holds) Refuse(what);
}

// For what the emulator lacks, or what Apple leaves unknown. A Mac may accept
// it.
[[noreturn]] void RefuseUnsupported(const std::string& what);

inline void RequireSupported(bool holds, const char* what) {
  if (!holds) RefuseUnsupported(what);
}

void RequireMacOS(int tenths, const char* call);

}  // namespace emulator
