// Compiles Metal source, unchanged, for the host with clang.

#pragma once

#include <map>
#include <string>

namespace emulator {

// Runs one thread of a kernel function.
using EntryPoint = void (*)(unsigned group,
                            unsigned group_size,
                            unsigned place);

struct CompiledSource {
  std::map<std::string, EntryPoint> functions;
  // The compiler's words, if it failed.
  std::string error;
};

CompiledSource CompileShader(const std::string& source,
                             const std::map<std::string, std::string>& macros);

}  // namespace emulator
