// A thread runs until it ends or must wait for others. Only one that waits
// keeps a stack, so a kernel without barriers needs just one.

// The fortified _longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "grid.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <numeric>
#include <vector>

#include "arithmetic.h"
#include "control.h"

#pragma GCC visibility push(default)
#include "language/threads.h"
#pragma GCC visibility pop

namespace emulator {
namespace {

constexpr size_t kStackBytes = 64 * 1024;

enum class Wait { kDone, kBarrier, kShuffle };

// A stack of its own. It starts through ucontext, and then switches by
// _longjmp, which makes no system call.
struct Fiber {
  std::jmp_buf paused;
  bool has_started = false;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
};

struct Thread {
  Fiber* fiber = nullptr;
  Wait wait = Wait::kDone;
  unsigned offered = 0, mask = 0, received = 0;
};

bool Holds(const char* start,
           size_t length,
           const char* address,
           size_t bytes) {
  return address >= start && address + bytes <= start + length;
}

class Scheduler {
 public:
  [[gnu::tls_model(
      "initial-exec")]] static inline thread_local Scheduler* current = nullptr;

  explicit Scheduler(const Grid& grid)
      : grid(grid),
        entry(grid.shader->plain().at(grid.function)),
        threads_(grid.group_size) {
    for (const auto* bindings : {&grid.buffers, &grid.threadgroup_memory}) {
      for (const auto& [index, bound] : *bindings) memory_.push_back(bound);
    }
  }

  void RunGroup(unsigned group) {
    group_ = group;
    for (const auto& [index, bound] : grid.threadgroup_memory)
      std::memset(bound.bytes.get(), kPoison, bound.length);
    started_ = 0;
    for (size_t used = 0; started_ < grid.group_size; ++used) {
      if (used == fibers_.size()) fibers_.push_back(std::make_unique<Fiber>());
      SwitchTo(fibers_[used].get());
    }
    RunSimdGroups(/*from_barrier=*/false);
    while (AllOrNone(0,
                     threads_.size(),
                     Wait::kBarrier,
                     "only part of a threadgroup reaches a barrier")) {
      RunSimdGroups(/*from_barrier=*/true);
    }
  }

  Thread& Pause(Wait wait, unsigned offered = 0, unsigned mask = 0) {
    Thread& thread = *running_;
    thread = {fiber_, wait, offered, mask, 0};
    GoHome();
    return thread;
  }

  // Exceptions cannot cross a shader's frames, so its stack is abandoned.
  [[noreturn]] void Fail(const char* what) {
    failure_ = what;
    _longjmp(home_, 1);
  }

  void CheckAccess(const void* pointer,
                   size_t bytes,
                   bool writes,
                   size_t alignment = 1) {
    const char* address = static_cast<const char*>(pointer);
    ++accesses;
    if (Holds(fiber_->stack.get(), kStackBytes, address, bytes)) return;
    for (const Bound& bound : memory_) {
      if (!Holds(bound.bytes.get(), bound.length, address, bytes) ||
          (writes && !bound.is_writable))
        continue;
      if (reinterpret_cast<uintptr_t>(address) % alignment)
        Fail("a shader makes a misaligned access");
      return;
    }
    Dl_info own, accessed;
    dladdr(reinterpret_cast<void*>(entry), &own);
    if (!writes && dladdr(pointer, &accessed) &&
        accessed.dli_fbase == own.dli_fbase)
      return;
    Fail(writes ? "a shader writes outside its buffers"
                : "a shader reads outside its buffers");
  }

  const Grid& grid;
  EntryPoint entry;
  int64_t accesses = 0;

 private:
  // A fiber's whole life.
  static void Serve() {
    for (;;) {
      current->RunThreads();
      current->GoHome();
    }
  }

  void RunThreads() {
    while (started_ < grid.group_size) {
      // Nothing promises an order, so it changes from group to group.
      const unsigned turn = started_++;
      const unsigned place = group_ % 2 ? turn : grid.group_size - 1 - turn;
      running_ = &threads_[place];
      entry(group_, grid.group_size, place);
      threads_[place].wait = Wait::kDone;
    }
  }

  [[gnu::noinline]] void GoHome() {
    if (!_setjmp(fiber_->paused)) _longjmp(home_, 1);
  }

  [[gnu::noinline]] void SwitchTo(Fiber* fiber) {
    fiber_ = fiber;
    if (!_setjmp(home_)) {
      if (fiber->has_started) _longjmp(fiber->paused, 1);
      fiber->has_started = true;
      ucontext_t start;
      getcontext(&start);
      start.uc_stack = {fiber->stack.get(), 0, kStackBytes};
      makecontext(&start, Serve, 0);
      setcontext(&start);
    }
    if (failure_) Refuse(failure_);
  }

  void Resume(size_t first, size_t end) {
    for (size_t place = first; place < end; ++place) {
      running_ = &threads_[place];
      SwitchTo(running_->fiber);
    }
  }

