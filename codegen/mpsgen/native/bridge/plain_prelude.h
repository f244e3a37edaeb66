// Precompiled once, and put before a file that is hand-written or
// self-contained.

#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include "paddle/phi/core/kernel_registry.h"
