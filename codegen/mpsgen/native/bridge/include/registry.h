// The generated kernels of one library, wrapped so that Paddle can call them
// as CPU kernels.

#pragma once

#include <atomic>
#include <deque>
#include <stdexcept>

#include "arguments.h"
#include "controls.h"
#include "listener.h"
#include "paddle/phi/backends/mps/mps_context.h"

#define BRIDGE_EXPORT extern "C" __attribute__((visibility("default")))

namespace bridge {

struct Slot;

// An id<MTLDevice>, or null if there is none.
void* DefaultDevice();

// One generated kernel, for one dtype.
struct Registered {
  const char* name;
  const void* library;
  phi::KernelKey key;
  // It takes an MPSContext, then the kernel's arguments.
  void* function;
  // Runs this very kernel.
  phi::Kernel direct;
  // Goes into Paddle's factory, and looks up the active kernel on each call.
  phi::Kernel trampoline;
  Slot* slot = nullptr;
  std::atomic<int64_t> calls{0};
  std::atomic<int64_t> declined{0};
};

// The library's kernels of that name: one for each dtype.
std::deque<Registered>& KernelsNamed(const std::string& name);

// Where a call goes: to a generated kernel, or else to Paddle's own function.
struct Route {
  Registered* generated;
  void* displaced;
  bool is_eager = false;
  // The same function, without the call counter before it.
  void* uncounted = nullptr;
  Listener* thread_listener = nullptr;
};

Route RouteThroughSlot(const Registered& kernel);

// Paddle's own kernel, while it is swapped out. Otherwise null.
const phi::Kernel* DisplacedBy(const Registered& kernel);

// All libraries of a process share one table of slots.
bool IsClaimed(const Slots& slots,
               const std::string& name,
               const phi::KernelKey& key);

// A kernel's own function, even once the call counter has put a forwarder
// before it.
void* FunctionOf(const Slots& slots, const phi::Kernel& kernel);
void AddForwarder(Slots* slots, void* forwarder, void* function);

// Paddle's unpacking has no room for a route, so one is left here for it.
Route& NextRoute();

// Frees the buffers that a hand-written kernel got through mps_utils.h.
void ReleaseStagingBuffers(bool keeps_writes);

// A call whose argument types are hidden, so that Attempt is compiled once.
struct BoundCall {
  virtual void Describe(CallArguments* arguments) const = 0;
  virtual void Run() const = 0;
};

// Runs the generated kernel, between the listeners' Enter and Leave. Returns
// null, or the function of Paddle's that must take over.
void* Attempt(const Route& route, const BoundCall& bound);

template <typename Describer, typename Runner>
struct BoundLambdas : BoundCall {
  BoundLambdas(Describer describe, Runner run) : describe(describe), run(run) {}
  void Describe(CallArguments* all) const override { describe(all); }
  void Run() const override { run(); }

  Describer describe;
  Runner run;
};

// Paddle's function may be behind a forwarder, which has another type.
template <typename... Args>
[[clang::no_sanitize("function")]] void FollowNextRoute(
    const phi::CPUContext& host, Args... args) {
  const Route route = NextRoute();
  const BoundLambdas bound(
      [&](CallArguments* all) { (all->Add(args), ...); },
      [&] {
        reinterpret_cast<void (*)(const phi::MPSContext&, Args...)>(
            route.generated->function)(phi::MPSContext(host), args...);
      });
  void* fallback = route.generated ? Attempt(route, bound) : route.displaced;
  if (!fallback) return;
  reinterpret_cast<void (*)(const phi::DeviceContext&, Args...)>(fallback)(
      host, args...);
}

// Eager mode calls a kernel's own function. Static graphs go through Paddle's
// unpacking, which is slow to compile, so it is made once for each signature.
struct Unpacker {
  void (*compute)(phi::KernelContext*);
  phi::KernelArgsParseFn parse;
};

template <typename... Args>
Unpacker UnpackerFor() {
  using Function = decltype(&FollowNextRoute<Args...>);
  return {phi::KernelImpl<Function, &FollowNextRoute<Args...>>::Compute,
          phi::KernelArgsParseFunctor<Function>::Parse};
}

Registered* Add(const char* name,
                phi::DataType dtype,
                void* function,
                void* eager_entry,
                Unpacker unpacker,
                phi::KernelArgsDefFn configure);

template <auto function>
struct Wrapped;

template <typename... Args, void (*function)(const phi::MPSContext&, Args...)>
struct Wrapped<function> {
  static inline Registered* registered = nullptr;

  static void EnterFromEagerMode(const phi::CPUContext& host, Args... args) {
    NextRoute() = RouteThroughSlot(*registered);
    NextRoute().is_eager = true;
    FollowNextRoute<Args...>(host, args...);
  }

  static bool Register(const char* name,
                       phi::DataType dtype,
                       phi::KernelArgsDefFn configure) {
    registered = Add(name,
                     dtype,
                     reinterpret_cast<void*>(function),
                     reinterpret_cast<void*>(EnterFromEagerMode),
                     UnpackerFor<Args...>(),
                     configure);
    return true;
  }
};

template <typename Kernel, typename... Types>
bool Register(const char* name) {
  return (Wrapped<Kernel::template kFunction<Types>>::Register(
              name, phi::CppTypeToDataType<Types>::Type(), Kernel::Configure) &&
          ...);
}

}  // namespace bridge
