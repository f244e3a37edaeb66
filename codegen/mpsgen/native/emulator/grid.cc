// A thread runs until it ends or must wait for others. Only one that waits
// keeps a stack, so a kernel without barriers needs just one.

// The fortified _longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "grid.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstring>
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

// Stacks are reused from one dispatch to the next. New ones would lie elsewhere
// in the heap each time, and so make ever more of its pages resident.
thread_local std::vector<std::unique_ptr<char[]>> spare_stacks;

// A stack of its own. It starts through ucontext, and then switches by
// _longjmp, which makes no system call.
struct Fiber {
  Fiber() {
    if (spare_stacks.empty()) spare_stacks.emplace_back(new char[kStackBytes]);
    stack = std::move(spare_stacks.back());
    spare_stacks.pop_back();
  }

  // AddressSanitizer would remember the frames that were abandoned on it.
#if !__has_feature(address_sanitizer)
  ~Fiber() { spare_stacks.push_back(std::move(stack)); }
#endif

  std::jmp_buf paused;
  bool has_started = false;
  std::unique_ptr<char[]> stack;
};

struct Thread {
  Fiber* fiber = nullptr;
  Wait wait = Wait::kDone;
  unsigned offered = 0, mask = 0, received = 0;
};

struct Span {
  const char* start = nullptr;
  const char* end = nullptr;

  bool Holds(const char* address, size_t bytes) const {
    return address >= start && address + bytes <= end;
  }
};

class Scheduler {
 public:
  [[gnu::tls_model(
      "initial-exec")]] static inline thread_local Scheduler* current = nullptr;

  explicit Scheduler(const Grid& grid)
      : grid(grid),
        entry(grid.shader->EntryFor(grid.function, 0)),
        threads_(grid.group_size) {
    for (const auto* bindings : {&grid.buffers, &grid.threadgroup_memory}) {
      for (const auto& [index, bound] : *bindings) {
        const Span span = {bound.bytes.get(), bound.bytes.get() + bound.length};
        readable_.push_back(span);
        if (bound.is_writable) writable_.push_back(span);
      }
    }
    for (const auto& [index, bound] : grid.buffers) buffers[index] = &bound;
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
    Yield();
    return thread;
  }

  // Exceptions cannot cross a shader's frames, so its stack is abandoned.
  [[noreturn]] void Fail(const char* what) {
    failure_ = what;
    _longjmp(scheduler_context_, 1);
  }

  // This runs for each load and store, so the likeliest answers come first.
  [[gnu::always_inline]] void CheckAccess(const void* pointer,
                                          size_t bytes,
                                          bool writes,
                                          size_t alignment = 1) {
    const char* address = static_cast<const char*>(pointer);
    ++accesses;
    if (stack_.Holds(address, bytes)) return;
    if (reinterpret_cast<uintptr_t>(address) & (alignment - 1) ||
        !(writes ? last_written_ : last_read_).Holds(address, bytes))
      SearchMemory(address, bytes, writes, alignment);
  }

  const Grid& grid;
  std::array<const Bound*, kBufferSlots> buffers = {};
  EntryPoint entry;
  int64_t accesses = 0;

 private:
  [[gnu::noinline]] void SearchMemory(const char* address,
                                      size_t bytes,
                                      bool writes,
                                      size_t alignment) {
    for (const Span& span : writes ? writable_ : readable_) {
      if (!span.Holds(address, bytes)) continue;
      if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
        Fail("a shader makes a misaligned access");
      (writes ? last_written_ : last_read_) = span;
      return;
    }
    if (!writes && IsShadersConstant(address)) return;
    Fail(writes ? "a shader writes outside its buffers"
                : "a shader reads outside its buffers");
  }

  [[gnu::noinline]] bool IsShadersConstant(const char* address) const {
    Dl_info own, accessed;
    dladdr(reinterpret_cast<void*>(entry), &own);
    return dladdr(address, &accessed) && accessed.dli_fbase == own.dli_fbase;
  }

  // A fiber's whole life.
  static void Serve() {
    for (;;) {
      current->RunThreads();
      current->Yield();
    }
  }

  void RunThreads() {
    while (started_ < grid.group_size) {
      // Nothing promises an order, so it changes from group to group.
      const unsigned turn = started_++;
      const unsigned tid = group_ % 2 ? turn : grid.group_size - 1 - turn;
      running_ = &threads_[tid];
      entry(group_, grid.group_size, tid);
      threads_[tid].wait = Wait::kDone;
    }
  }

  [[gnu::noinline]] void Yield() {
    if (!_setjmp(fiber_->paused)) _longjmp(scheduler_context_, 1);
  }

  [[gnu::noinline]] void SwitchTo(Fiber* fiber) {
    fiber_ = fiber;
    stack_ = {fiber->stack.get(), fiber->stack.get() + kStackBytes};
    if (!_setjmp(scheduler_context_)) {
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
    for (size_t turn = 0; turn < end - first; ++turn) {
      // As at the start, the order changes from group to group.
      running_ = &threads_[group_ % 2 ? first + turn : end - 1 - turn];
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
        for (size_t tid = first; tid < end; ++tid) {
          const size_t partner = tid ^ threads_[tid].mask;
          Require(first <= partner && partner < end,
                  "a shuffle reads outside its SIMD group");
          threads_[tid].received = threads_[partner].offered;
        }
        Resume(first, end);
      }
    }
  }

  Span stack_, last_read_, last_written_;
  std::vector<Span> readable_, writable_;
  std::vector<Thread> threads_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::jmp_buf scheduler_context_;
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
  if (index >= kBufferSlots || !Current().buffers[index])
    Current().Fail("a buffer is not bound");
  const Bound& bound = *Current().buffers[index];
  if (bound.length < least_bytes)
    Current().Fail("a buffer is shorter than its parameter");
  if (reinterpret_cast<uintptr_t>(bound.bytes.get()) & (alignment - 1))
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
  const size_t alignment = size_t{1} << std::countr_zero(bytes | 16);
  Current().CheckAccess(from, bytes, false, alignment);
  Current().CheckAccess(to, bytes, true, alignment);
  return std::memmove(to, from, bytes);
}

EMULATOR_EXPORT void* metal_check_memset(void* to, int byte, size_t bytes) {
  Current().CheckAccess(to, bytes, true);
  return std::memset(to, byte, bytes);
}

}  // namespace emulator
