// The generated kernels of one library, wrapped so that Paddle can call them
// as CPU kernels.

#pragma once

#include <atomic>
#include <deque>
#include <stdexcept>

#include "paddle/phi/backends/mps/mps_context.h"

#define BRIDGE_EXPORT extern "C" __attribute__((visibility("default")))

namespace bridge {

struct Registered {
  const char* name;
  phi::KernelKey key;
  phi::Kernel kernel;
  const std::atomic<int64_t>* calls;
};

std::deque<Registered>& Registry();

// Eager mode calls a kernel's own function. Static graphs go through Paddle's
// unpacking, which is slow to compile, so it is made once for each signature.
struct Unpacker {
  void (*compute)(phi::KernelContext*);
  phi::KernelArgsParseFn parse;
};

void*& NextFunction();

template <typename... Args>
void CallNextFunction(const phi::CPUContext& host, Args... args) {
  reinterpret_cast<void (*)(const phi::DeviceContext&, Args...)>(
      NextFunction())(host, args...);
}

template <typename... Args>
Unpacker UnpackerFor() {
  using Function = decltype(&CallNextFunction<Args...>);
  return {phi::KernelImpl<Function, &CallNextFunction<Args...>>::Compute,
          phi::KernelArgsParseFunctor<Function>::Parse};
}

bool Add(const char* name,
         phi::DataType dtype,
         void* function,
         Unpacker unpacker,
         phi::KernelArgsDefFn configure,
         const std::atomic<int64_t>* calls);

// Paddle's Python bindings lose the message of any error but Paddle's own.
[[noreturn]] inline void ThrowForPaddle(const std::runtime_error& refusal) {
  PADDLE_THROW(common::errors::PreconditionNotMet("%s", refusal.what()));
}

template <auto function>
struct Wrapped;

template <typename... Args, void (*function)(const phi::MPSContext&, Args...)>
struct Wrapped<function> {
  static inline std::atomic<int64_t> calls{0};

  static void Call(const phi::DeviceContext& host, Args... args) {
    try {
      function(phi::MPSContext(host), args...);
    } catch (const std::runtime_error& refusal) {
      ThrowForPaddle(refusal);
    }
    ++calls;
  }

  static bool Register(const char* name,
                       phi::DataType dtype,
                       phi::KernelArgsDefFn configure) {
    return Add(name,
               dtype,
               reinterpret_cast<void*>(Call),
               UnpackerFor<Args...>(),
               configure,
               &calls);
  }
};

template <typename Kernel, typename... Types>
bool Register(const char* name) {
  return (Wrapped<Kernel::template kFunction<Types>>::Register(
              name, phi::CppTypeToDataType<Types>::Type(), Kernel::Configure) &&
          ...);
}

}  // namespace bridge
