#include "shader_compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

#include "control.h"

namespace emulator {
namespace {

struct Toolchain {
  std::string compiler, language_folder, cache_folder;
} toolchain;

std::string ReadFile(const std::string& path) {
  std::string text;
  if (FILE* file = std::fopen(path.c_str(), "rb")) {
    char block[1 << 14];
    while (size_t got = std::fread(block, 1, sizeof(block), file))
      text.append(block, got);
    std::fclose(file);
  }
  return text;
}

void Append(const std::string& path, const std::string& text) {
  FILE* file = std::fopen(path.c_str(), "ab");
  const bool written =
      file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (!file || std::fclose(file) != 0 || !written)
    Refuse("cannot write " + path + ": " + std::strerror(errno));
}

std::string Digest(const std::string& text) {
  char digits[17];
  std::snprintf(
      digits, sizeof(digits), "%016zx", std::hash<std::string>{}(text));
  return digits;
}

// A cached library ends with its own digest, so that damage shows.
bool IsIntact(const std::string& bytes) {
  return bytes.size() > 16 &&
         bytes.ends_with(Digest(bytes.substr(0, bytes.size() - 16)));
}

// What to pass for a parameter, from its attribute.
std::string ArgumentFor(const std::string& declaration,
                        const std::string& attribute) {
  unsigned index = 0;
  if (std::sscanf(attribute.c_str(), "buffer(%u)", &index) == 1) {
    const bool is_pointer = declaration.find('*') != std::string::npos;
    return (is_pointer ? "binding::Pointer{" : "binding::Reference{") +
           std::to_string(index) + "}";
  }
  if (std::sscanf(attribute.c_str(), "threadgroup(%u)", &index) == 1)
    return "binding::Shared{" + std::to_string(index) + "}";
  if (attribute == "threadgroup_position_in_grid") return "group";
  if (attribute == "threads_per_threadgroup") return "size";
  if (attribute == "thread_position_in_threadgroup") return "tid";
  if (attribute == "thread_position_in_grid") return "group * size + tid";
  RefuseUnsupported("the attribute [[" + attribute + "]] is not emulated");
}

// For each kernel function, by name, a C function that calls it.
std::map<std::string, std::string> EntryTexts(const std::string& source) {
  std::map<std::string, std::string> entries;
  const std::string keyword = "kernel void ";
  for (size_t at = 0; (at = source.find(keyword, at)) != std::string::npos;) {
    at += keyword.size();
    const std::string name = source.substr(at, source.find('(', at) - at);
    std::string arguments;
    const size_t body = source.find('{', at);
    for (size_t open; (open = source.find("[[", at)) < body;) {
      const size_t close = source.find("]]", open);
      if (!arguments.empty()) arguments += ", ";
      arguments += ArgumentFor(source.substr(at, open - at),
                               source.substr(open + 2, close - open - 2));
      at = close;
    }
    entries[name] =
        "\nextern \"C\" [[gnu::visibility(\"default\")]] void enter_" + name +
        "(uint group, uint size, uint tid) { ::" + name + "(" + arguments +
        "); }";
  }
  return entries;
}

std::vector<std::string> Command(
    const std::map<std::string, std::string>& macros,
    bool is_harsh,
    bool is_checked,
    bool optimises) {
  std::vector<std::string> words = {
      toolchain.compiler,
      "-xc++",
      "-std=c++14",
      "-nostdinc",
      "-c",
      "-fPIC",
      "-fvisibility=hidden",
      "-fno-exceptions",
      "-fno-rtti",
      "-fsigned-char",
      "-fwrapv",
      "-fno-strict-aliasing",
      "-w",
      "-I" + toolchain.language_folder,
      is_harsh ? "-ffp-contract=on" : "-ffp-contract=off"};
  // Without builtins no loop becomes a memcpy, which is checked as a struct's.
  if (optimises)
    words.insert(words.end(), {is_checked ? "-O1" : "-O2", "-fno-builtin"});
  if (is_checked) {
    // Every access to memory calls metal_check_*, and a bad one metal_trap.
    words.insert(words.end(),
                 {"-fsanitize=kernel-address,alignment,integer-divide-by-zero",
                  "-fsanitize-trap=alignment,integer-divide-by-zero",
                  "-ftrap-function=metal_trap"});
    for (const char* option : {"instrumentation-with-call-threshold=0",
                               "stack=0",
                               "globals=0",
                               "kernel-mem-intrinsic-prefix",
                               "memory-access-callback-prefix=metal_check_"}) {
      words.insert(words.end(), {"-mllvm", std::string("-asan-") + option});
    }
  }
#if defined(__x86_64__)
  if (__builtin_cpu_supports("fma")) words.push_back("-mfma");
#endif
  for (const auto& [name, value] : macros)
    words.push_back("-D" + name + "=" + value);
  return words;
}

bool Succeeds(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(
      &actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0644);
  pid_t child;
  int status = -1;
  if (posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) ==
      0) {
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
  }
  posix_spawn_file_actions_destroy(&actions);
  return status == 0;
}

// The compiler's words if it fails.
std::string Build(std::vector<std::string> command,
                  const std::string& text,
                  const std::string& library) {
  const std::string stem = library + "." + std::to_string(gettid());
  const std::string source = stem + ".metal", object = stem + ".o",
                    output = stem + ".tmp", log = stem + ".log";
  // The cache may be deleted at any time.
  std::error_code ignored;
  std::filesystem::create_directories(toolchain.cache_folder, ignored);
  std::remove(source.c_str());
  Append(source, text);
  command.insert(command.end(), {source, "-o", object});
  std::string error;
  // If clang linked too, it would start itself twice, which takes a third
  // longer.
  if (Succeeds(command, log) &&
      Succeeds({"ld", "-shared", object, "-o", output}, log)) {
    Append(output, Digest(ReadFile(output)));
    std::rename(output.c_str(), library.c_str());
  } else {
    error = "program_source: " + ReadFile(log);
  }
  for (const std::string& path : {source, object, log})
    std::remove(path.c_str());
  return error;
}

}  // namespace

