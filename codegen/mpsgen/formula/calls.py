"""Applying a function to nodes, with its argument count and kinds checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mpsgen.formula.functions import FUNCTIONS, POLYNOMIAL
from mpsgen.formula.nodes import Kind, Node, constant, operation, variable

UNKNOWN = variable("?", "unknown")

_KINDS: dict[str, Kind] = {"n": "number", "c": "condition", "z": "complex", "a": "axis"}
_REMEDIES: dict[tuple[Kind, Kind], str] = {
    ("condition", "number"): "choose with where(condition, a, b)",
    ("number", "condition"): "compare it, as in 'x != 0'",
    ("complex", "number"): "take real(z) or imag(z)",
    ("number", "complex"): "this needs 'dtypes: [complex64]', or complex(x, y)",
}
_NOUNS = {"complex": "a complex number", "axis": "an axis"}

# Takes the index of the argument at fault (None for the call itself), a message and a remedy.
Complain = Callable[[int | None, str, str], None]


def call(name: str, *args: Node) -> Node:
    """Apply a function to arguments that are known to suit it."""
    if name == "negative" and args[0].is_constant:
        return constant(-args[0].value)
    result = FUNCTIONS[name].kinds[-1]
    if result == "e":
        result = "z" if any(arg.kind == "complex" for arg in args) else "n"
    return operation(name, args, _KINDS[result])


def as_complex(node: Node) -> Node:
    return call("complex", node, constant(0)) if node.kind == "number" else node


def kind_mistake(found: Kind, wanted: Kind) -> tuple[str, str] | None:
    if found in (wanted, "unknown"):
        return None
    found_noun, wanted_noun = (_NOUNS.get(kind, f"a {kind}") for kind in (found, wanted))
    remedy = _REMEDIES.get((found, wanted), "name an attribute of type int")
    return f"{found_noun} is used as {wanted_noun}", remedy


def checked_call(name: str, args: Sequence[Node], complain: Complain) -> Node:
    if name == POLYNOMIAL:
        return _polynomial(args, complain)
    function = FUNCTIONS[name]
    if len(args) != len(function.params):
        count = len(function.params)
        message = f"{name} takes {count} argument{'s' * (count != 1)}, not {len(args)}"
        complain(None, message, f"write {name}({', '.join(function.params)})")
        return UNKNOWN
    letters = "".join(
        letter.replace("e", "z" if arg.kind == "complex" else "n")
        for letter, arg in zip(function.kinds, args, strict=False)
    )
    return call(name, *args) if _suit(args, letters, complain) else UNKNOWN


def _suit(args: Sequence[Node], letters: str, complain: Complain) -> bool:
    mistakes = [kind_mistake(arg.kind, _KINDS[x]) for arg, x in zip(args, letters, strict=True)]
    for index, mistake in enumerate(mistakes):
        if mistake:
            complain(index, *mistake)
    return not any(mistakes)


def _polynomial(args: Sequence[Node], complain: Complain) -> Node:
    if len(args) < 3:
        remedy = "write polynomial(x, c0, c1, ...) for c0 + c1*x + ..."
        complain(None, f"polynomial takes 3 or more arguments, not {len(args)}", remedy)
        return UNKNOWN
    if not _suit(args, "n" * len(args), complain):
        return UNKNOWN
    total = args[-1]
    for coefficient in reversed(args[1:-1]):
        total = call("fma", total, args[0], coefficient)
    return total
