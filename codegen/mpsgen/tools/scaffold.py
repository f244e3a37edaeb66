"""A new entry, with all that the installed Paddle can tell about the op."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mpsgen.arrays import cast
from mpsgen.build.declarations import Declaration, attribute_type, declarations
from mpsgen.catalogue import arguments
from mpsgen.catalogue.records import Value
from mpsgen.catalogue.signature import RESERVED
from mpsgen.dtypes import DTYPES
from mpsgen.errors import MpsgenError, did_you_mean, quoted
from mpsgen.runtime.tensors import import_paddle, to_tensor
from mpsgen.runtime.usage import kernel_calls
from mpsgen.verify.api import lookup
from mpsgen.verify.sides import registered_dtypes, registered_kernels

_PLACEHOLDERS: dict[str | None, Value] = {
    "bool": False,
    "int": 0,
    "int64_t": 0,
    "DataType": "float16",
    "string": "word",
    **dict.fromkeys(("IntArray", "vector<int>", "vector<int64_t>", "vector<double>"), ()),
}
_INPUT_FORMS = {
    arguments.OPTIONAL_TENSOR: ": {optional: true}",
    arguments.TENSOR_LIST: ": {list: true}",
    arguments.OPTIONAL_TENSOR_LIST: ": {list: true, optional: true}",
}


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()


def paddle_ops() -> dict[str, Declaration | None]:
    """Paddle's CPU kernels, less gradients, each with its declaration if one is found."""
    known = declarations()
    names = (name for name in sorted(registered_kernels()) if registered_dtypes(name))
    return {name: _declaration(name, known) for name in names if "_grad" not in name}


def _declaration(op: str, known: Sequence[Declaration]) -> Declaration | None:
    for wanted in (
        form.format(_squashed(op))
        for form in ("{}kernel", "elementwise{}kernel", "{}densekernel", "{}rawkernel")
    ):
        for each in known:
            if each.function.lower() == wanted:
                return each
    return None


def obstacle(declared: Declaration | None) -> str:
    """Why an entry cannot have this signature, if it cannot."""
    if not declared:
        return "its headers do not declare it under that name"
    if odd := next((kind for kind, _ in declared.attributes if not attribute_type(kind)), None):
        return f"it takes a {odd}"
    if not declared.outputs:
        return "it gives no tensor"
    return ""


def entry_text(op: str) -> str:
    ops = paddle_ops()
    if op not in ops:
        remedy = did_you_mean(op, ops, "'mpsgen list --missing' shows its kernels")
        raise MpsgenError(
            f"Paddle has no kernel {quoted(op)}\n  help: {remedy}\n"
            "  help: for an op of your own, an entry needs only 'op', 'inputs' and 'formula'"
        )
    declared = ops[op]
    if not declared or obstacle(declared):
        raise MpsgenError(
            f"no entry can describe Paddle's {op}: {obstacle(declared)}\n"
            "  help: 'mpsgen list --missing' shows which kernels have a signature that fits"
        )
    return "".join(f"{line}\n" for line in _lines(op, declared))


def _name(cpp: str) -> str:
    name = "_".join(filter(None, cpp.lower().split("_")))
    return f"{name}_value" if name in RESERVED else name


