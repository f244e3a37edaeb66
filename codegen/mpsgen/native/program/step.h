// One node of a recorded kernel call, and what the fuser may do with it.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace program {

using namespace phi::mpsgen;  // NOLINT(build/namespaces)
using phi::DataType;

struct Step {
  const char* kernel;
  std::shared_ptr<PlanNode> node;
  bool is_copy = false;
  // Empty for an extern kernel.
  Formula formula = {};
  // For an extern kernel: whether the steps after it are shaders.
  bool takes_epilogue = false;

  const Views& inputs() const { return node->inputs(); }
  const Views& outputs() const { return node->outputs(); }
  // Null for an extern kernel.
  const Stage* stage() const { return dynamic_cast<const Stage*>(node.get()); }
};

// Whether the view is all of a temporary, in order.
inline bool IsWhole(const View& view) {
  return view.memory->count == Product(view.shape) && view.IsDense();
}

// Whether a loop over the shape finds the same elements in both views.
inline bool HasSameElements(const View& a,
                            const View& b,
                            const Extents& shape) {
  return a.memory == b.memory && a.offset == b.offset &&
         a.Over(shape).strides == b.Over(shape).strides;
}

// Whether each element of its outputs needs one element of each input.
inline bool IsElementwise(const Step& step) {
  const Stage* stage = step.stage();
  if (!stage || stage->has_rows() || Product(stage->shape()) == 0) return false;
  const Extents& shape = stage->shape();
  const auto is_complex = [](DataType dtype) {
    return DomainOf(dtype) == Domain::kComplex;
  };
  if (is_complex(stage->dtype())) return false;
  for (const View& output : step.outputs()) {
    // A smaller output is a sum, as for the gradient of a broadcast.
    if (Product(output.shape) != Product(shape) || is_complex(output.dtype()))
      return false;
  }
  // A fused graph takes its shape from its inputs, so they must span it.
  std::vector<Extents> spanned;
  for (const View& input : step.inputs()) {
    if (is_complex(input.memory->dtype)) return false;
    spanned.push_back(input.Over(shape).Shape(shape));
  }
  return BroadcastShapes(spanned) == shape;
}

// Steps that run as one graph or shader.
struct Launch {
  // A step that is not elementwise. If it is a shader, the chain may become its
  // epilogue.
  std::optional<Step> head;
  // Elementwise steps of one shape, in order.
  std::vector<Step> chain;
  // The outputs that must reach memory. The others stay in registers.
  Views stored;

  std::vector<const Step*> steps() const {
    std::vector<const Step*> all;
    if (head) all.push_back(&*head);
    for (const Step& step : chain) all.push_back(&step);
    return all;
  }

  const Extents& shape() const { return chain[0].stage()->shape(); }
};

}  // namespace program
