// The GPU's float32 arithmetic, for graphs and shaders alike.

#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
#include "language/functions.h"
#pragma GCC visibility pop

namespace emulator {

// While one lives, this thread treats subnormal inputs and results as zero.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();

 private:
  uint64_t saved_;
};

// Only MPSGraph has erf. Apple gives no bound; we take that of exp.
float Erf(float x);

}  // namespace emulator
