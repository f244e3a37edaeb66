// The library's table of kernels, their counts, and what Paddle has for each.

#include <cxxabi.h>
#include <dlfcn.h>
#include <pthread.h>

#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

const char* KindOf(const std::type_index& input) {
  if (input == typeid(const phi::DenseTensor&)) return "tensor ";
  if (input == typeid(const paddle::optional<phi::DenseTensor>&))
    return "optional ";
  if (input == typeid(const std::vector<const phi::DenseTensor*>&))
    return "tensors ";
  return "other ";
}

std::string Signature(const phi::Kernel& kernel) {
  std::ostringstream text;
  const phi::KernelArgsDef& args = kernel.args_def();
  for (const auto& input : args.input_defs()) text << KindOf(input.type_index);
  for (const auto& attribute : args.attribute_defs())
    text << attribute.type_index << ' ';
  for (const auto& output : args.output_defs())
    text << (output.type_index == typeid(phi::DenseTensor*) ? "out " : "outs ");
  return text.str();
}

// Empty if the library does not export the function.
std::string SymbolAt(void* function) {
  Dl_info info;
  if (!dladdr(function, &info) || info.dli_saddr != function) return "";
  char* plain = abi::__cxa_demangle(info.dli_sname, nullptr, nullptr, nullptr);
  const std::string symbol = plain ? plain : "";
  std::free(plain);
  return symbol;
}

bool IsDenseCpuKernel(const phi::KernelKey& key) {
  return key.backend() == phi::Backend::CPU &&
         key.layout() == phi::DataLayout::ALL_LAYOUT;
}

const char* Keep(std::string text) {
  static thread_local std::string kept;
  return (kept = std::move(text)).c_str();
}

