// What the hand-written kernels beside this share. Model-written, in the fork's
// idiom.

#pragma once

#include <Metal/Metal.h>
#include <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include "glog/logging.h"
#include "paddle/phi/backends/mps/mps_context.h"
#include "paddle/phi/common/float16.h"
#include "paddle/phi/core/enforce.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/core/kernel_utils.h"
#include "paddle/phi/kernels/mps/mps_utils.h"

namespace phi::by_hand {

inline MPSShape* ShapeOf(const DenseTensor& tensor) {
  NSMutableArray<NSNumber*>* shape = [NSMutableArray arrayWithCapacity:9];
  for (int d = 0; d < tensor.dims().size(); ++d)
    [shape addObject:@(tensor.dims()[d])];
  return shape;
}

inline MPSGraphTensorData* NewData(const DenseTensor& tensor) {
  return [[MPSGraphTensorData alloc]
      initWithMTLBuffer:backends::mps::GetMTLBuffer(tensor)
                  shape:ShapeOf(tensor)
               dataType:backends::mps::GetMPSDataType(tensor.dtype())];
}

// A careful kernel releases its objects, and copies a view to where a buffer
// starts.
template <typename T, typename Context, typename Build>
void Run(const Context& context,
         DenseTensor x,
         DenseTensor* out,
         bool is_careful,
         Build build) {
  const auto* mps = dynamic_cast<const MPSContext*>(&context);
  context.template Alloc<T>(out);
  if (x.numel() == 0) return;
  DenseTensor result = *out;
  if (is_careful) {
    for (DenseTensor* each : {&x, &result}) {
      DenseTensor copy;
      copy.Resize(each->dims());
      std::copy_n(
          each->data<T>(), each->numel(), context.template Alloc<T>(&copy));
      *each = copy;
    }
  }
  @autoreleasepool {
    VLOG(3) << "elements: " << x.numel();
    MPSGraph* graph = backends::mps::GetMPSGraph(*mps);
    MPSGraphTensor* in =
        backends::mps::CreateMPSGraphTensorWithShape(graph, x, "x");
    MPSGraphTensorData* source = NewData(x);
    MPSGraphTensorData* target = NewData(result);
    id<MTLCommandQueue> queue =
        [(__bridge id<MTLDevice>)mps->device() newCommandQueue];
    [graph runWithMTLCommandQueue:queue
                            feeds:@{in : source}
                 targetOperations:nil
                resultsDictionary:@{build(graph, in) : target}];
    if (!is_careful) return;
    for (id each : {id(source), id(target), id(queue)}) [each release];
  }
  std::copy_n(result.data<T>(), result.numel(), out->data<T>());
}

}  // namespace phi::by_hand
