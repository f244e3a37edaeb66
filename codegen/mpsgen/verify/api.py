"""Finding the Python function that an entry names. Only Paddle's tensor functions are found.

A catalogue is data: verifying one must not write a file, or change a setting of Paddle's.
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from mpsgen.catalogue.records import Op
from mpsgen.errors import CatalogueError, did_you_mean, quoted
from mpsgen.runtime import tensor_kernels
from mpsgen.runtime.tensors import import_paddle

# The modules and packages in which every public function computes tensors.
_TENSOR_MODULES = (
    "paddle.fft",
    "paddle.geometric",
    "paddle.incubate.nn.functional",
    "paddle.incubate.nn.loss",
    "paddle.incubate.operators",
    "paddle.incubate.tensor.math",
    "paddle.nn.functional",
    "paddle.nn.quant.quantized_linear",
    "paddle.signal",
    "paddle.tensor.attribute",
    "paddle.tensor.compat_softmax",
    "paddle.tensor.creation",
    "paddle.tensor.einsum",
    "paddle.tensor.linalg",
    "paddle.tensor.logic",
    "paddle.tensor.manipulation",
    "paddle.tensor.math",
    "paddle.tensor.ops",
    "paddle.tensor.random",
    "paddle.tensor.search",
    "paddle.tensor.stat",
)
# Those that also hold other functions. There, a function must have the name of a tensor kernel.
_KERNEL_MODULES = (
    "paddle.base.dygraph.generated_tensor_methods_patch",
    "paddle.base.libpaddle.eager.ops",
    "paddle.base.libpaddle.pir.ops",
    "paddle.metric.metrics",
    "paddle.nn.clip",
    "paddle.text.viterbi_decode",
    "paddle.vision.ops",
)
# The one function there whose kernel has another name.
_KERNEL_NAMES = {"deform_conv2d": "deformable_conv"}


def _is_in(module: object, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def _is_tensor_function(found: object, name: str) -> bool:
    """It goes by where the function is defined, since modules also hold what they import."""
    if not callable(found) or isinstance(found, type) or name.startswith("_"):
        return False
    module = getattr(found, "__module__", None)
    if _is_in(module, _KERNEL_MODULES):
        return tensor_kernels.is_tensor_kernel(_KERNEL_NAMES.get(name, name))
    return _is_in(module, _TENSOR_MODULES)


def lookup(path: str) -> Callable[..., Any] | None:
    *modules, name = path.split(".")[1:] or [""]
    home = import_paddle()
    for module in modules:
        home = getattr(home, module, None)
        if not (isinstance(home, ModuleType) and _is_in(home.__name__, ("paddle",))):
            return None
    found = getattr(home, name, None)
    return found if _is_tensor_function(found, name) else None


def resolve(op: Op) -> Callable[..., Any] | None:
    """None if the entry has no `api`. Raises if it would call anything but a tensor function."""
    function = lookup(op.api) if op.api else None
    if op.api and not function:
        message = f"{quoted(op.api)} is not a function of Paddle's that computes tensors"
        remedy = did_you_mean(op.api, _public_functions(), "name a function such as paddle.exp")
        raise CatalogueError([op.sources["api"].problem(message, remedy)])
    if not op.is_fused and not tensor_kernels.is_tensor_kernel(op.name):
        message = tensor_kernels.refusal(op.name)
        raise CatalogueError([op.sources["op"].problem(message, tensor_kernels.REMEDY)])
    return function


def _public_functions() -> list[str]:
    paddle = import_paddle()
    homes = (paddle, paddle.nn.functional)
    paths = (f"{home.__name__}.{name}" for home in homes for name in home.__all__)
    return [path for path in paths if lookup(path)]
