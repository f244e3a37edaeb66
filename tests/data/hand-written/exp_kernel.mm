// It makes a real call of Apple's that the emulator lacks.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void ExpKernel(const Context& context, const DenseTensor& x, DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        return [graph exponentBase2WithTensor:in name:nil];
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(exp, MPS, ALL_LAYOUT, phi::ExpKernel, float) {}
