// Nodes that multiply and add: matrix products and convolutions.

#pragma once

#include <array>

#include "nodes.h"

namespace emulator {

// c = a b, for dense row-major matrices. If transposed, a is stored that way.
void Multiply(const float* a,
              bool is_transposed,
              const float* b,
              float* c,
              int rows,
              int inner,
              int columns);

NodeRef MatrixProduct(const NodeRef& x, const NodeRef& y);

// Each pair is for the height, and then the width.
struct Convolution {
  std::array<int64_t, 2> strides, dilations, before, after;
  int64_t groups;
};

NodeRef Convolved(const NodeRef& source,
                  const NodeRef& weights,
                  const Convolution& convolution);
NodeRef ConvolutionDataGradient(const NodeRef& gradient,
                                const NodeRef& weights,
                                const Shape& source,
                                const Convolution& convolution);

NodeRef ConvolutionWeightsGradient(const NodeRef& gradient,
                                   const NodeRef& source,
                                   const Shape& weights,
                                   const Convolution& convolution);

}  // namespace emulator
