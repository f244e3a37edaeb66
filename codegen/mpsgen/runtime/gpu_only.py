"""Paddle's ops that have no CPU kernel, for which mpsgen may add one.

Eager mode calls a kernel through an unchecked cast, and here no registered kernel shows the
signature. So it is listed below, and trusted only if this Paddle declares the op as 3.3 does.
"""

from __future__ import annotations

from functools import cache

from mpsgen.build import toolchain

# By op: the start of its declaration in Paddle's C++ API, and the kinds of its kernel's inputs
# and attributes, as native/bridge/registry.mm prints them.
_OPS = {
    "rms_norm": (
        "rms_norm(const Tensor& x, const paddle::optional<Tensor>& scale, "
        "const std::vector<int64_t>& normalized_shape = {}, double epsilon = 1e-5, paddle::opt",
        "tensor optional",
        "vector<int64_t> double",
    ),
    "fused_rms_norm_ext": (
        "fused_rms_norm_ext(const Tensor& x, const Tensor& scale, float epsilon, paddle::opt",
        "tensor tensor",
        "float",
    ),
}


@cache
def signature(kernel: str) -> str:
    """Empty for any other kernel. Each gradient also takes the inverse root and `dout`."""
    op = kernel.removesuffix("_grad")
    if op not in _OPS:
        return ""
    declaration, inputs, attributes = _OPS[op]
    header = toolchain.paddle_folder() / "include/paddle/phi/api/include/api.h"
    if f" {declaration}" not in header.read_text("utf-8"):
        return ""
    return f"{inputs}{'' if op == kernel else ' tensor tensor'} {attributes} out out"


def is_missing_here(kernel: str) -> bool:
    """Whether it is such an op's, and this Paddle lacks the op or declares it otherwise."""
    return kernel.removesuffix("_grad") in _OPS and not signature(kernel)
