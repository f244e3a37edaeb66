// Stands in for the fork's MPSContext, over the stock wheel's CPU context.

#pragma once

#include "paddle/phi/core/device_context.h"

namespace phi {

class MPSContext {
 public:
  explicit MPSContext(const DeviceContext& host) : host_(host) {}

  // An id<MTLDevice>.
  void* device() const;

  // Poisons fresh memory, so that an output left unwritten cannot pass.
  void* Alloc(TensorBase* tensor, DataType dtype) const;

 private:
  const DeviceContext& host_;
};

}  // namespace phi
