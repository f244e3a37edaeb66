// The device, and the support header's state that tests reach into.

#include <atomic>
#include <cstring>

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen/graph/cache.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/stream.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/cache.h"
#include "poison.h"

BRIDGE_EXPORT int64_t BridgeWaits() { return phi::mpsgen::waits; }
BRIDGE_EXPORT int64_t BridgeLaunches() { return phi::mpsgen::launches; }

void* bridge::DefaultDevice() {
  static const id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  return device;
}

void* phi::MPSContext::device() const { return bridge::DefaultDevice(); }

// Poison shows an element that no kernel wrote, but costs a pass on the host.
static std::atomic<bool> poisons_outputs{false};

BRIDGE_EXPORT void BridgePoisonOutputs() { poisons_outputs = true; }

void* phi::MPSContext::Alloc(TensorBase* base, DataType dtype) const {
  auto* tensor = static_cast<DenseTensor*>(base);
  const std::shared_ptr<Allocation> before = tensor->Holder();
  void* data = host_.Alloc(tensor, dtype);
  if (poisons_outputs && tensor->Holder() != before && tensor->numel() > 0)
    std::memset(data, kPoison, tensor->numel() * SizeOf(dtype));
  return data;
}

// Empty if there is no device.
BRIDGE_EXPORT const char* BridgeDeviceName() {
  const phi::mpsgen::AutoreleasePool pool;
  id<MTLDevice> device = static_cast<id>(bridge::DefaultDevice());
  static const std::string name = device ? [[device name] UTF8String] : "";
  return name.c_str();
}

std::vector<bridge::Controls>& bridge::AllControls() {
  static std::vector<Controls> all = {
      {[] {
         phi::mpsgen::GraphCache::Instance().Clear();
         phi::mpsgen::ShaderCache::Instance().Clear();
         phi::mpsgen::BufferPool::Instance().Clear();
       },
       [](int64_t elements) { LowerLimits(&phi::mpsgen::limits, elements); }}};
  return all;
}

BRIDGE_EXPORT void BridgeClearCaches() {
  const phi::mpsgen::AutoreleasePool pool;
  for (const bridge::Controls& each : bridge::AllControls())
    each.clear_caches();
}

BRIDGE_EXPORT void BridgeLowerLimits(int64_t elements) {
  for (const bridge::Controls& each : bridge::AllControls())
    each.lower_limits(elements);
}
