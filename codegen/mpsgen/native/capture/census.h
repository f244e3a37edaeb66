// What `capture` hears of Paddle's own kernels while it records.

#pragma once

#include <string>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {

class CensusListener {
 public:
  virtual ~CensusListener() = default;

  // In eager mode, before a kernel that returns a view. It may give a function
  // to call in that one's place.
  virtual void* InPlaceOfView(const std::string& name, phi::DataType dtype) = 0;
  // Before any other kernel, and after it. Eager mode has no context.
  virtual void EnterCpu(const std::string& name,
                        phi::KernelContext* context) = 0;
  virtual void LeaveCpu(phi::KernelContext* context) = 0;
};

// This thread's, or null.
CensusListener*& ActiveCensusListener();

}  // namespace bridge
