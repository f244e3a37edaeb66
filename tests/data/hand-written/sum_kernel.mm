// It leaves the sum of an empty input unwritten, and ignores the dtype that is
// asked for.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void SumKernel(const Context& context,
               const DenseTensor& x,
               const IntArray& dims,
               DataType dtype,
               bool,
               DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        NSMutableArray<NSNumber*>* axes = [NSMutableArray array];
        for (int64_t axis : dims.GetData()) [axes addObject:@(axis)];
        if (recompute_reduce_all(x, dims)) axes = nil;
        return [graph reshapeTensor:[graph reductionSumWithTensor:in
                                                             axes:axes
                                                             name:nil]
                          withShape:by_hand::ShapeOf(*out)
                               name:nil];
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(sum, MPS, ALL_LAYOUT, phi::SumKernel, float) {}
