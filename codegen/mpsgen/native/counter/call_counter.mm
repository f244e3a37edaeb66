// Counts every call of Paddle's own kernels: in eager mode, in a gradient, in a
// static graph and in a predictor.

#include <set>
#include <string>
#include <utility>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

// Paddle 3.3.1 has some 6,000 kernels, counting each dtype.
constexpr size_t kMostKernels = 8192;

struct Counted {
  std::string name;
  phi::KernelKey key;
  void* function;
  std::atomic<int64_t> calls{0};

  bool is_view() const { return key.layout() == phi::DataLayout::STRIDED; }
};

Counted counted[kMostKernels];
size_t kernel_count = 0;
const Slots* shared_slots = nullptr;
thread_local bool is_paused = false;

// The function that eager mode is to call.
[[gnu::noinline]] void* Count(size_t index, phi::KernelContext* context) {
  Counted& kernel = counted[index];
  if (Listener* listener = ThreadListener(*shared_slots))
    listener->EnterCpu(kernel.name, context);
  if (!is_paused) ++kernel.calls;
  return kernel.function;
}

// Eager mode calls a kernel through a pointer of that kernel's own type. A
// forwarder names every register that can hold an argument, and then jumps, so
// that the registers and the stack reach any kernel as they were.
#if defined(__x86_64__)
#define INTEGER_REGISTERS(X) X(a), X(b), X(c), X(d), X(e), X(f)
#else
#define INTEGER_REGISTERS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h)
#endif
#define FLOAT_REGISTERS(X) X(s), X(t), X(u), X(v), X(w), X(x), X(y), X(z)
#define AS_INTEGER(name) intptr_t name
#define AS_FLOAT(name) double name
#define AS_IT_IS(name) name
#define PARAMETERS INTEGER_REGISTERS(AS_INTEGER), FLOAT_REGISTERS(AS_FLOAT)

using Forwarder = void (*)(PARAMETERS);

template <size_t index>
void Forward(PARAMETERS) {
  [[clang::musttail]] return reinterpret_cast<Forwarder>(Count(index, nullptr))(
      INTEGER_REGISTERS(AS_IT_IS), FLOAT_REGISTERS(AS_IT_IS));
}

template <size_t... index>
Forwarder ForwarderAt(size_t wanted, std::index_sequence<index...>) {
  static const Forwarder forwarders[] = {Forward<index>...};
  return forwarders[wanted];
}

phi::Kernel Counting(const phi::Kernel& kernel, size_t index) {
  void* function = counted[index].function =
      kernel.GetVariadicKernelFn<void*>();
  const Forwarder forwarder =
      ForwarderAt(index, std::make_index_sequence<kMostKernels>());
  phi::Kernel counting(
      [kernel, index](phi::KernelContext* context) {
        Count(index, context);
        kernel(context);
      },
      function ? reinterpret_cast<void*>(forwarder) : nullptr);
  *counting.mutable_args_def() = kernel.args_def();
  counting.get_kerneltype_forvar_fn_ = kernel.get_kerneltype_forvar_fn_;
  counting.check_if_onednn_kernel_support_ =
      kernel.check_if_onednn_kernel_support_;
  return counting;
}

}  // namespace

// Counts each kernel for the rest of the process. One that is swapped out now
// is left to a later call. False if Paddle has too many kernels.
BRIDGE_EXPORT bool CallCounterStart(Slots* slots) {
  shared_slots = slots;
  static auto& known = *new std::set<std::pair<std::string, uint32_t>>;
  for (auto& [name, kernels] : phi::KernelFactory::Instance().kernels()) {
    for (auto& [key, kernel] : kernels) {
      if (IsClaimed(*slots, name, key)) continue;
      if (!known.emplace(name, key.hash_value()).second) continue;
      if (kernel_count == kMostKernels) return false;
      counted[kernel_count].name = name;
      counted[kernel_count].key = key;
      kernel = Counting(kernel, kernel_count);
      AddForwarder(slots,
                   kernel.GetVariadicKernelFn<void*>(),
                   counted[kernel_count++].function);
    }
  }
  return true;
}

// For this thread.
BRIDGE_EXPORT void CallCounterPause(bool pauses) { is_paused = pauses; }

// As "name=calls ", once for each dtype that was called.
BRIDGE_EXPORT const char* CallCounterCalls() {
  static thread_local std::string text;
  text.clear();
  for (size_t i = 0; i < kernel_count; ++i) {
    if (const int64_t calls = counted[i].calls)
      text += counted[i].name + (counted[i].is_view() ? "[view]=" : "=") +
              std::to_string(calls) + " ";
  }
  return text.c_str();
}

}  // namespace bridge
