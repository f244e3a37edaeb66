// What `capture` hears of each generated kernel's call while it records.

#pragma once

#include "arguments.h"

namespace bridge {

enum class Outcome { kFinished, kDeclined, kRaised };

class Listener {
 public:
  virtual ~Listener() = default;

  virtual void Enter(const char* kernel,
                     const ObservedCall& call,
                     bool is_eager) = 0;
  // It may give the output its memory, before Paddle's allocator is asked.
  virtual void PrepareOutput(phi::DenseTensor* output, phi::DataType dtype) = 0;
  virtual void Leave(Outcome outcome) = 0;
};

// This thread's, or null.
Listener*& ActiveListener();

}  // namespace bridge
