"""Catalogue text as identifiers, literals and comments that are safe in generated code."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Mapping

from mpsgen.errors import printable
from mpsgen.formula.nodes import Node
from mpsgen.formula.parser import to_float32
from mpsgen.formula.primitive import PRIMITIVES, Pointwise, Reduction

_CPP_WORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires restrict return short
signed sizeof static static_assert static_cast struct switch template this thread_local throw true
try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor
xor_eq errno i386 id int64_t linux nil self stderr stdin stdout super unix
args call dev_ctx graph launch mpsgen phi
"""
_METAL_WORDS = """
attrs bfloat constant device float2 fragment half kernel metal neighbour object_data ray_data
thread threadgroup threadgroup_imageblock reduced uchar uint ulong ushort vertex
"""
CPP_RESERVED = frozenset(_CPP_WORDS.split())
METAL_RESERVED = CPP_RESERVED | frozenset(_METAL_WORDS.split())

_CONSTANTS = {0.0: "zero", 1.0: "one", 2.0: "two", 0.5: "one_half", -1.0: "minus_one"}
_COMPARISONS = {
    "less": "below",
    "less_equal": "at_most",
    "greater": "above",
    "greater_equal": "at_least",
    "equal": "is",
    "not_equal": "is_not",
}
_LONGEST_COMPOSED = 26


class Namer:
    """Hands out distinct lower-case identifiers, as close as it can to the ones asked for."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.reserved = frozenset(reserved)
        self.taken: set[str] = set()
        self.suffixes: dict[str, int] = {}

    def copy(self) -> Namer:
        """For an inner scope, whose names are free again after it."""
        inner = Namer(self.reserved)
        inner.taken, inner.suffixes = set(self.taken), dict(self.suffixes)
        return inner

    def claim(self, wanted: str) -> str:
        stem = "_".join(re.findall("[a-z0-9]+", wanted.lower()))[:60].rstrip("_")
        if not stem[:1].isalpha():
            stem = f"step{stem}"
        if stem in self.reserved:
            stem += "_value"
        name = stem
        while name in self.taken:
            self.suffixes[stem] = self.suffixes.get(stem, 1) + 1
            name = f"{stem}_{self.suffixes[stem]}"
        self.taken.add(name)
        return name


def _noun(node: Node) -> str:
    primitive = PRIMITIVES.get(node.op)
    return primitive.noun if isinstance(primitive, Pointwise | Reduction) else ""


def describe(node: Node, known: Mapping[Node, str] | None = None) -> str:
    """A name for a value that its author left without one. `known` has its arguments' names."""
    if node.is_constant:
        return _CONSTANTS.get(node.value, "number")
    if known and (name := _from_arguments(node, known)):
        return name
    if len(node.args) == 1 and node.args[0].op in ("real", "imag"):
        return f"{_noun(node) or node.op}_{describe(node.args[0])}"
    if noun := _noun(node):
        return noun
    if len(node.args) == 1 and node.args[0].is_variable:
        return f"{node.op}_{node.args[0].name}"
    return f"is_{node.op.removeprefix('is')}" if node.kind == "condition" else f"{node.op}_value"


def _from_arguments(node: Node, known: Mapping[Node, str]) -> str | None:
    """Such as x_below_zero, or abs_y."""
    names = [
        _CONSTANTS.get(arg.value, "limit") if arg.is_constant else known.get(arg, "")
        for arg in node.args
    ]
    if node.op in _COMPARISONS:
        name = f"{names[0]}_{_COMPARISONS[node.op]}_{names[1]}"
    elif len(names) == 1 and not _noun(node):
        is_test = node.kind == "condition"
        name = f"{names[0]}_is_{node.op.removeprefix('is')}" if is_test else f"{node.op}_{names[0]}"
    else:
        return None
    return name if all(names) and len(name) <= _LONGEST_COMPOSED else None


def digits(value: float) -> str:
    """The shortest text that gives the same float32."""
    single = to_float32(value)
    if not math.isfinite(single):
        return str(single)
    shortest = next(
        candidate
        for precision in range(9)
        if to_float32(candidate := float(f"{single:.{precision}e}")) == single
    )
    return repr(shortest).replace("e+", "e").replace("e-0", "e-")


def float_literal(value: float) -> str:
    text = digits(value)
    return {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}.get(text, f"{text}f")


def comment_lines(text: str, indent: str = "") -> list[str]:
    """Text for `//` lines that cannot continue a line, or pass for a registration."""
    safe = re.sub(r"\?(?=\?)", "? ", printable(text).replace("\\", "/"))
    safe = safe.replace("PD_REGISTER", "PD REGISTER").replace("clang-format", "clang format")
    return textwrap.wrap(
        " ".join(safe.split()),
        77,
        initial_indent=indent,
        subsequent_indent=indent * 3,
        break_on_hyphens=False,
    )
