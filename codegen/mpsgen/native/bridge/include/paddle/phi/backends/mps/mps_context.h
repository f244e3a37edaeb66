// Stands in for the fork's MPSContext, over the stock wheel's CPU context.

#pragma once

#include "paddle/phi/core/device_context.h"

namespace phi {

class MPSContext {
 public:
  explicit MPSContext(const DeviceContext& host) : host_(host) {}

  // An id<MTLDevice>.
  void* device() const;

  // Under `verify` and on the emulator, it poisons fresh memory, so that an
  // output left unwritten cannot pass.
  void* Alloc(TensorBase* tensor, DataType dtype) const;
  template <typename T>
  T* Alloc(TensorBase* tensor) const {
    return static_cast<T*>(AllocStaged(tensor, CppTypeToDataType<T>::Type()));
  }

  const Place& GetPlace() const { return host_.GetPlace(); }
  // As in the fork, it waits for nothing.
  void Wait() const {}
  operator const DeviceContext&() const { return host_; }

 private:
  // A hand-written kernel may keep the pointer, and read the GPU's result
  // there.
  void* AllocStaged(TensorBase* tensor, DataType dtype) const;

  const DeviceContext& host_;
};

}  // namespace phi
