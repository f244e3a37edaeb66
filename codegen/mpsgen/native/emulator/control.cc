#include "control.h"

#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace emulator {

Settings settings;
Counts counts;

void Refuse(const std::string& what) {
  throw std::runtime_error("Metal emulator: " + what);
}

void RequireMacOS(int tenths, const char* call) {
  if (settings.macos >= tenths) return;
  Refuse(std::string(call) + " needs macOS " + std::to_string(tenths / 10) +
         "." + std::to_string(tenths % 10));
}

namespace {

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
}  // namespace emulator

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
