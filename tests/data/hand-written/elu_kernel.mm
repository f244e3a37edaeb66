// It loses digits near 0 and drops a NaN, ignores the offset of a view, throws
// at rank 0, and leaks.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void EluKernel(const Context& context,
               const DenseTensor& x,
               float alpha,
               DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, false, [&](MPSGraph* graph, MPSGraphTensor* in) {
        PADDLE_ENFORCE_GT(x.dims().size(),
                          0,
                          common::errors::InvalidArgument("It has no axis."));
        const auto number = [&](double value) {
          return [graph constantWithScalar:value
                                     shape:@[ @1 ]
                                  dataType:in.dataType];
        };
        MPSGraphTensor* below = [graph minimumWithPrimaryTensor:in
                                                secondaryTensor:number(0)
                                                           name:nil];
        below =
            [graph subtractionWithPrimaryTensor:[graph exponentWithTensor:below
                                                                     name:nil]
                                secondaryTensor:number(1)
                                           name:nil];
        below = [graph multiplicationWithPrimaryTensor:below
                                       secondaryTensor:number(alpha)
                                                  name:nil];
        return [graph additionWithPrimaryTensor:below
                                secondaryTensor:[graph reLUWithTensor:in
                                                                 name:nil]
                                           name:nil];
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(elu, MPS, ALL_LAYOUT, phi::EluKernel, float) {}
