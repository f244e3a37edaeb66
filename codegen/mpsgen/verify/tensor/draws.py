"""Shapes and attributes for a tensor entry, drawn from what the entry says of them."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mpsgen.catalogue.records import Attribute, Input, Value
from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import BATCH, Form, Shape, forms_of, free_names
from mpsgen.families.host.values import Several, Varying
from mpsgen.formula.host import evaluate_host
from mpsgen.formula.nodes import walk
from mpsgen.formula.primitive import PRIMITIVES
from mpsgen.verify.attributes import other_values

# One option for each factor: an attribute, an optional input or a list, or the form of `shapes`.
Choice = Mapping[str, Any]
# From the number of free sizes, the sizes.
Sizes = Callable[[int], Sequence[int]]

# Paddle has no tensor of a higher rank.
MAX_RANK = 9
FORM = "<form>"
_DTYPES_TO_TRY = ("float32", "float16", "int32", "int64")
# How an attribute with a role is drawn, from its input's rank. None keeps its default.
_BY_ROLE: dict[str, dict[str, Callable[[int], Value] | None]] = {
    "axis_of": {
        "default": None,
        "last": lambda rank: max(rank - 1, 0),
        "first": lambda rank: -max(rank, 1),
        "middle": lambda rank: rank // 2,
    },
    "axes_of": {
        "default": None,
        "last": lambda rank: (-1,),
        "first": lambda rank: (0,),
        "alternate": lambda rank: tuple(range(rank - 1, -1, -2)),
        "inner": lambda rank: tuple(range(1 - rank, 0)),
    },
    "permutation_of": {
        "last": lambda rank: tuple(range(rank)),
        "first": lambda rank: tuple(range(-1, -rank - 1, -1)),
        "rotated": lambda rank: (*range(1, rank), 0)[:rank],
        "shuffled": lambda rank: tuple(random.Random(rank).sample(range(rank), rank)),
    },
}


@dataclass(frozen=True)
class Draw:
    # For each input a shape, a list of them, or None if it is absent.
    shapes: dict[str, Shape | list[Shape] | None]
    attrs: dict[str, Value]

    def fits(self, most_elements: int) -> bool:
        """Whether every input can be made, and has no more elements than that."""
        present = [each for each in self.shapes.values() if each is not None]
        return all(
            len(shape) <= MAX_RANK
            and min(shape, default=0) >= 0
            and math.prod(shape) <= most_elements
            for each in present
            for shape in (each if isinstance(each, list) else [each])
        )


def roles_of(entry: Entry) -> dict[str, tuple[str, str]]:
    """By attribute, its role and its input. An axis in the formula need not declare one."""
    found = {attr.name: (attr.role, attr.of) for attr in entry.op.attrs if attr.role}
    is_set = {name for form in entry.shapes for name in form}
    written = (output.written.root for output in entry.forward.outputs if output.written)
    for node in (node for node in walk(*written) if node.args):
        for parameter, arg in PRIMITIVES[node.op].with_parameters(node.args):
            single = arg.args[0] if arg.op == "_list" and len(arg.args) == 1 else arg
            if (
                parameter.name in ("axis", "axes")
                and single.is_variable
                and single.name not in is_set
            ):
                role = "axes_of" if single.kind == "ints" else "axis_of"
                found.setdefault(single.name, (role, entry.op.inputs[0].name))
    return found


def covering_pairs(
    factors: Mapping[str, Sequence[Any]], generator: random.Random
) -> Iterator[Choice]:
    """Choices among which every option occurs beside every option of each other factor."""

    def pairs(choice: Mapping[str, int]) -> set[tuple[tuple[str, int], ...]]:
        return set(itertools.combinations(choice.items(), min(2, len(factors))))

    options = ([(name, index) for index in range(len(each))] for name, each in factors.items())
    groups = itertools.combinations(options, min(2, len(factors)))
    left = {pair for group in groups for pair in itertools.product(*group)}
    while left:
        needed = dict(min(left))
        candidates = [
            {
                name: needed.get(name, generator.randrange(len(each)))
                for name, each in factors.items()
            }
            for _ in range(12)
        ]
        best = max(candidates, key=lambda candidate: len(pairs(candidate) & left))
        left -= pairs(best)
        yield {name: factors[name][index] for name, index in best.items()}


class ParameterSpace:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.forms = forms_of(entry)
        self.roles = roles_of(entry)
        # The first option of each is its simplest.
        self.factors: dict[str, Sequence[Any]] = {FORM: range(len(self.forms))}
        for tensor in entry.op.inputs:
            if tensor.is_optional or tensor.is_list:
                self.factors[tensor.name] = _counts(tensor)
        for attr in entry.op.attrs:
            if not (attr.picks_kernel or all(attr.name in form for form in self.forms)):
                self.factors[attr.name] = self._options(attr)

    def _options(self, attr: Attribute) -> Sequence[Any]:
        if attr.name in self.roles:
            return list(_BY_ROLE[self.roles[attr.name][0]])
        if attr.form == "dtype" and not attr.samples:
            return list(dict.fromkeys([attr.default, *_DTYPES_TO_TRY]))
        return [attr.default, *other_values(attr)]

    def size_count(self, form: int) -> int:
        """How many sizes a matrix-like call of that form has."""
        free = free_names(self.entry, self.forms[form])
        return max(2, sum(node.kind != "ints" for node in free))

    def simplest(self, **changes: Any) -> dict[str, Any]:
        return {name: options[0] for name, options in self.factors.items()} | changes

    def each_option(self) -> Iterator[dict[str, Any]]:
        """The simplest choice, and each that differs from it in one option."""
        yield self.simplest()
        for name, options in self.factors.items():
            yield from (self.simplest(**{name: option}) for option in options[1:])

    def along(self, end: str) -> dict[str, str]:
        """The options that put every axis attribute at the "first" or the "last" axis."""
        return {name: end for name in self.roles if name in self.factors}

    def draw(
        self, choice: Choice, rank: int, sizes: Sizes, broadcasts: random.Random | None = None
    ) -> Draw:
        """Lists grow until there are `rank` free sizes. The form may raise Rejected."""
        form = self.forms[choice[FORM]]
        free = self._free_values(form, rank, sizes)
        attrs = self.entry.op.defaults | {
            a.name: choice[a.name] for a in self.entry.op.attrs if a.name in choice
        }
        # A shape may depend on an axis, but its rank may not.
        attrs |= {name: () if role != "axis_of" else 0 for name, (role, _) in self.roles.items()}
        for name, (role, of) in self.roles.items():
            make = _BY_ROLE[role].get(choice.get(name, "default"))
            attrs[name] = (
                make(len(evaluate_host(form[of], attrs | free)))
                if make
                else self.entry.op.defaults[name]
            )
        attrs |= {name: evaluate_host(form[name], attrs | free) for name in attrs if name in form}
        shapes = {}
        for tensor in self.entry.op.inputs:
            own = dict(free)
            if broadcasts and BATCH in free and len(self.entry.op.inputs) > 1:
                own[BATCH] = _broadcastable_to(free[BATCH], broadcasts)
            shape = evaluate_host(form[tensor.name], attrs | own)
            shapes[tensor.name] = _as_input(tensor, shape, choice.get(tensor.name))
        return Draw(shapes, attrs)

    def _free_values(self, form: Form, rank: int, sizes: Sizes) -> dict[str, Any]:
        free = free_names(self.entry, form)
        lists = [node.name for node in free if node.kind == "ints"]
        spare = max(0, rank - (len(free) - len(lists)))
        lengths = {name: (spare + index) // len(lists) for index, name in enumerate(lists)}
        values = iter(sizes(len(free) - len(lists) + sum(lengths.values())))
        return {
            node.name: tuple(itertools.islice(values, lengths[node.name]))
            if node.name in lengths
            else next(values)
            for node in free
        }


def _counts(tensor: Input) -> Sequence[int]:
    """How many tensors an input may have."""
    if not tensor.is_optional:
        return (2, 1, 3, 4, 5) if tensor.is_of_any_kind else (2, 1, 3)
    present = 2 if tensor.is_list else 1
    # Sizes in a tensor only override those in the attributes.
    return (0, present) if tensor.is_on_host else (present, 0)


def _broadcastable_to(batch: Shape, generator: random.Random) -> Shape:
    kept = batch[generator.choice((0, 0, 1, len(batch))) :]
    return tuple(size if generator.random() < 0.7 else 1 for size in kept)


def _as_input(tensor: Input, shape: Shape, option: Any) -> Shape | list[Shape] | None:
    if tensor.is_optional and not option:
        return None
    if not tensor.is_list:
        return tuple(shape)
    if isinstance(shape, Several):
        return [tuple(shape)] * shape.length
    if not isinstance(shape, Varying):
        return [tuple(shape)] * int(option)
    lengths = (shape[shape.axis], 1, shape[shape.axis] // 2)[:option]
    return [(*shape[: shape.axis], length, *shape[shape.axis + 1 :]) for length in lengths]
