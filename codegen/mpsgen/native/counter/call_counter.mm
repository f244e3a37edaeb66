// Counts every call of Paddle's own kernels: in eager mode, in a gradient, in a
// static graph and in a predictor. On request it times them too.

#include <chrono>
#include <set>
#include <string>
#include <string_view>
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
  // False if its arguments may not fit those of CallTimed.
  bool fits_timed_call;
  std::atomic<int64_t> calls{0};
  std::atomic<int64_t> nanoseconds{0};

  bool is_view() const { return key.layout() == phi::DataLayout::STRIDED; }
};

Counted counted[kMostKernels];
size_t kernel_count = 0;
const Slots* shared_slots = nullptr;
std::atomic<bool> is_timing{false};
thread_local bool is_paused = false;

// Returns whether the call is to be timed.
bool Count(Counted* kernel, phi::KernelContext* context) {
  if (Listener* listener = ThreadListener(*shared_slots))
    listener->EnterCpu(kernel->name, context);
  if (is_paused) return false;
  ++kernel->calls;
  return is_timing;
}

// Adds its own lifetime to a kernel's time, even if the kernel throws.
class CallTimer {
 public:
  explicit CallTimer(Counted* kernel) : kernel_(kernel) {}
  ~CallTimer() {
    kernel_->nanoseconds +=
        std::chrono::nanoseconds(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Counted* const kernel_;
  const Clock::time_point start_ = Clock::now();
};

bool ReadsInputValues(const std::string& kernel) {
  constexpr std::string_view kOnlyShapes =
      " empty_like full_batch_size_like full_like is_empty numel shape shape64 "
      "share_buffer share_data ";
  return kOnlyShapes.find(" " + kernel + " ") == kOnlyShapes.npos;
}

// In a whole program, the first read of a deferred result waits for the GPU.
// That wait is no part of a kernel's time, so it is made before the kernel.
void AwaitInputs(phi::KernelContext* context) {
  for (size_t i = 0; i < context->InputsSize(); ++i) {
    const phi::TensorBase* input = context->MutableInputAt(i);
    if (!input || !phi::DenseTensor::classof(input)) continue;
    const auto& holder = static_cast<const phi::DenseTensor*>(input)->Holder();
    if (holder) holder->ptr();
  }
}

void CallFromProgram(Counted* entry,
                     const phi::Kernel& kernel,
                     phi::KernelContext* context) {
  if (!Count(entry, context)) return kernel(context);
  if (ReadsInputValues(entry->name)) AwaitInputs(context);
  const CallTimer timer(entry);
  kernel(context);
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

// A timer needs the kernel to return to it, so it must call and not jump, and
// pass on the arguments that lie on the stack. With all registers taken, each
// further intptr_t is the next 8 bytes of the stack, on x86-64 and on arm64. So
// this copies those bytes as they are, even where Apple's ABI packs several
// small arguments into one word. The words past the kernel's last argument
// belong to the caller's frame, and are only read.
constexpr size_t kStackWords = 64;

template <size_t>
using Word = intptr_t;

// A forwarder has no spare register in which to name its kernel.
thread_local Counted* kernel_to_time = nullptr;

template <size_t... word>
void CallTimed(PARAMETERS, Word<word>... stack) {
  Counted* kernel = kernel_to_time;
  const CallTimer timer(kernel);
  reinterpret_cast<void (*)(PARAMETERS, Word<word>...)>(kernel->function)(
      INTEGER_REGISTERS(AS_IT_IS), FLOAT_REGISTERS(AS_IT_IS), stack...);
}

template <size_t... word>
void* AddressOfCallTimed(std::index_sequence<word...>) {
  return reinterpret_cast<void*>(&CallTimed<word...>);
}

// An argument takes at most one word, except for a Place, which takes two.
bool FitsTimedCall(const phi::KernelArgsDef& args) {
  size_t words = args.input_defs().size() + args.output_defs().size();
  for (const auto& attribute : args.attribute_defs())
    words += attribute.type_index == phi::AttributeType::PLACE ? 2 : 1;
  return words <= kStackWords;
}

// Counts an eager call, and returns the function to jump to.
[[gnu::noinline]] Forwarder EagerTarget(size_t index) {
  Counted* kernel = &counted[index];
  if (!Count(kernel, nullptr) || !kernel->fits_timed_call)
    return reinterpret_cast<Forwarder>(kernel->function);
  kernel_to_time = kernel;
  return reinterpret_cast<Forwarder>(
      AddressOfCallTimed(std::make_index_sequence<kStackWords>()));
}

template <size_t index>
void Forward(PARAMETERS) {
  [[clang::musttail]] return EagerTarget(index)(INTEGER_REGISTERS(AS_IT_IS),
                                                FLOAT_REGISTERS(AS_IT_IS));
}

template <size_t... index>
Forwarder ForwarderAt(size_t wanted, std::index_sequence<index...>) {
  static const Forwarder forwarders[] = {Forward<index>...};
  return forwarders[wanted];
}

phi::Kernel Counting(const phi::Kernel& kernel, size_t index) {
  void* function = counted[index].function =
      kernel.GetVariadicKernelFn<void*>();
  counted[index].fits_timed_call = FitsTimedCall(kernel.args_def());
  const Forwarder forwarder =
      ForwarderAt(index, std::make_index_sequence<kMostKernels>());
  phi::Kernel counting(
      [kernel, index](phi::KernelContext* context) {
        CallFromProgram(&counted[index], kernel, context);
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
  // Each block starts with this call, and most find no kernel that is new.
  size_t paddles_count = 0;
  for (const auto& [name, kernels] : phi::KernelFactory::Instance().kernels())
    paddles_count += kernels.size();
  if (paddles_count == kernel_count) return true;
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

BRIDGE_EXPORT void CallCounterTime(bool times) { is_timing = times; }

// A line "name dtype calls nanoseconds" for each kernel that was called.
BRIDGE_EXPORT const char* CallCounterCalls() {
  static thread_local std::string text;
  text.clear();
  for (size_t i = 0; i < kernel_count; ++i) {
    const Counted& kernel = counted[i];
    if (!kernel.calls) continue;
    text += kernel.name + (kernel.is_view() ? "[view] " : " ") +
            phi::DataTypeToString(kernel.key.dtype()) + " " +
            std::to_string(kernel.calls) + " " +
            std::to_string(kernel.nanoseconds) + "\n";
  }
  return text.c_str();
}

}  // namespace bridge
