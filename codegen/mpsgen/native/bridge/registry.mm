// Swaps the library's kernels into Paddle's KernelFactory, and back.

#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

struct Displaced {
  std::string name;
  phi::KernelKey key;
  std::optional<phi::Kernel> kernel;
};

using Swap = std::vector<Displaced>;

void Replace(Swap* swap,
             const std::string& name,
             const phi::KernelKey& key,
             const phi::Kernel* kernel) {
  phi::KernelKeyMap& kernels = phi::KernelFactory::Instance().kernels()[name];
  const auto found = kernels.find(key);
  swap->push_back({name, key, std::nullopt});
  if (found != kernels.end()) swap->back().kernel = found->second;
  if (kernel) {
    kernels[key] = *kernel;
  } else {
    kernels.erase(key);
  }
}

std::string Signature(const phi::Kernel& kernel) {
  std::ostringstream text;
  const phi::KernelArgsDef& args = kernel.args_def();
  for (const auto& input : args.input_defs()) {
    text << (input.type_index == typeid(const phi::DenseTensor&) ? "tensor "
                                                                 : "other ");
  }
  for (const auto& attribute : args.attribute_defs())
    text << attribute.type_index << ' ';
  for (size_t i = 0; i < args.output_defs().size(); ++i) text << "out ";
  return text.str();
}

const char* Keep(std::string text) {
  static thread_local std::string kept;
  return (kept = std::move(text)).c_str();
}

}  // namespace

std::deque<Registered>& Registry() {
  static auto& registry = *new std::deque<Registered>;
  return registry;
}

void*& NextFunction() {
  static thread_local void* function;
  return function;
}

bool Add(const char* name,
         phi::DataType dtype,
         void* function,
         Unpacker unpacker,
         phi::KernelArgsDefFn configure,
         const std::atomic<int64_t>* calls) {
  const phi::KernelKey key(
      phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype);
  phi::Kernel kernel(
      [=](phi::KernelContext* context) {
        NextFunction() = function;
        unpacker.compute(context);
      },
      function);
  unpacker.parse(key, kernel.mutable_args_def());
  configure(key, &kernel);
  Registry().push_back({name, key, kernel, calls});
  return true;
}

// The kinds of a kernel's arguments: ours, or Paddle's. Empty if there is none.
BRIDGE_EXPORT const char* BridgeSignature(const char* name, bool ours) {
  for (const Registered& each : Registry()) {
    if (ours && each.name == std::string(name))
      return Keep(Signature(each.kernel));
  }
  for (const auto& [key, kernel] :
       phi::KernelFactory::Instance().SelectKernelMap(name)) {
    if (!ours && key.layout() == phi::DataLayout::ALL_LAYOUT)
      return Keep(Signature(kernel));
  }
  return "";
}

BRIDGE_EXPORT Swap* BridgeSwapIn(const char* name) {
  auto* swap = new Swap;
  for (const Registered& each : Registry()) {
    if (each.name != std::string(name)) continue;
    Replace(swap, name, each.key, &each.kernel);
    // Paddle prefers a kernel that returns a view, which MPS does not have.
    Replace(swap,
            name,
            {phi::Backend::CPU, phi::DataLayout::STRIDED, each.key.dtype()},
            nullptr);
  }
  return swap;
}

BRIDGE_EXPORT void BridgeSwapBack(Swap* swap) {
  Swap undone;
  for (auto each = swap->rbegin(); each != swap->rend(); ++each) {
    Replace(&undone,
            each->name,
            each->key,
            each->kernel ? &*each->kernel : nullptr);
  }
  delete swap;
}

BRIDGE_EXPORT int64_t BridgeCalls(const char* name) {
  int64_t calls = 0;
  for (const Registered& each : Registry()) {
    if (std::strcmp(each.name, name) == 0) calls += *each.calls;
  }
  return calls;
}

}  // namespace bridge
