// Compiles Metal source, unchanged, for the host with clang.

#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace emulator {

// Runs one thread of a kernel function.
using EntryPoint = void (*)(unsigned group, unsigned group_size, unsigned tid);
using EntryPoints = std::map<std::string, EntryPoint>;

// One source. It is compiled plainly at first, which is quick and checks the
// most. Long runs earn it an optimised build, which still checks bounds.
class Shader {
 public:
  Shader(std::string source, std::map<std::string, std::string> macros);
  ~Shader();

  // The compiler's words, if it failed.
  const std::string& error() const { return error_; }
  const EntryPoints& plain() const { return plain_; }
  // The best entry for a run that would plainly make so many checked accesses.
  EntryPoint EntryFor(const std::string& function, int64_t accesses);
  // The source, after its macros' definitions.
  std::string Text() const;

 private:
  EntryPoints Compile(bool optimises);

  std::string source_;
  std::map<std::string, std::string> macros_;
  bool is_harsh_;
  bool is_checked_;
  std::string error_;
  EntryPoints plain_;
  std::mutex mutex_;
  EntryPoints optimised_;
  int64_t accesses_ = 0;
  std::vector<void*> libraries_;
};

}  // namespace emulator
