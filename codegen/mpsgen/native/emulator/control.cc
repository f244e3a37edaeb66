#include "control.h"

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>

namespace emulator {

Settings settings;
Counts counts;

namespace {

// The last refusal. A caller may wrap its exception in another type.
std::mutex refusal_mutex;
std::string refusal;
bool refusal_is_unsupported = false;

[[noreturn]] void Throw(const std::string& what, bool is_unsupported) {
  const std::lock_guard<std::mutex> lock(refusal_mutex);
  refusal = what;
  refusal_is_unsupported = is_unsupported;
  throw std::runtime_error("Metal emulator: " + what);
}

}  // namespace

void Refuse(const std::string& what) { Throw(what, false); }

void RefuseUnsupported(const std::string& what) { Throw(what, true); }

void RequireMacOS(int tenths, const char* call) {
  if (settings.macos >= tenths) return;
  Refuse(std::string(call) + " needs macOS " + std::to_string(tenths / 10) +
         "." + std::to_string(tenths % 10));
}

namespace {

std::mutex functions_mutex;
std::map<std::string, bool> functions;

Number* Find(const char* wanted) {
#define FIND_SETTING(name, initial) \
  if (std::strcmp(wanted, #name) == 0) return &settings.name;
#define FIND_COUNT(name, initial) \
  if (std::strcmp(wanted, #name) == 0) return &counts.name;
  EMULATOR_SETTINGS(FIND_SETTING)
  EMULATOR_COUNTS(FIND_COUNT)
  return nullptr;
}

}  // namespace

void NoteFunction(const std::string& name, bool has_run) {
  const std::lock_guard<std::mutex> lock(functions_mutex);
  functions[name] |= has_run;
}

}  // namespace emulator

// The names of the counts, with a space after each.
EMULATOR_EXPORT const char* EmulatorCounts() {
#define COUNT_NAME(name, initial) #name " "
  return EMULATOR_COUNTS(COUNT_NAME);
}

// The shader functions compiled since the last call, as "name=1 " if one of
// that name has run and "name=0 " if none has.
EMULATOR_EXPORT const char* EmulatorTakeFunctions() {
  static thread_local std::string text;
  const std::lock_guard<std::mutex> lock(emulator::functions_mutex);
  text.clear();
  for (const auto& [name, has_run] : emulator::functions)
    text += name + (has_run ? "=1 " : "=0 ");
  emulator::functions.clear();
  return text.c_str();
}

// The last refusal, or an empty string. It is forgotten if `forgets` is set.
EMULATOR_EXPORT const char* EmulatorLastRefusal(bool forgets,
                                                bool* is_unsupported) {
  static thread_local std::string text;
  const std::lock_guard<std::mutex> lock(emulator::refusal_mutex);
  text = emulator::refusal;
  *is_unsupported = emulator::refusal_is_unsupported;
  if (forgets) emulator::refusal.clear();
  return text.c_str();
}

// A setting or a count, or -1 if there is none of that name.
EMULATOR_EXPORT int64_t EmulatorGet(const char* name) {
  const emulator::Number* number = emulator::Find(name);
  return number ? number->load() : -1;
}

EMULATOR_EXPORT bool EmulatorSet(const char* name, int64_t value) {
  emulator::Number* number = emulator::Find(name);
  if (number) *number = value;
  return number;
}

EMULATOR_EXPORT bool EmulatorIsAtLeast(const char* platform_and_version) {
  int major = 0;
  int minor = 0;
  std::sscanf(platform_and_version, "macOS %d.%d", &major, &minor);
  return emulator::settings.macos >= major * 10 + minor;
}
