// Stands in for the helpers that the fork's hand-written kernels call.

#pragma once

#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include <string>

#include "paddle/phi/backends/mps/mps_context.h"
#include "paddle/phi/core/dense_tensor.h"

namespace phi::backends::mps {

// The graph and the buffers last until the kernel returns. In the fork they
// leak, which is not the kernel's doing.
MPSGraph* GetMPSGraph(const MPSContext& context);

// As in the fork, it starts where the tensor's memory does, whatever the
// offset.
id<MTLBuffer> GetMTLBuffer(const DenseTensor& tensor);

// As in the fork, a dtype that it does not know is taken for float32.
MPSDataType GetMPSDataType(DataType dtype);

// Both give a placeholder.
MPSGraphTensor* CreateMPSGraphTensorWithShape(MPSGraph* graph,
                                              const DenseTensor& like,
                                              const std::string& name);
MPSGraphTensor* CreateMPSGraphTensor(MPSGraph* graph,
                                     const DenseTensor& like,
                                     const std::string& name);

// As in the fork, it always throws.
void ExecuteMPSGraph(MPSGraph*,
                     NSArray<MPSGraphTensor*>*,
                     NSArray<MPSGraphTensor*>*,
                     const MPSContext&);

}  // namespace phi::backends::mps
