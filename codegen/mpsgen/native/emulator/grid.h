// Runs a dispatch: its threadgroups, threads, barriers and shuffles.

#pragma once

#include <map>
#include <memory>

#include "shader_compiler.h"

namespace emulator {

constexpr unsigned kSimdWidth = 32;
constexpr unsigned kBufferSlots = 31;

struct Bound {
  std::shared_ptr<char[]> bytes;
  size_t length;
  bool is_writable;
};

struct Grid {
  std::shared_ptr<Shader> shader;
  std::string function;
  unsigned groups = 0;
  unsigned group_size = 0;
  std::map<unsigned, Bound> buffers;
  std::map<unsigned, Bound> threadgroup_memory;
};

void RunGrid(const Grid& grid);

// Hands a dispatch to the watcher in place of running it. False if none is set.
bool ShowToWatcher(const Grid& grid);

}  // namespace emulator