// Guards the table of kernels, and that of their fallbacks.
std::mutex& TablesMutex() {
  static auto& mutex = *new std::mutex;
  // A child must not inherit the lock from a thread that it does not have.
  [[maybe_unused]] static const int is_fork_safe = pthread_atfork(
      [] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

// The calls that a generated kernel has left to Paddle's.
struct Fallbacks {
  // A message may hold a shape, so there could be any number of them.
  static constexpr size_t kMaxMessages = 4;

  int64_t host_calls = 0;
  std::set<std::string> decline_messages;
};

auto& fallbacks = *new std::map<const Registered*, Fallbacks>;
std::atomic<int64_t> eager_calls{0};

void NoteHostCall(const Registered* kernel) {
  const std::lock_guard<std::mutex> lock(TablesMutex());
  ++fallbacks[kernel].host_calls;
}

void NoteDecline(const Registered* kernel, const std::string& message) {
  const std::lock_guard<std::mutex> lock(TablesMutex());
  std::set<std::string>& messages = fallbacks[kernel].decline_messages;
  if (messages.size() < Fallbacks::kMaxMessages) messages.insert(message);
}

// Tells the listeners of a call. One that ends without Leave has raised.
class RunningCall {
 public:
  RunningCall(const Route& route, const BoundCall& bound)
      : call_{route.generated->name,
              route.generated->key.dtype(),
              route.generated->library,
              route.is_eager,
              /*replaces_cpu_kernel=*/route.displaced != nullptr},
        listeners_{route.thread_listener, GlobalListener()} {
    if (listeners_[0] || listeners_[1]) bound.Describe(&call_.arguments);
  }
  ~RunningCall() {
    if (is_running_) Leave(Outcome::kRaised);
  }

  bool RunsOnHost() const {
    return call_.replaces_cpu_kernel && listeners_[0] &&
           listeners_[0]->RunsOnHost(call_);
  }

  void Enter() {
    is_running_ = true;
    for (Listener* listener : listeners_) {
      if (listener) listener->Enter(call_);
    }
  }

  void Leave(Outcome outcome) {
    is_running_ = false;
    ReleaseStagingBuffers(/*keeps_writes=*/outcome == Outcome::kFinished);
    for (Listener* listener : listeners_) {
      if (listener) listener->Leave(call_, outcome);
    }
  }

 private:
  KernelCall call_;
  Listener* const listeners_[2];
  bool is_running_ = false;
};

}  // namespace

std::deque<Registered>& KernelsNamed(const std::string& name) {
  static auto& registry = *new std::map<std::string, std::deque<Registered>>;
  const std::lock_guard<std::mutex> lock(TablesMutex());
  return registry[name];
}

Route& NextRoute() {
  static thread_local Route route;
  return route;
}

const void* ThisLibrary() {
  static char address;
  return &address;
}

std::atomic<Listener*>& GlobalListener() {
  static std::atomic<Listener*> listener{nullptr};
  return listener;
}

void* Attempt(const Route& route, const BoundCall& bound) {
  RunningCall call(route, bound);
  if (call.RunsOnHost()) {
    ++route.generated->calls;
    NoteHostCall(route.generated);
    return route.uncounted;
  }
  try {
    call.Enter();
    bound.Run();
    call.Leave(Outcome::kFinished);
  } catch (const common::enforce::EnforceNotMet& error) {
    // mpsgen::Decline raises with this code.
    if (error.code() != common::ErrorCode::UNIMPLEMENTED || !route.displaced)
      throw;
    call.Leave(Outcome::kDeclined);
    ++route.generated->declined;
    NoteDecline(route.generated, error.simple_error_str());
    return route.displaced;
  } catch (const std::runtime_error& refusal) {
    // Paddle's Python bindings lose the message of any error but Paddle's own.
    PADDLE_THROW(common::errors::PreconditionNotMet("%s", refusal.what()));
  }
  ++route.generated->calls;
  if (route.is_eager) ++eager_calls;
  return nullptr;
}

Registered* Add(const char* name,
                phi::DataType dtype,
                void* function,
                void* eager_entry,
                Unpacker unpacker,
                phi::KernelArgsDefFn configure) {
  Registered* added = &KernelsNamed(name).emplace_back();
  added->name = name;
  added->library = ThisLibrary();
  added->key = {phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype};
  added->function = function;
  added->direct = phi::Kernel(
      [=](phi::KernelContext* context) {
        NextRoute() = {added, nullptr, /*is_eager=*/true};
        unpacker.compute(context);
      },
      nullptr);
  added->trampoline = phi::Kernel(
      [=](phi::KernelContext* context) {
        NextRoute() = RouteThroughSlot(*added);
        unpacker.compute(context);
      },
      eager_entry);
  for (phi::Kernel* kernel : {&added->direct, &added->trampoline}) {
    unpacker.parse(added->key, kernel->mutable_args_def());
    configure(added->key, kernel);
  }
  return added;
}

// The kinds of a kernel's arguments: ours, or Paddle's. Empty if there is none.
BRIDGE_EXPORT const char* BridgeSignature(const char* name, bool ours) {
  if (ours && !KernelsNamed(name).empty())
    return Keep(Signature(KernelsNamed(name).front().direct));
  for (const auto& [key, kernel] :
       phi::KernelFactory::Instance().SelectKernelMap(name)) {
    if (!ours && key.layout() == phi::DataLayout::ALL_LAYOUT)
      return Keep(Signature(kernel));
  }
  return "";
}

// The C++ symbol behind one of Paddle's CPU kernels of that name, if it is
// known.
BRIDGE_EXPORT const char* BridgeSymbol(const Slots* slots, const char* name) {
  for (const auto& [key, kernel] :
       phi::KernelFactory::Instance().SelectKernelMap(name)) {
    if (IsDenseCpuKernel(key))
      return Keep(SymbolAt(FunctionOf(*slots, kernel)));
  }
  return "";
}

// The dtype of one such kernel, and then the one that it asks of each input.
BRIDGE_EXPORT const char* BridgeInputTypes(const char* name) {
  std::string text;
  for (const auto& [key, kernel] :
       phi::KernelFactory::Instance().SelectKernelMap(name)) {
    const bool is_best = key.dtype() == phi::DataType::FLOAT32;
    if (!IsDenseCpuKernel(key) || !(text.empty() || is_best)) continue;
    text = phi::DataTypeToString(key.dtype());
    for (const auto& input : kernel.args_def().input_defs())
      text += " " + (input.dtype == phi::DataType::UNDEFINED
                         ? "any"
                         : phi::DataTypeToString(input.dtype));
  }
  return Keep(text);
}

// How many calls the generated kernel has finished, or has declined.
BRIDGE_EXPORT int64_t BridgeCalls(const char* name, bool declined) {
  int64_t calls = 0;
  for (const Registered& each : KernelsNamed(name))
    calls += declined ? each.declined : each.calls;
  return calls;
}

// How many of its finished calls were left to the host: see RunsOnHost.
BRIDGE_EXPORT int64_t BridgeHostCalls(const char* name) {
  const std::deque<Registered>& kernels = KernelsNamed(name);
  const std::lock_guard<std::mutex> lock(TablesMutex());
  int64_t calls = 0;
  for (const Registered& each : kernels) calls += fallbacks[&each].host_calls;
  return calls;
}

// The errors with which it declined calls in one dtype, one after another.
BRIDGE_EXPORT const char* BridgeDeclineMessages(const char* name,
                                                const char* dtype) {
  const std::deque<Registered>& kernels = KernelsNamed(name);
  const std::lock_guard<std::mutex> lock(TablesMutex());
  std::string text;
  for (const Registered& each : kernels) {
    if (phi::DataTypeToString(each.key.dtype()) != dtype) continue;
    for (const std::string& message : fallbacks[&each].decline_messages)
      text += message + "\n";
  }
  return Keep(text);
}

// How many calls, of all generated kernels, came from eager mode.
BRIDGE_EXPORT int64_t BridgeEagerCalls() { return eager_calls; }

}  // namespace bridge
