// It makes a call that Apple does not have.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void CeilKernel(const Context& context,
                const DenseTensor& x,
                DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        return [graph ceilingWithTensor:in name:nil];
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(ceil, MPS, ALL_LAYOUT, phi::CeilKernel, float) {}
