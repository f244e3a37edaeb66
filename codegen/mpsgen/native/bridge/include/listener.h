// The one callback around a kernel call, for whole programs and `run
// --compare`.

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
  // Tells the libraries of a process apart: see ThisLibrary.
  const void* library;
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

  // Whether Paddle's CPU kernel is to serve this call, which then counts as
  // generated. If so, Enter and Leave are not called.
  virtual bool RunsOnHost(const KernelCall& call) { return false; }

  // Around a generated kernel.
  virtual void Enter(const KernelCall& call) = 0;
  virtual void Leave(const KernelCall& call, Outcome outcome) = 0;

  // Before one of Paddle's own kernels, once the call counter has started.
  // Eager mode has no context.
  virtual void EnterCpu(const std::string& name, phi::KernelContext* context) {}
};

const void* ThisLibrary();

struct Slots;
// The listener for this thread's calls in any library, or null.
Listener*& ThreadListener(const Slots& slots);
// The listener for this library's calls on all threads, or null.
std::atomic<Listener*>& GlobalListener();

}  // namespace bridge
