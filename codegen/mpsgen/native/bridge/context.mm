// The device, and the support header's state that tests reach into.

#include <cstring>

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen_support.h"
#include "poison.h"

namespace {

id<MTLDevice> DefaultDevice() {
  static const id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  return device;
}

}  // namespace

void* phi::MPSContext::device() const { return DefaultDevice(); }

void* phi::MPSContext::Alloc(TensorBase* base, DataType dtype) const {
  auto* tensor = static_cast<DenseTensor*>(base);
  const std::shared_ptr<Allocation> before = tensor->Holder();
  void* data = host_.Alloc(tensor, dtype);
  if (tensor->Holder() != before && tensor->numel() > 0)
    std::memset(data, kPoison, tensor->numel() * SizeOf(dtype));
  return data;
}

// Empty if there is no device.
BRIDGE_EXPORT const char* BridgeDeviceName() {
  const phi::mpsgen::AutoreleasePool pool;
  static const std::string name =
      DefaultDevice() ? [[DefaultDevice() name] UTF8String] : "";
  return name.c_str();
}

BRIDGE_EXPORT void BridgeClearCaches() {
  const phi::mpsgen::AutoreleasePool pool;
  phi::mpsgen::GraphCache::Instance().Clear();
  phi::mpsgen::ShaderCache::Instance().Clear();
}

// Zero restores the real limits.
BRIDGE_EXPORT void BridgeLowerLimits(int64_t elements) {
  phi::mpsgen::limits =
      elements ? phi::mpsgen::Limits{elements, 4 * elements, elements}
               : phi::mpsgen::Limits{};
}