  bool AllOrNone(size_t first,
                 size_t end,
                 Wait wait,
                 const char* otherwise) const {
    const size_t waiting = std::count_if(
        &threads_[first],
        &threads_[first] + (end - first),
        [=](const Thread& thread) { return thread.wait == wait; });
    Require(waiting == 0 || waiting == end - first, otherwise);
    return waiting > 0;
  }

  // Each SIMD group runs as far ahead of the next as it can.
  void RunSimdGroups(bool from_barrier) {
    for (size_t first = 0; first < threads_.size(); first += kSimdWidth) {
      const size_t end = std::min(first + kSimdWidth, threads_.size());
      if (from_barrier) Resume(first, end);
      while (AllOrNone(first,
                       end,
                       Wait::kShuffle,
                       "only part of a SIMD group reaches a shuffle")) {
        for (size_t place = first; place < end; ++place) {
          const size_t partner = place ^ threads_[place].mask;
          Require(first <= partner && partner < end,
                  "a shuffle reads outside its SIMD group");
          threads_[place].received = threads_[partner].offered;
        }
        Resume(first, end);
      }
    }
  }

  std::vector<Bound> memory_;
  std::vector<Thread> threads_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::jmp_buf home_;
  Fiber* fiber_ = nullptr;
  Thread* running_ = nullptr;
  unsigned group_ = 0;
  unsigned started_ = 0;
  const char* failure_ = nullptr;
};

Scheduler& Current() { return *Scheduler::current; }

}  // namespace

void RunGrid(const Grid& grid) {
  const FlushSubnormals flush;
  Scheduler scheduler(grid);
  Scheduler::current = &scheduler;
  for (unsigned group = grid.groups; group-- > 0;) {
    scheduler.RunGroup(group);
    // The last two groups, of which one is full, show what the rest will cost.
    if (group + 2 == grid.groups && group > 0)
      scheduler.entry =
          grid.shader->EntryFor(grid.function, scheduler.accesses / 2 * group);
  }
}

extern "C" void* metal_buffer(unsigned index,
                              size_t least_bytes,
                              size_t alignment,
                              bool writes) {
  const auto found = Current().grid.buffers.find(index);
  if (found == Current().grid.buffers.end())
    Current().Fail("a buffer is not bound");
  const Bound& bound = found->second;
  if (bound.length < least_bytes)
    Current().Fail("a buffer is shorter than its parameter");
  if (reinterpret_cast<uintptr_t>(bound.bytes.get()) % alignment)
    Current().Fail("a buffer's offset is misaligned");
  if (writes && !bound.is_writable)
    Current().Fail("setBytes cannot serve a writable parameter");
  return bound.bytes.get();
}

extern "C" void* metal_threadgroup_memory(unsigned index) {
  const auto found = Current().grid.threadgroup_memory.find(index);
  if (found == Current().grid.threadgroup_memory.end())
    Current().Fail("threadgroup memory has no length");
  return found->second.bytes.get();
}

extern "C" void metal_barrier() { Current().Pause(Wait::kBarrier); }

extern "C" unsigned metal_shuffle_xor(unsigned bits, unsigned mask) {
  return Current().Pause(Wait::kShuffle, bits, mask).received;
}

// The calls that the shader's compiler inserts.

EMULATOR_EXPORT void metal_trap() {
  Current().Fail(
      "a shader makes a misaligned access, or divides an integer by zero");
}

#define CHECKS(suffix, bytes, ...)                          \
  EMULATOR_EXPORT void metal_check_load##suffix##_noabort(  \
      void* at __VA_OPT__(, ) __VA_ARGS__) {                \
    Current().CheckAccess(at, bytes, false);                \
  }                                                         \
  EMULATOR_EXPORT void metal_check_store##suffix##_noabort( \
      void* at __VA_OPT__(, ) __VA_ARGS__) {                \
    Current().CheckAccess(at, bytes, true);                 \
  }
CHECKS(1, 1)
CHECKS(2, 2)
CHECKS(4, 4)
CHECKS(8, 8)
CHECKS(16, 16)
CHECKS(N, bytes, size_t bytes)

EMULATOR_EXPORT void* metal_check_memcpy(void* to,
                                         const void* from,
                                         size_t bytes) {
  // The compiler does not check a struct that is copied whole, so this asks
  // for the widest alignment that its size allows.
  const size_t alignment = std::gcd(bytes, 16);
  Current().CheckAccess(from, bytes, false, alignment);
  Current().CheckAccess(to, bytes, true, alignment);
  return std::memmove(to, from, bytes);
}

EMULATOR_EXPORT void* metal_check_memset(void* to, int byte, size_t bytes) {
  Current().CheckAccess(to, bytes, true);
  return std::memset(to, byte, bytes);
}

}  // namespace emulator
