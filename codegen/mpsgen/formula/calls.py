"""Applying a primitive to nodes, with its argument count and kinds checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from mpsgen.errors import did_you_mean, quoted
from mpsgen.formula.nodes import Formula, Kind, Level, Node, constant, operation, variable, walk
from mpsgen.formula.primitive import PRIMITIVES, TYPES, Host, Pointwise, Primitive

UNKNOWN = variable("?", "unknown", Level.HOST)
# Expanded as it is parsed.
POLYNOMIAL = "polynomial"
# `a if flag else b`, of which only the arm taken is computed.
CHOOSE = "_choose"

_REMEDIES: dict[tuple[Kind, Kind], str] = {
    ("condition", "number"): "choose with where(condition, a, b)",
    ("number", "condition"): "compare it, as in 'x != 0'",
    ("complex", "number"): "take real(z) or imag(z)",
    ("number", "complex"): "this needs 'dtypes: [complex64]', or complex(x, y)",
    ("ints", "number"): "take one item, as in shape(x)[0]; or use len or prod",
    ("number", "ints"): "write a list, as in [n]",
    ("string", "condition"): 'compare it, as in mode == "mean"',
    ("scalars", "number"): "make it a tensor, with tensor_of(values, dtype(x))",
    ("tensors", "ints"): "a list holds either tensors or whole numbers",
    ("tensors", "number"): "join the list first, with concat(x, axis)",
}
_NOUNS = {
    "reals": "a list of fractions",
    "complex": "a complex number",
    "ints": "a list",
    "tensors": "a list of tensors",
    "scalars": "a list of Scalars",
    "indexing": "an indexing",
}

# Takes the index of the argument at fault (None for the call itself), a message and a remedy.
Complain = Callable[[int | None, str, str], None]


def apply(name: str, *args: Node) -> Node:
    """The node for a call whose arguments are known to suit it."""
    primitive = PRIMITIVES[name]
    kinds = primitive.result.kinds
    if len(kinds) > 1:
        pairs = primitive.with_parameters(args)
        kinds = tuple(arg.kind for each, arg in pairs if len(TYPES[each.type].kinds) > 1)
    level = max((arg.level for arg in args), default=Level.CONSTANT)
    if isinstance(primitive, Pointwise):
        level = level if primitive.cpp else max(level, Level.UNIFORM)
    elif name == CHOOSE:
        level = max(level, Level.HOST)
    else:
        level = (
            Level.HOST if isinstance(primitive, Host) or primitive.result.is_host else Level.TENSOR
        )
    return operation(name, args, "complex" if "complex" in kinds else kinds[0], level)


def call(name: str, *args: Node) -> Node:
    if name == "negative" and args[0].is_constant:
        return constant(-args[0].value)
    return apply(name, *args)


def rewrite(
    formula: Formula,
    make: Callable[..., Node] = apply,
    replacements: Mapping[Node, Node] | None = None,
) -> Formula:
    """Replaces some nodes, and builds each other call again with `make(name, *args)`."""
    new = dict(replacements or {})
    for node in walk(formula.root, skip=new):
        new[node] = make(node.op, *(new[arg] for arg in node.args)) if node.args else node
    names = {new[node]: name for node, name in formula.names.items() if node in new}
    spans = {new[node]: span for node, span in formula.spans.items() if node in new}
    return Formula(new[formula.root], names, spans)


def without_branch(name: str, *args: Node) -> Node:
    """As `apply`, where all values have one shape, so that `a if flag else b` is a `where`."""
    return apply("where" if name == CHOOSE else name, *args)


def as_complex(node: Node) -> Node:
    return call("complex", node, constant(0)) if node.kind == "number" else node


def kind_mistake(found: Kind, wanted: Kind) -> tuple[str, str] | None:
    if found in (wanted, "unknown"):
        return None
    found_noun, wanted_noun = (_NOUNS.get(kind, f"a {kind}") for kind in (found, wanted))
    remedy = _REMEDIES.get((found, wanted), f"write {wanted_noun} here")
    return f"{found_noun} is used as {wanted_noun}", remedy


def _mistake(arg: Node, type_name: str) -> tuple[str, str] | None:
    wanted = TYPES[type_name]
    if wanted.is_host and not arg.is_host:
        noun = "the axis" if type_name == "Axes" else "this"
        message = f"{noun} must be known before the kernel runs, and exact"
        return message, "use whole numbers, shapes, and attributes such as 'axis: {type: int, ...}'"
    return None if arg.kind in wanted.kinds else kind_mistake(arg.kind, wanted.kinds[0])


def checked_call(name: str, args: Sequence[Node], complain: Complain) -> Node:
    if name == POLYNOMIAL:
        return _polynomial(args, complain)
    primitive = PRIMITIVES[name]
    if len(args) != len(primitive.parameters) and not primitive.parameters[0].repeats:
        count = sum(not each.default for each in primitive.parameters)
        plural = "" if count == 1 else "s"
        message = f"{name} takes {count} argument{plural}, not {len(args)}"
        complain(None, message, f"write {usage(primitive)}")
        return UNKNOWN
    parameters = [parameter for parameter, _ in primitive.with_parameters(args)]
    args = [
        call("_list", arg) if each.type == "Axes" and arg.kind == "number" and arg.is_host else arg
        for each, arg in zip(parameters, args, strict=True)
    ]
    if not _suit(args, [each.type for each in parameters], complain):
        return UNKNOWN
    for index, (parameter, arg) in enumerate(zip(parameters, args, strict=True)):
        if not (choices := primitive.choices.get(parameter.name)):
            continue
        for each in _possible_words(arg):
            if each not in choices:
                remedy = did_you_mean(each, choices, f"use one of {', '.join(choices)}")
                complain(index, f"{quoted(each)} is no {parameter.name} of {name}", remedy)
    # Those that may be of several kinds must agree, though a number may stand beside a complex one.
    open_ = [i for i, each in enumerate(parameters) if len(TYPES[each.type].kinds) > 1]
    for index in open_[1:]:
        first, other = args[open_[0]].kind, args[index].kind
        may_mix = "unknown" in (first, other) or {first, other} == {"number", "complex"}
        if not may_mix and (mistake := kind_mistake(other, first)):
            complain(index, *mistake)
            return UNKNOWN
    return UNKNOWN if UNKNOWN in args else call(name, *args)


def _possible_words(node: Node) -> list[str]:
    if node.op == CHOOSE:
        return [each for arm in node.args[1:] for each in _possible_words(arm)]
    return [node.word] if node.op == "word" else []


def usage(primitive: Primitive) -> str:
    """A call of it, as the reference and error messages show one."""
    listed = (f"{p.name}={p.default}" if p.default else p.name for p in primitive.parameters)
    return f"{primitive.name}({', '.join(listed)})"


def _suit(args: Sequence[Node], types: Sequence[str], complain: Complain) -> bool:
    mistakes = [_mistake(arg, name) for arg, name in zip(args, types, strict=True)]
    for index, mistake in enumerate(mistakes):
        if mistake:
            complain(index, *mistake)
    return not any(mistakes)


def _polynomial(args: Sequence[Node], complain: Complain) -> Node:
    if len(args) < 3:
        remedy = "write polynomial(x, c0, c1, ...) for c0 + c1*x + ..."
        complain(None, f"polynomial takes 3 or more arguments, not {len(args)}", remedy)
        return UNKNOWN
    if not _suit(args, ["Number"] * len(args), complain):
        return UNKNOWN
    total = args[-1]
    for coefficient in reversed(args[1:-1]):
        total = call("fma", total, args[0], coefficient)
    return total
