"""What a function of the formula language is: one record, of one of six kinds.

No record has a default meaning or a default gradient. Its selector is in its family's
`graph.py`, its shader text in `shader.py`, and its NumPy meaning in `reference.py`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mpsgen.formula.nodes import ELEMENT_KINDS, Kind, Node

# A derivative or an adjoint that is zero everywhere.
ZERO = "0"
# An adjoint that nobody has written. A formula that needs it has no gradient.
NO_ADJOINT = "none"
# For `Pointwise.integer`: integers are computed as floats are.
SAME = "same"


class Rejected(Exception):
    """A shape, an axis or a choice for which a kernel must raise."""


class Type(NamedTuple):
    kinds: tuple[Kind, ...]
    is_host: bool = False
    is_shape: bool = False


# The types that a signature may name. Where there are several kinds, the result has the
# arguments' kind.
TYPES = {
    "Number": Type(("number",)),
    "Condition": Type(("condition",)),
    "Complex": Type(("complex",)),
    "NumberOrComplex": Type(("number", "complex")),
    "Tensor": Type(("number", "complex", "condition")),
    "Tensors": Type(("tensors",)),
    # Integers of either width, whatever the dtype of the other arguments.
    "Index": Type(("number",)),
    "Any": Type((*ELEMENT_KINDS, "tensors", "ints", "reals", "string", "dtype", "indexing")),
    # What the host reads numbers from: an input, a list of inputs, or an attribute.
    "Input": Type(("number", "tensors", "reals")),
    "Int": Type(("number",), is_host=True),
    "Flag": Type(("condition",), is_host=True),
    "Ints": Type(("ints",), is_host=True),
    # A list of sizes, which has no -1 in it.
    "Shape": Type(("ints",), is_host=True, is_shape=True),
    "Reals": Type(("reals",), is_host=True),
    # An attribute of the type vector<Scalar>.
    "Scalars": Type(("scalars",), is_host=True),
    # Which elements an index selects: see mpsgen/index/indexing.h.
    "Indexing": Type(("indexing",), is_host=True),
    "String": Type(("string",), is_host=True),
    "List": Type(("ints", "reals"), is_host=True),
    # A list of axes. A single Int stands for a list of one.
    "Axes": Type(("ints",), is_host=True),
    "Word": Type(("string", "dtype", "ints"), is_host=True),
    "Dtype": Type(("dtype",), is_host=True),
}


class Parameter(NamedTuple):
    name: str
    type: str
    # "True" or "False", for a flag that may be left out or passed by name.
    default: str
    # Whether it takes any number of arguments.
    repeats: bool


@dataclass(frozen=True)
class Primitive:
    # As in "where(condition: Condition, x: Tensor, y: Tensor) -> Tensor". A name that starts with
    # an underscore is for other records, and not for catalogues.
    signature: str
    doc: str
    # For a primitive that is not pointwise, whether it has no meaning on integers.
    needs_floats: bool = field(default=False, kw_only=True)
    # For a String parameter, the values that it may have.
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True)

    @cached_property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        found = re.findall(r"(\*?)(\w+): (\w+)(?: = (\w+))?", self.signature)
        return tuple(
            Parameter(name, kind, default, bool(star)) for star, name, kind, default in found
        )

    @cached_property
    def params(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @cached_property
    def result(self) -> Type:
        return TYPES[self.signature.rpartition("-> ")[2]]

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")

    def with_parameters(self, args: Sequence[Node]) -> list[tuple[Parameter, Node]]:
        """Each argument of a call, after its parameter."""
        first = self.parameters[0]
        parameters = [first] * len(args) if first.repeats else self.parameters
        return list(zip(parameters, args, strict=True))

    def bind(self, args: tuple[Node, ...]) -> dict[str, Node]:
        return dict(zip(self.params, args, strict=True))


# Gives a simpler node for a call's arguments, if there is one.
Simplify = Callable[..., Node | None]


@dataclass(frozen=True, kw_only=True)
class Pointwise(Primitive):
    """Each element of the result depends on one element of each argument, after broadcasting."""

    # The mathematical meaning, on mpmath's numbers. None if it works on bits, and never rounds.
    exact: Callable[..., Any] | None
    # For each parameter, a formula over the parameters and `out`: the derivative by it, or, for
    # a function that is not holomorphic, its whole adjoint in terms of `dout`.
    derivatives: Mapping[str, str]
    # The formula to use where a lowering has no such function.
    decomposition: str = ""
    # On integers: SAME, a formula, or nothing if the function is for floats only.
    integer: str = ""
    # On bool and on complex numbers: a formula, where it differs.
    boolean: str = ""
    complex: str = ""
    for_floats: bool = True
    # False for a function that may appear only in a definition.
    has_kernel: bool = True
    # How a formula spells it, if it is an operator.
    symbol: str = ""
    # What generated code calls its result.
    noun: str = ""
    # On host integers: C++ with {0}, {1} for the arguments.
    cpp: str = ""
    rounds: bool = True
    may_overflow: bool = False
    # Whether the second argument, as an integer, must not be 0.
    divides: bool = False
    # Metal's documented error bound in ULP, for those that are not correctly rounded.
    metal_ulp: int = 0
    is_slow: bool = False


@dataclass(frozen=True, kw_only=True)
class Host(Primitive):
    """A value that ordinary C++ computes on each call."""

    # With each parameter's name in braces. Empty if only `shapes` may use it.
    cpp: str
    # The same in Python. It raises Rejected where the C++ raises.
    value: Callable[..., Any]
    # How a formula spells it, if not as a call.
    notation: str = ""
    # Whether the result is a shape that always broadcasts to the first argument.
    fits_first: bool = False
    simplify: Simplify | None = None


@dataclass(frozen=True, kw_only=True)
class TensorPrimitive(Primitive):
    # Formulas over the parameters. An adjoint also has `out` and `dout`, and gives the
    # gradient by one tensor parameter, in that parameter's shape. For a parameter that repeats,
    # it also has the argument's `position`.
    shape: str
    adjoints: Mapping[str, str]
    # Empty if it is the first argument's.
    dtype: str = ""
    simplify: Simplify | None = None
    # How a formula spells it, if not as a call.
    notation: str = ""


@dataclass(frozen=True, kw_only=True)
class View(TensorPrimitive):
    """A C++ function from views to a view. It may add stages of its own to `plan`."""

    cpp: str


@dataclass(frozen=True, kw_only=True)
class ExternKernel(View):
    """A View that computes. Its family's header holds its graph and its shader."""

    # What runs it, in words, since that may not be the lowering that was asked for.
    runs: str


@dataclass(frozen=True, kw_only=True)
class Reduction(TensorPrimitive):
    """Work along rows, around which a stage is built. Its parameters are x, axes and a config."""

    noun: str
    # Whether it has one result for each row, and not one for each element.
    reduces: bool = True
    # Whether pointwise work and more reductions may follow it in its stage.
    shares_stage: bool = True


@dataclass(frozen=True, kw_only=True)
class Composite(Primitive):
    """Written once in the formula language. Its NumPy meaning does not use that text."""

    formula: str
    dtype: str = ""
    # Whether a formula may use it, with one axis, and still broadcast its result as
    # an elementwise formula does.
    broadcasts: bool = False
    simplify: Simplify | None = None


PRIMITIVES: dict[str, Primitive] = {}


def pointwise(name: str) -> Pointwise:
    found = PRIMITIVES[name]
    assert isinstance(found, Pointwise), name
    return found
