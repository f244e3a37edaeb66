// The linker sends a kernel library's `delete` here. Each block is in
// quarantine for a while, so that its addresses cannot be handed out again.

#include <malloc.h>

#include <cstdlib>
#include <deque>
#include <mutex>

#include "control.h"

namespace emulator {
namespace {

constexpr size_t kMaxBlocks = 2048;
constexpr size_t kMaxBytes = 2 << 20;

struct Block {
  char* start;
  size_t bytes;
};

struct Quarantine {
  std::mutex mutex;
  std::deque<Block> blocks;
  size_t bytes = 0;
};

Quarantine& TheQuarantine() {
  // Never destroyed: libraries still free memory at exit.
  static auto& held = *new Quarantine;
  return held;
}

[[maybe_unused]] void AddToQuarantine(void* start) {
  const size_t bytes = malloc_usable_size(start);
  if (bytes > kMaxBytes) return std::free(start);
  Quarantine& held = TheQuarantine();
  const std::lock_guard lock(held.mutex);
  held.blocks.push_back({static_cast<char*>(start), bytes});
  held.bytes += bytes;
  while (held.blocks.size() > kMaxBlocks || held.bytes > kMaxBytes) {
    held.bytes -= held.blocks.front().bytes;
    std::free(held.blocks.front().start);
    held.blocks.pop_front();
  }
}

}  // namespace

bool WasAnyFreed(const std::vector<const char*>& addresses) {
  Quarantine& held = TheQuarantine();
  const std::lock_guard lock(held.mutex);
  for (const Block& block : held.blocks) {
    for (const char* address : addresses) {
      if (address >= block.start && address < block.start + block.bytes)
        return true;
    }
  }
  return false;
}

}  // namespace emulator

// AddressSanitizer does the same job, and must see each delete itself.
#if __has_feature(address_sanitizer)
#define WRAP_DELETE(symbol, original) \
  EMULATOR_EXPORT void __wrap_##symbol(void* start) { original(start); }
#else
#define WRAP_DELETE(symbol, original)                 \
  EMULATOR_EXPORT void __wrap_##symbol(void* start) { \
    emulator::AddToQuarantine(start);                 \
  }
#endif

// As WRAPPED_DELETES in build/toolchain.py. Two of them are also given a size.
WRAP_DELETE(_ZdlPv, operator delete)
WRAP_DELETE(_ZdlPvm, operator delete)
WRAP_DELETE(_ZdaPv, operator delete[])
WRAP_DELETE(_ZdaPvm, operator delete[])
