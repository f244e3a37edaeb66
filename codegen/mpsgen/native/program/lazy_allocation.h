// The memory of a tensor whose values the GPU has not computed yet.
//
// Paddle reaches a tensor's bytes only through Allocation::ptr, which is
// virtual. This one runs the pending work first. So no kernel, shape rule,
// branch, hook or custom op can see an unfinished result.

#pragma once

#include <atomic>
#include <memory>

#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/dense_tensor.h"

namespace program {

using Holder = std::shared_ptr<phi::Allocation>;

inline const phi::DeviceContext& HostContext() {
  return *phi::DeviceContextPool::Instance().Get(phi::CPUPlace());
}

class PendingWork {
 public:
  // Any thread may call it. An error is kept, and raised later.
  virtual void FinishForHost(size_t result) noexcept = 0;

 protected:
  ~PendingWork() = default;
};

class LazyAllocation final : public phi::Allocation {
 public:
  explicit LazyAllocation(size_t bytes)
      : Allocation(nullptr, bytes, phi::CPUPlace()) {}

  void* ptr() const noexcept override {
    if (PendingWork* work = pending) work->FinishForHost(result);
    return memory ? memory->ptr() : nullptr;
  }

  // Null once the values are there.
  std::atomic<PendingWork*> pending{nullptr};
  // Which of the pending work's results it is.
  size_t result = 0;
  // Paddle's own allocation. A result that nobody reads never gets one.
  Holder memory;
  // How many tensors held that memory itself, as a parameter does.
  int64_t aliases = 0;
};

inline LazyAllocation* AsLazy(const Holder& holder) {
  return dynamic_cast<LazyAllocation*>(holder.get());
}

inline bool IsPending(const Holder& holder) {
  const LazyAllocation* lazy = AsLazy(holder);
  return lazy && lazy->pending;
}

// Paddle's own allocation behind a holder, or null if there is none yet.
inline const Holder& MemoryOf(const Holder& holder) {
  const LazyAllocation* lazy = AsLazy(holder);
  return lazy ? lazy->memory : holder;
}

}  // namespace program
