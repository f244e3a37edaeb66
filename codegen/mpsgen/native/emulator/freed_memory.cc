// The linker sends a kernel library's `delete` here. Each block is held back
// for a while, so that its addresses cannot be handed out again.

#include "freed_memory.h"

#include <malloc.h>

#include <cstdlib>
#include <deque>
#include <mutex>

#include "control.h"

namespace emulator {
namespace {

constexpr size_t kMostBlocks = 2048;
constexpr size_t kMostBytes = 2 << 20;

struct Block {
  char* start;
  size_t bytes;
};

struct HeldBack {
  std::mutex mutex;
  std::deque<Block> blocks;
  size_t bytes = 0;
};

HeldBack& Held() {
  // Never destroyed: libraries still free memory at exit.
  static auto& held = *new HeldBack;
  return held;
}

[[maybe_unused]] void HoldBack(void* start) {
  const size_t bytes = malloc_usable_size(start);
  if (bytes > kMostBytes) return std::free(start);
  HeldBack& held = Held();
  const std::lock_guard lock(held.mutex);
  held.blocks.push_back({static_cast<char*>(start), bytes});
  held.bytes += bytes;
  while (held.blocks.size() > kMostBlocks || held.bytes > kMostBytes) {
    held.bytes -= held.blocks.front().bytes;
    std::free(held.blocks.front().start);
    held.blocks.pop_front();
  }
}

}  // namespace

bool WasAnyFreed(const std::vector<const char*>& addresses) {
  HeldBack& held = Held();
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
    emulator::HoldBack(start);                        \
  }
#endif

// As WRAPPED_DELETES in build/toolchain.py. Two of them are also given a size.
WRAP_DELETE(_ZdlPv, operator delete)
WRAP_DELETE(_ZdlPvm, operator delete)
WRAP_DELETE(_ZdaPv, operator delete[])
WRAP_DELETE(_ZdaPvm, operator delete[])