def _lines(op: str, declared: Declaration) -> Iterator[str]:
    inputs = [_name(name) for _, name in declared.inputs]
    on_cpu = [dtype for dtype in DTYPES if dtype in registered_dtypes(op)]
    api, defaults = _api(op, declared, on_cpu[0] if on_cpu else "float32")
    yield from (f"- op: {op}", f"  kernel: {declared.function}", f"  header: {declared.header}")
    yield from [f"  api: {api}"] * bool(api)
    listed = (_name(name) + _INPUT_FORMS.get(kind, "") for kind, name in declared.inputs)
    yield f"  inputs: [{', '.join(listed)}]"
    yield from ["  attrs:"] * bool(defaults)
    for (kind, name), default in zip(declared.attributes, defaults, strict=True):
        value = str(_placeholder(kind) if default is None else default).lower().replace("()", "[]")
        remark = "  # A guess: Paddle states no default." * (default is None)
        yield f"    {_name(name)}: {{type: {attribute_type(kind)}, default: {value}}}{remark}"
    if len(declared.outputs) > 1:
        yield f"  outputs: [out, {', '.join(_name(name) for _, name in declared.outputs[1:])}]"
    if "float32" not in on_cpu:
        yield f"  dtypes: [{', '.join(on_cpu)}]"
    yield "  formula: TODO"
    gradient = (
        _declaration(f"{op}_grad", declarations()) if registered_dtypes(f"{op}_grad") else None
    )
    if gradient and (keys := _gradient_keys(declared, gradient, inputs)):
        yield f"  grad: {{{keys}}}"


def _gradient_keys(forward: Declaration, gradient: Declaration, inputs: list[str]) -> str:
    takes = [
        "out" if name in ("out", "output") else _name(name) for _, name in gradient.inputs[:-1]
    ]
    attrs = [_name(name) for _, name in gradient.attributes]
    own = [_name(name) for _, name in forward.attributes]
    has_legacy_axis = attrs[-1:] == ["axis"] and "axis" not in own
    attrs = attrs[: len(attrs) - has_legacy_axis]
    if not set(takes) <= {*inputs, "out"} or (
        len(attrs) != len(own) and not set(attrs) <= set(own)
    ):
        return ""
    keys = {
        "kernel": gradient.function != forward.function.replace("Kernel", "GradKernel")
        and gradient.function,
        "header": gradient.header != forward.header.replace("_kernel.h", "_grad_kernel.h")
        and gradient.header,
        "takes": f"[{', '.join(takes)}]",
        "of": len(gradient.outputs) < len(inputs)
        and f"[{', '.join(inputs[: len(gradient.outputs)])}]",
        "attrs": len(attrs) != len(own) and f"[{', '.join(attrs)}]",
        "legacy_axis": has_legacy_axis and "true",
    }
    return ", ".join(f"{key}: {value}" for key, value in keys.items() if value)


def _placeholder(cpp_type: str) -> Value:
    return _PLACEHOLDERS.get(attribute_type(cpp_type), 1.0)


def _api(op: str, declared: Declaration, dtype: str) -> tuple[str, list[Value | None]]:
    """The first function of a like name that is seen to reach the kernel, and its defaults."""
    paddle = import_paddle()
    count, kinds = len(declared.inputs), [kind for kind, _ in declared.attributes]
    public = [
        f"{home.__name__}.{name}"
        for home in (paddle, paddle.nn.functional)
        for name in home.__all__
        if _squashed(name) == _squashed(op) and not name.endswith("_")
    ]
    for path in (*public, f"paddle._C_ops.{op}") if count else ():
        function = lookup(path)
        # A wrong argument aborts some of Paddle's functions, so only numbers are tried.
        if any(isinstance(_placeholder(kind), str | tuple) for kind in kinds) and len(kinds) > 1:
            break
        stated = _defaults(function) or [None] * (count + len(kinds))
        if not function or len(stated) < count + len(kinds):
            continue
        defaults = [v if isinstance(v, int | float) else None for v in stated[count:][: len(kinds)]]
        values = [_placeholder(k) if v is None else v for k, v in zip(kinds, defaults, strict=True)]
        with kernel_calls() as calls, suppress(Exception):
            function(*(to_tensor(cast(np.ones((2, 2)), dtype)) for _ in range(count)), *values)
        if calls[op]:
            return path, [*defaults]
    return "", [None] * len(kinds)


def _defaults(function: Any) -> list[Any]:
    """One for each positional parameter. Empty if the function does not tell."""
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        positional = (each for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD)
        return [each.default for each in positional if each.name != "name"]
    return []
