// Puts generated kernels in the place of Paddle's, and takes them out again.
//
// From the first claim on a slot to the last release, Paddle's factory holds a
// trampoline, which looks up the active kernel on each call. So claims may end
// in any order, and a static graph that copied the trampoline follows them too.
//
// Metal does not survive a fork, so in a child each call goes to Paddle's own
// kernel.

#include <pthread.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {

// One kernel name and dtype. Python's lock guards all but the atomics.
struct Slot {
  std::vector<Registered*> claims;
  std::optional<phi::Kernel> paddles_kernel;
  std::atomic<Registered*> holder{nullptr};
  std::atomic<void*> paddles_function{nullptr};
  std::atomic<void*> uncounted_function{nullptr};
  const Slots* table = nullptr;
};

struct Slots : std::map<std::pair<std::string, phi::DataType>, Slot> {
  // For each forwarder of the call counter, Paddle's function behind it.
  std::map<void*, void*> forwarded;
  bool is_forked_child = false;
  // Each library has its own copy of a thread_local, so all use the first's.
  Listener*& (*thread_listener)() = []() -> Listener*& {
    static thread_local Listener* listener = nullptr;
    return listener;
  };
};

namespace {

phi::KernelKeyMap& PaddlesKernels(const Registered& kernel) {
  return phi::KernelFactory::Instance().kernels()[kernel.name];
}

void Claim(Slot* slot, Registered* kernel) {
  kernel->slot = slot;
  slot->holder = kernel;
  slot->claims.push_back(kernel);
  if (slot->claims.size() > 1) return;
  phi::KernelKeyMap& kernels = PaddlesKernels(*kernel);
  if (const auto found = kernels.find(kernel->key); found != kernels.end()) {
    slot->paddles_kernel = found->second;
    slot->paddles_function = found->second.GetVariadicKernelFn<void*>();
    slot->uncounted_function = FunctionOf(*slot->table, found->second);
  }
  kernels[kernel->key] = kernel->trampoline;
}

void Release(Slot* slot, Registered* kernel) {
  std::vector<Registered*>& claims = slot->claims;
  claims.erase(std::find(claims.rbegin(), claims.rend(), kernel).base() - 1);
  slot->holder = claims.empty() ? nullptr : claims.back();
  if (!claims.empty()) return;
  if (slot->paddles_kernel) {
    PaddlesKernels(*kernel)[kernel->key] = *slot->paddles_kernel;
  } else {
    PaddlesKernels(*kernel).erase(kernel->key);
  }
}

}  // namespace

Listener*& ThreadListener(const Slots& slots) {
  return slots.thread_listener();
}

Route RouteThroughSlot(const Registered& kernel) {
  const Slot& slot = *kernel.slot;
  Route route{slot.holder, slot.paddles_function};
  route.uncounted = slot.uncounted_function;
  route.thread_listener = ThreadListener(*slot.table);
  if (route.generated && slot.table->is_forked_child) {
    if (!route.displaced) {
      PADDLE_THROW(common::errors::NotFound(
          "Paddle's %s has no CPU kernel for %s, and a forked process cannot "
          "use the GPU. Start it with multiprocessing's 'spawn' method.",
          kernel.name,
          phi::DataTypeToString(kernel.key.dtype())));
    }
    ++route.generated->declined;
    route.generated = nullptr;
  }
  if (!route.generated && !route.displaced) {
    PADDLE_THROW(common::errors::NotFound(
        "Paddle's %s has no CPU kernel for %s. Call it under mpsgen.activate.",
        kernel.name,
        phi::DataTypeToString(kernel.key.dtype())));
  }
  return route;
}

const phi::Kernel* DisplacedBy(const Registered& kernel) {
  const Slot* slot = kernel.slot;
  return slot && slot->holder && slot->paddles_kernel ? &*slot->paddles_kernel
                                                      : nullptr;
}

bool IsClaimed(const Slots& slots,
               const std::string& name,
               const phi::KernelKey& key) {
  const auto found = slots.find({name, key.dtype()});
  const Registered* holder =
      found == slots.end() ? nullptr : found->second.holder.load();
  return holder && holder->key == key;
}

void AddForwarder(Slots* slots, void* forwarder, void* function) {
  slots->forwarded[forwarder] = function;
}

void* FunctionOf(const Slots& slots, const phi::Kernel& kernel) {
  void* function = kernel.GetVariadicKernelFn<void*>();
  const auto found = slots.forwarded.find(function);
  return found == slots.forwarded.end() ? function : found->second;
}

// Called once in a process, for the first library that is loaded.
BRIDGE_EXPORT Slots* BridgeNewSlots() {
  static Slots* const slots = new Slots;
  pthread_atfork(nullptr, nullptr, [] { slots->is_forked_child = true; });
  return slots;
}

BRIDGE_EXPORT void BridgeClaim(Slots* slots, const char* name) {
  for (Registered& each : KernelsNamed(name)) {
    Slot* slot = &(*slots)[{name, each.key.dtype()}];
    slot->table = slots;
    Claim(slot, &each);
  }
}

BRIDGE_EXPORT void BridgeRelease(const char* name) {
  for (Registered& each : KernelsNamed(name)) Release(each.slot, &each);
}

}  // namespace bridge
