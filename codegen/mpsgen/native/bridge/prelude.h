// Precompiled once, and put before every file that uses the support headers.

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen/graph/copy.h"
#include "paddle/phi/kernels/mps/mpsgen/graph/run.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/copy.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/run.h"
#include "paddle/phi/kernels/mps/mpsgen/view/family.h"
