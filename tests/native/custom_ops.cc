// A user's own ops, which reach a tensor's memory outside any of Paddle's
// kernels.

#include "paddle/phi/api/ext/op_meta_info.h"

#ifdef IN_PLACE
void Clear(paddle::Tensor& x) {
  for (int64_t i = 0; i < x.numel(); ++i) x.data<float>()[i] = 0;
}

PD_BUILD_OP(own_clear)
    .Inputs({"X"})
    .Outputs({"Out"})
    .SetInplaceMap({{"X", "Out"}})
    .SetKernelFn(PD_KERNEL(Clear));
#else
#include "paddle/phi/api/include/api.h"

std::vector<paddle::Tensor> Reverse(const paddle::Tensor& x) {
  const float* values = x.data<float>();
  paddle::Tensor out = paddle::experimental::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i)
    out.data<float>()[i] = values[x.numel() - 1 - i];
  return {out};
}

PD_BUILD_OP(own_reverse)
    .Inputs({"X"})
    .Outputs({"Out"})
    .SetKernelFn(PD_KERNEL(Reverse));
#endif
