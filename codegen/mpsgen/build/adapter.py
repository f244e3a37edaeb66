"""Lets the installed Paddle call a kernel file that was written for a newer checkout.

`install` follows a checkout that has widened an attribute, say from float to double. The wheel
still passes a float. So the file's function is renamed, and called from one that has the wheel's
signature.
"""

from __future__ import annotations

import re

from mpsgen.build.declarations import Declaration, declared_in, is_widening, named, of_wheel
from mpsgen.emit.kernel import is_ours

_TEMPLATE = "template <typename T, typename Context>"


def adapted_to_wheel(file_name: str, text: str) -> str:
    """The text as it is, unless it is ours and has wider attributes than the wheel declares."""
    if not is_ours(file_name, text.encode()):
        return text
    for ours in declared_in(text):
        wheels = named(ours.function, of_wheel())
        if any(each.types == ours.types for each in wheels):
            continue
        if narrower := next((each for each in wheels if is_widening(each.types, ours.types)), None):
            start = rf"(?<={_TEMPLATE})(\s+)void {ours.function}\("
            # The adapter adds no line, so that the compiler's line numbers stay right.
            text = re.sub(start, rf" {_adapter(narrower, ours)}\1void Wide{ours.function}(", text)
    return text


def _adapter(narrow: Declaration, wide: Declaration) -> str:
    """Goes between the file's `template <...>` line and its function, so it ends with another."""
    arguments = []
    narrow_parameters = []
    for narrow_type, (wide_type, name) in zip(narrow.types, wide.parameters, strict=True):
        narrow_parameters.append(f"{narrow_type} {name}")
        is_other_list = narrow_type != wide_type and "vector" in wide_type
        arguments.append(f"{{{name}.begin(), {name}.end()}}" if is_other_list else name)
    return (
        f"void Wide{wide.function}(const Context&, {', '.join(wide.types)}); "
        f"{_TEMPLATE} void {wide.function}(const Context& dev_ctx, {', '.join(narrow_parameters)}) "
        f"{{ Wide{wide.function}<T, Context>(dev_ctx, {', '.join(arguments)}); }} {_TEMPLATE}"
    )
