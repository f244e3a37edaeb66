"""Drawing the calls: an entry's own calls, with their attributes and shapes changed."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from mpsgen.arrays import mapped
from mpsgen.catalogue.records import Attribute, Op, Value
from mpsgen.entries.shape_forms import Shape
from mpsgen.formula.primitive import Rejected
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.outside.strings import strings_for
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.draws import FORM, Choice, Draw

CASE = "outside the entry"

# Unequal sizes show axes that are mixed up. Equal ones let Paddle take most changes of an axis.
_SIZES = ((3, 5, 2, 7), (4,))
# 90 * 0.7 is just under 63 in float64, and 63 in float32.
_AWKWARD_SIZE, _AWKWARD_FACTORS = 90, ((0.7,), (0.7, 0.7), (1.1, 1.1))
_REALS = (0.0, 1.0, 2.0, -1.0, 0.7, 1.1, 1 / 3, math.inf, -math.inf)
_INTEGERS = (0, 1, 2, 3, -1, -2)
_DTYPES = ("float64", "bfloat16", "bool", "uint8")
_COMBINED_CALLS = 80
_MOST_ELEMENTS = 20_000

Reshape = Callable[[Shape], Shape]
_NEAREST_RANKS: tuple[Reshape, ...] = (
    lambda shape: (2, *shape),
    lambda shape: (*shape, 2),
    lambda shape: shape[1:],
    lambda shape: shape[:-1],
)
_RESHAPES: tuple[Reshape, ...] = (
    *_NEAREST_RANKS,
    lambda shape: (1, *shape),
    lambda shape: (*shape, 1),
    lambda shape: (math.prod(shape),),
    lambda shape: (),
)


def outside_calls(cases: TensorCases) -> list[Case]:
    """The first is the entry's simplest call, unchanged."""
    distinct: dict[str, Draw] = {}
    for draw in (each for each in _draws(cases) if each.fits(_MOST_ELEMENTS)):
        # The CPU may hang where `requires` fails, so one shape is enough there.
        is_allowed = meets_requirement(cases.entry.forward, draw.attrs)
        distinct.setdefault(repr(draw if is_allowed else draw.attrs), draw)
    calls = []
    for number, draw in enumerate(distinct.values()):
        # An index has no bound if its axis is out of range.
        with suppress(Rejected, ValueError):
            calls.append(cases.case(CASE, draw, "real", number))
    return calls


def _draws(cases: TensorCases) -> Iterator[Draw]:
    op, space = cases.entry.op, cases.space
    for form, sizes in itertools.product(space.factors[FORM], _SIZES):
        choice = space.simplest(**{FORM: form})
        for own in _own_draws(cases, choice, sizes):
            yield own
            yield from _other_attributes(op, own)
            yield from _other_shapes(own)
            yield from _with_one_more_axis(op, own)
            yield from _with_awkward_factors(op, own)
            # Shapes that depend on an attribute, such as on a count of groups, follow it here.
            for attr in op.attrs:
                if attr.name in space.factors and attr.name not in space.roles:
                    for value in _other_values(op, attr, own.attrs[attr.name]):
                        yield from _own_draws(cases, choice | {attr.name: value}, sizes)
    for choice in space.each_option():
        for own in _own_draws(cases, choice, _SIZES[0]):
            yield from _with_first_input_changed(own)
    yield from _combined(cases)


def _own_draws(cases: TensorCases, choice: Choice, sizes: Sequence[int]) -> list[Draw]:
    """One call, or none if the entry's `shapes` has no meaning for the choice."""

    def repeated(count: int) -> list[int]:
        return list(itertools.islice(itertools.cycle(sizes), count))

    try:
        return [cases.space.draw(choice, 2 if len(sizes) > 1 else 3, repeated)]
    except Rejected:
        return []


def _combined(cases: TensorCases) -> Iterator[Draw]:
    """Random options with two changes, since a new rank often needs a new attribute too."""
    op, generator = cases.entry.op, random.Random(cases.seed)
    for _ in range(_COMBINED_CALLS if op.attrs else 0):
        choice = {name: generator.choice(each) for name, each in cases.space.factors.items()}
        for own in _own_draws(cases, choice, generator.choice(_SIZES)):
            changed = generator.choice([own, *_other_attributes(op, own)])
            if generator.random() < 0.5:
                yield generator.choice([*_with_first_input_changed(changed)])
            else:
                yield generator.choice([changed, *_other_attributes(op, changed)])


