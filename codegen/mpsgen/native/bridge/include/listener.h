// The one callback around a kernel call. `capture` and `run --compare` use it.

#pragma once

#include <atomic>
#include <string>

#include "arguments.h"
#include "paddle/phi/core/kernel_context.h"

namespace bridge {

// One call of a generated kernel.
struct KernelCall {
  const char* kernel;
  phi::DataType dtype;
  bool is_eager;
  // False for a direct call, and for a dtype that Paddle has no kernel for.
  bool replaces_cpu_kernel;
  // Filled in only while there is a listener.
  CallArguments arguments;
};

enum class Outcome { kFinished, kDeclined, kRaised };

class Listener {
 public:
  virtual ~Listener() = default;

  // Around a generated kernel.
  virtual void Enter(const KernelCall& call) = 0;
  virtual void Leave(const KernelCall& call, Outcome outcome) = 0;
  // It may give the output its memory, before Paddle's allocator is asked.
  virtual void PrepareOutput(phi::DenseTensor* output, phi::DataType dtype) {}

  // Around one of Paddle's own kernels, once the call counter has started.
  // Eager mode has no context, and does not call LeaveCpu.
  virtual void EnterCpu(const std::string& name, phi::KernelContext* context) {}
  virtual void LeaveCpu(phi::KernelContext* context) {}
  // In eager mode, before a kernel that returns a view. It may give a function
  // to call instead.
  virtual void* InPlaceOfView(const std::string& name, phi::DataType dtype) {
    return nullptr;
  }
};

// The listener for this thread's calls, or null.
Listener*& ActiveListener();
// The listener for the calls of all threads, or null.
std::atomic<Listener*>& GlobalListener();

}  // namespace bridge
