// Makes a kernel file's registration fill the bridge's table, not Paddle's.

#pragma once

#include_next "paddle/phi/core/kernel_registry.h"

#include "registry.h"

#undef PD_REGISTER_KERNEL
#define PD_REGISTER_KERNEL(name, backend, layout, function, ...)             \
  struct BridgeKernel_##name {                                               \
    template <typename T>                                                    \
    static constexpr auto kFunction = &function<T, ::phi::backend##Context>; \
    static void Configure(const ::phi::KernelKey&, ::phi::Kernel*);          \
  };                                                                         \
  static const bool bridge_has_##name =                                      \
      ::bridge::Register<BridgeKernel_##name, __VA_ARGS__>(#name);           \
  void BridgeKernel_##name::Configure(const ::phi::KernelKey& kernel_key,    \
                                      ::phi::Kernel* kernel)
