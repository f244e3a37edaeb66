// Precompiled once, and put before every file that uses the support headers.

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen_support.h"

// These are in most builds, but a checkout has only those that it uses.
#if __has_include("paddle/phi/kernels/mps/mpsgen/graph/copy.h")
#include "paddle/phi/kernels/mps/mpsgen/graph/copy.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/shader/copy.h")
#include "paddle/phi/kernels/mps/mpsgen/shader/copy.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/shader/run.h")
#include "paddle/phi/kernels/mps/mpsgen/shader/run.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/view/family.h")
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"
#endif
