// Precompiled once, and put before every kernel file.

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen_support.h"
