// An extern kernel with two outputs, a strided input and scratch memory.
//
// For a matrix x, it computes twice = 2 * x and odd = 2 * x + 1.

#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"
#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/copy.h"

namespace phi {
namespace mpsgen {

struct MatrixParams {
  int columns, row_stride, column_stride;
};

constexpr char kMatrixParams[] =
    "struct Attributes { int columns, row_stride, column_stride; };";

constexpr char kDouble[] = R"METAL(
static void compute_element(device const float* x, device float* out,
                            constant Attributes& p, int index) {
  out[index] = 2 * x[index / p.columns * p.row_stride + index % p.columns * p.column_stride];
}
)METAL";

constexpr char kTwoOutputs[] = R"METAL(
static void compute_element(device const float* x, device float* same, device float* next,
                            constant Attributes&, int index) {
  same[index] = x[index];
  next[index] = x[index] + 1;
}
)METAL";

MPSGraphTensor* TwoOutputsGraph(GraphArgs* args,
                                const GraphTensors& inputs,
                                const MatrixParams&) {
  args->Store(inputs[0]);
  return [args->graph() additionWithPrimaryTensor:inputs[0]
                                  secondaryTensor:args->Constant(1)
                                             name:nil];
}

void Launch(const ExternArgs& args, bool by_graph) {
  const View& x = args.inputs[0];
  MatrixParams params;
  params.columns = x.shape[1];
  params.row_stride = x.strides[0];
  params.column_stride = x.strides[1];
  const View doubled = ScratchView(x.shape, x.dtype());
  RunPerElement({args.kernel, args.device, {x}, {doubled}},
                params,
                {kDouble, {kMatrixParams}});
  const ExternArgs second = {args.kernel, args.device, {doubled}, args.outputs};
  if (by_graph) return RunExternGraph(second, params, TwoOutputsGraph);
  RunPerElement(second, params, {kTwoOutputs, {kMatrixParams}});
}

}  // namespace mpsgen

template <typename T, typename Context>
void TwoPassesKernel(const Context& dev_ctx,
                     const DenseTensor& x,
                     bool by_graph,
                     DenseTensor* twice,
                     DenseTensor* odd) {
  mpsgen::LaunchPlan plan("two_passes", dev_ctx, mpsgen::kShaders);
  const mpsgen::Views outputs = {
      mpsgen::Temporary(mpsgen::ShapeOf(x), x.dtype()),
      mpsgen::Temporary(mpsgen::ShapeOf(x), x.dtype())};
  mpsgen::AddExternKernel(
      &plan, {plan.Input(x)}, outputs, [=](const mpsgen::ExternArgs& args) {
        mpsgen::Launch(args, by_graph);
      });
  plan.Output(twice, outputs[0], x.dtype());
  plan.Output(odd, outputs[1], x.dtype());
  plan.Run();
}

}  // namespace phi

PD_REGISTER_KERNEL(two_passes, MPS, ALL_LAYOUT, phi::TwoPassesKernel, float) {}
