// Precompiled once. A hand-written or self-contained file gets nothing more.

#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include "paddle/phi/core/kernel_registry.h"
