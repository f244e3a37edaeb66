// The wheel's registration macro accepts only the contexts that it knows. The
// kernels of this project are registered for real, and run through the bridge.

#pragma once

#include "paddle/phi/backends/cpu/cpu_context.h"

namespace phi {
using MPSContext = CPUContext;
}

#define device() eigen_device()