Shader::Shader(std::string source, std::map<std::string, std::string> macros)
    : source_(std::move(source)),
      macros_(std::move(macros)),
      is_harsh_(settings.harsh),
      is_checked_(!settings.optimizes_shaders) {
  if (!IsWatched()) {
    plain_ = Compile(/*optimises=*/!is_checked_);
    return;
  }
  // A watched shader may never run, so it is compiled only if it does.
  for (const auto& [name, entry] : EntryTexts(source_)) plain_[name] = nullptr;
}

// Each loaded library makes every later dlopen and fork slower.
Shader::~Shader() {
  for (void* library : libraries_) dlclose(library);
}

EntryPoint Shader::EntryFor(const std::string& function, int64_t accesses) {
  // A short run is always plain. The second figure takes as long as a build.
  constexpr int64_t kShortRun = 1'000'000;
  constexpr int64_t kWorthABuild = 50'000'000;
  const std::lock_guard lock(mutex_);
  if (!plain_.at(function)) {
    for (const auto& [name, entry] : Compile(/*optimises=*/!is_checked_))
      plain_.at(name) = entry;
    Require(error_.empty(), error_.c_str());
  }
  if (accesses < kShortRun) return plain_.at(function);
  accesses_ += accesses;
  if (optimised_.empty() && accesses_ > kWorthABuild)
    optimised_ = Compile(/*optimises=*/true);
  return (optimised_.empty() ? plain_ : optimised_).at(function);
}

std::string Shader::Text() const {
  std::string text;
  for (const auto& [name, value] : macros_)
    text += "#define " + name + " " + value + "\n";
  return text + source_;
}

EntryPoints Shader::Compile(bool optimises) {
  const auto entries = EntryTexts(source_);
  const std::vector<std::string> command =
      Command(macros_, is_harsh_, is_checked_, optimises);
  std::string text = source_;
  for (const auto& [name, entry] : entries) text += entry;
  std::string key = text;
  for (const std::string& word : command) key += word + '\n';
  const std::string library =
      toolchain.cache_folder + "/" + Digest(key) + ".so";

  EntryPoints compiled;
  if (!IsIntact(ReadFile(library))) error_ = Build(command, text, library);
  if (!error_.empty()) return compiled;
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  if (!handle) Refuse(dlerror());
  libraries_.push_back(handle);
  for (const auto& [name, entry] : entries) {
    compiled[name] =
        reinterpret_cast<EntryPoint>(dlsym(handle, ("enter_" + name).c_str()));
  }
  return compiled;
}

}  // namespace emulator

EMULATOR_EXPORT void EmulatorUseToolchain(const char* compiler,
                                          const char* language_folder,
                                          const char* cache_folder) {
  emulator::toolchain = {compiler, language_folder, cache_folder};
}