def _with_one_more_axis(op: Op, draw: Draw) -> Iterator[Draw]:
    """An image becomes a volume. A list then needs one more item, or an unset size a value."""
    longer: dict[str, Value] = {}
    for attr in op.attrs:
        value = draw.attrs[attr.name]
        if attr.form == "reals":
            longer[attr.name] = (1.0, 0.7, 1.1)
        elif isinstance(value, tuple) and value:
            longer[attr.name] = (*value, value[-1])
        elif attr.form == "integer" and value == -1:
            longer[attr.name] = 2
    taller = _reshaped(draw, _like_first_input(draw), lambda shape: (*shape, 2))
    for changes in (longer, *({name: value} for name, value in longer.items())):
        yield replace(taller, attrs=draw.attrs | changes)


def _with_awkward_factors(op: Op, draw: Draw) -> Iterator[Draw]:
    wide = _reshaped(draw, _like_first_input(draw), lambda shape: (*shape[:-1], _AWKWARD_SIZE))
    for attr in (attr for attr in op.attrs if attr.form == "reals"):
        yield from (replace(wide, attrs=draw.attrs | {attr.name: f}) for f in _AWKWARD_FACTORS)


def _other_attributes(op: Op, draw: Draw) -> Iterator[Draw]:
    for attr in op.attrs:
        for value in _other_values(op, attr, draw.attrs[attr.name]):
            yield replace(draw, attrs=draw.attrs | {attr.name: value})


def _other_values(op: Op, attr: Attribute, value: Value) -> Sequence[Value]:
    if attr.picks_kernel:
        return ()
    if attr.form == "dtype":
        return _DTYPES
    if attr.form == "string":
        # With `choices`, the kernel declines every other string alike.
        return [*attr.choices, "NCDHW", "unknown"] if attr.choices else strings_for(op.name)
    if attr.form == "flag":
        return [not value]
    if attr.form == "real":
        return _REALS
    if isinstance(value, tuple):
        return list(_other_lists(value))
    return [int(value) + 1, int(value) - 1, *_INTEGERS]


def _other_lists(values: tuple[float, ...]) -> Iterator[tuple[float, ...]]:
    yield from ((), values[:1], values[:-1], values[::-1], (*values, 1), (*values, *values))
    for index, value in enumerate(values):
        for other in (value + 1, value - 1, 0, -1):
            yield (*values[:index], other, *values[index + 1 :])


def _other_shapes(draw: Draw) -> Iterator[Draw]:
    yield from _with_first_input_changed(draw)
    for reshape in _RESHAPES:
        yield _reshaped(draw, list(draw.shapes), reshape)
    # One input alone. Inputs of one shape, such as an optimizer's state, behave alike.
    first_two: dict[str, list[str]] = {}
    for name, shape in draw.shapes.items():
        first_two.setdefault(repr(shape), []).append(name)
    for name in (name for names in first_two.values() for name in names[:2]):
        for reshape in (*_RESHAPES, *_resizes(draw, name)):
            yield _reshaped(draw, [name], reshape)


def _with_first_input_changed(draw: Draw) -> Iterator[Draw]:
    """Other ranks and an empty batch, for the first input and those that must follow it."""
    alike, batched = _like_first_input(draw), _like_first_input(draw, axes=slice(1))
    for reshape in _NEAREST_RANKS:
        yield _reshaped(draw, alike, reshape)
    for names, size in itertools.product((alike, batched), (0, 1)):
        yield _reshaped(draw, names, _resize(0, size))


def _like_first_input(draw: Draw, axes: slice = slice(None)) -> list[str]:
    """The inputs whose sizes along those axes are the first input's."""
    shapes = {name: _first_shape(draw, name) for name in draw.shapes}
    sizes = {name: shape[axes] for name, shape in shapes.items() if shape is not None}
    return [name for name in sizes if sizes[name] == next(iter(sizes.values()))]


def _first_shape(draw: Draw, name: str) -> Shape | None:
    shapes = draw.shapes[name]
    return shapes[0] if isinstance(shapes, list) else shapes


def _resizes(draw: Draw, name: str) -> Iterator[Reshape]:
    for axis, size in enumerate(_first_shape(draw, name) or ()):
        yield from (_resize(axis, other) for other in (0, 1, size + 1))


def _resize(axis: int, size: int) -> Reshape:
    return lambda shape: tuple(size if index == axis else each for index, each in enumerate(shape))


def _reshaped(draw: Draw, names: Sequence[str], reshape: Reshape) -> Draw:
    changed = {name: mapped(reshape, draw.shapes[name]) for name in names}
    return replace(draw, shapes=draw.shapes | changed)
