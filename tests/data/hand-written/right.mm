// Two right kernels, in a file that is named after neither.

#include "paddle/phi/kernels/mps/by_hand.h"

namespace phi {

template <typename T, typename Context>
void SquareKernel(const Context& context,
                  const DenseTensor& x,
                  DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        return [graph squareWithTensor:in name:@"square"];
      });
}

template <typename T, typename Context>
void FloorKernel(const Context& context,
                 const DenseTensor& x,
                 DenseTensor* out) {
  by_hand::Run<T>(
      context, x, out, true, [&](MPSGraph* graph, MPSGraphTensor* in) {
        return [graph floorWithTensor:in name:nil];
      });
}

}  // namespace phi

PD_REGISTER_KERNEL(
    square, MPS, ALL_LAYOUT, phi::SquareKernel, float, phi::dtype::float16) {}
PD_REGISTER_KERNEL(floor, MPS, ALL_LAYOUT, phi::FloorKernel, float, int) {}
