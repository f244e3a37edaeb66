"""The same ops in MLX and in PyTorch's MPS back end, where those are installed."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from mpsgen.arrays import Array
from mpsgen.entries.model import Entry

# Their names for an op, where ours will not find it.
OTHER_NAMES = {
    "elementwise_pow": ("pow", "power"),
    "equal": ("eq",),
    "greater_than": ("greater",),
    "hard_shrink": ("hardshrink",),
    "less_than": ("less",),
    "logsigmoid": ("log_sigmoid",),
    "swish": ("silu",),
    "tanh_shrink": ("tanhshrink",),
}


def same_function(entry: Entry, *modules: Any) -> Any:
    names = (*OTHER_NAMES.get(entry.name, ()), entry.name)
    found = (getattr(module, name, None) for name in names for module in modules)
    function = next(filter(callable, found), None)
    if not function or entry.forward.is_elementwise:
        return function
    # Of the rest, only an op whose one attribute is an axis is sure to mean the same there.
    takes_axis = [attr.role for attr in entry.op.attrs] == ["axis_of"]
    return (lambda *tensors: function(*tensors, -1)) if takes_axis else None


def _mlx(entry: Entry, inputs: Sequence[Array]) -> Callable[[], object] | None:
    core, layers = map(importlib.import_module, ("mlx.core", "mlx.nn"))
    function = same_function(entry, core, layers)
    tensors = [core.array(array) for array in inputs]
    return (lambda: core.eval(function(*tensors))) if function else None


def _torch(entry: Entry, inputs: Sequence[Array]) -> Callable[[], object] | None:
    torch = importlib.import_module("torch")
    function = same_function(entry, torch.nn.functional, torch)
    if not function or not torch.backends.mps.is_available():
        return None
    tensors = [torch.from_numpy(array).to("mps") for array in inputs]
    return lambda: (function(*tensors), torch.mps.synchronize())


def callers(entry: Entry, inputs: Sequence[Array]) -> dict[str, Callable[[], object]]:
    """Each waits for its result, as our kernels do. Attributes are the peer's own defaults."""
    found = {}
    for name, prepare in (("mlx", _mlx), ("torch", _torch)):
        # A function of that name may want more arguments, or lack the dtype.
        with suppress(TypeError, ValueError, RuntimeError):
            if importlib.util.find_spec(name) and (call := prepare(entry, inputs)):
                call()
                found[name] = call
    return found
