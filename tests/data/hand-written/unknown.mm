// The catalogue has no such op.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void NotAnOpKernel(const Context& context,
                   const DenseTensor& x,
                   DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        return in;
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(not_an_op, MPS, ALL_LAYOUT, phi::NotAnOpKernel, float) {}
