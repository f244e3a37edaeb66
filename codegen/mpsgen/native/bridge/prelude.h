// Precompiled once, and put before every file that uses the support headers.

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen_support.h"

// These are in most builds, but a checkout has only those that it uses.
#if __has_include("paddle/phi/kernels/mps/mpsgen/copy_graph.h")
#include "paddle/phi/kernels/mps/mpsgen/copy_graph.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/copy_shader.h")
#include "paddle/phi/kernels/mps/mpsgen/copy_shader.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/shader_run.h")
#include "paddle/phi/kernels/mps/mpsgen/shader_run.h"
#endif
#if __has_include("paddle/phi/kernels/mps/mpsgen/view_family.h")
#include "paddle/phi/kernels/mps/mpsgen/view_family.h"
#endif
