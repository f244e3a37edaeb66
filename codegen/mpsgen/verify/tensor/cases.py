"""A tensor entry's test cases, derived from the entry alone."""

from __future__ import annotations

import itertools
import math
import random
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, cast, each_array, is_float, mapped
from mpsgen.catalogue.records import Input, Value
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.emit.kernel import extern_kernels
from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import Shape, attributes_for
from mpsgen.formula.nodes import walk
from mpsgen.formula.primitive import PRIMITIVES, Pointwise, Rejected
from mpsgen.verify.case import ILL_CONDITIONED, ORDINARY, Case, Layout, Values
from mpsgen.verify.samples import Sampler
from mpsgen.verify.tensor.draws import FORM, Choice, Draw, ParameterSpace, Sizes, covering_pairs
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.values import elements, indices, integers_within, small_sizes

_SIZES = "<sizes>"
_PRIMES = (2, 3, 5, 7)
_MOST_ELEMENTS = 140_000
# On and beside the lengths at which a shader changes its schedule, and one past them all.
_LONG_ROWS = (32, 129, 512, 516, 2052, 33_001)


def _primes(count: int) -> Sequence[int]:
    return [
        _PRIMES[(index + 1) % len(_PRIMES)] if count < 6 else 2 + index % 2
        for index in range(count)
    ]


def _with(position: int, size: int, others: Sizes = _primes) -> Sizes:
    return lambda count: [
        size if index == position % count else each for index, each in enumerate(others(count))
    ]


def _all(size: int) -> Sizes:
    return lambda count: [size] * count


def _ending(last: int, before: int) -> Sizes:
    return lambda count: [*[1] * count, before, last][2:]


# By name: how many sizes to draw, and which.
_SHAPE_CLASSES: dict[str, tuple[int, Sizes]] = {
    "matrix": (2, _primes),
    "scalar": (0, _all(1)),
    "vector": (1, _all(4)),
    "rank 4": (4, _primes),
    "ones": (3, _with(1, 1)),
    "rank 6": (6, _primes),
    "rank 9": (9, _with(3, 1, _all(2))),
    "first empty": (3, _with(0, 0)),
    "last empty": (2, _with(-1, 0)),
}


def _constants(entry: Entry) -> set[float]:
    """The numbers that the formulas compute with. Axes and sizes are not among them."""
    outputs = (output for kernel in entry.kernels for output in kernel.outputs)
    nodes = walk(*(formula.root for output in outputs for formula in output.formulas.values()))
    steps = (n for n in nodes if not n.is_host and isinstance(PRIMITIVES.get(n.op), Pointwise))
    return {arg.value for step in steps for arg in step.args if arg.is_constant}


class TensorCases:
    def __init__(self, entry: Entry, dtype: str) -> None:
        self.entry = entry
        self.dtype = dtype
        self.space = ParameterSpace(entry)
        self.seed = zlib.crc32(f"{entry.name} {dtype}".encode())
        self.random = random.Random(self.seed)
        self.numbers = itertools.count(1)
        self.divisors = entry.forward.integer_divisors()
        self.constants = _constants(entry)

    def __iter__(self) -> Iterator[Case]:
        is_main = self.dtype == self.entry.op.dtypes[0]
        yield from self.drawn(
            self.space.simplest(), 2, _primes, "real", is_simple=True, by_api=True, name="simple"
        )
        yield from self.for_main_dtype() if is_main else self.for_other_dtype()

    def for_main_dtype(self) -> Iterator[Case]:
        factors = self.space.factors
        for index, choice in enumerate(
            covering_pairs({**factors, _SIZES: list(_SHAPE_CLASSES)}, self.random)
        ):
            values: list[Values] = ["whole", "positive" if index % 3 == 2 else "real"]
            yield from self.drawn(choice, *_SHAPE_CLASSES[choice[_SIZES]], *values, by_api=True)
        for choice in self.space.each_option():
            yield from self.drawn(choice, 2, _with(0, 12, _all(4)), "not finite", *ILL_CONDITIONED)
            yield from self.drawn(choice, 2, _with(0, 400, _all(4)), "any size")
            # Each branch of the formula must also run on whole vectors.
            yield from self.drawn(choice | self.space.along("last"), 2, _all(8), "whole")
        yield from self.long_rows()
        yield from self.large_work()
        yield from self.layouts()
        yield from self.systems()
        yield from self.near_constants()

    def for_other_dtype(self) -> Iterator[Case]:
        """Each new set of dtypes is a new shader to compile, so the options are few."""
        last_options = {name: options[-1] for name, options in self.space.factors.items()}
        last_options |= {
            attr.name: attr.default
            for attr in self.entry.op.attrs
            if attr.form in ("dtype", "real")
        }
        for choice in (self.space.simplest(**self.space.along("last")), last_options):
            for shape_class in ("scalar", "rank 4", "last empty"):
                yield from self.drawn(choice, *_SHAPE_CLASSES[shape_class], "whole", "real")
            yield from self.drawn(choice, 2, _with(-1, 2052, _all(2)), "whole", "real")
            yield from self.drawn(choice, 2, _with(0, 400, _all(4)), "not finite", "any size")
        yield from self.drawn(
            self.space.simplest(), 2, _all(4), "real", layout="offset", name="offset"
        )
        yield from self.drawn(
            self.space.simplest(), 2, _primes, "real", emulating={"macos": 130}, name="macOS 13"
        )

    def long_rows(self) -> Iterator[Case]:
        choices = itertools.cycle(self.space.each_option())
        runs = [(-1, "last", size) for size in _LONG_ROWS]
        runs += [(0, "first", 129), (0, "first", 4099), (-1, "first", 4099), (0, "last", 4099)]
        for position, axis, size in runs:
            for choice in (self.space.simplest(), next(choices)):
                others = _all(1 if size > 10_000 else 2)
                along = choice | self.space.along(axis)
                yield from self.drawn(along, 2, _with(position, size, others), "whole", "real")
        # Each size in turn is the only one above 1.
        for form in self.space.factors[FORM]:
            choice = self.space.simplest(**{FORM: form})
            for position, size in itertools.product(
                range(self.space.size_count(form)), (128, 1028)
            ):
                yield from self.drawn(choice, 2, _with(position, size, _all(1)), "whole")

    def large_work(self) -> Iterator[Case]:
        """From 32,768 elements, shaders have variants of their own. No size here fills a tile."""
        kernel = self.entry.forward
        stages = [call for plan in kernel.plans for call in plan.calls.values()]
        first, last = (self.space.simplest(**self.space.along(axis)) for axis in ("first", "last"))
        for form in self.space.factors[FORM]:
            yield from self.drawn(first | {FORM: form}, 2, _ending(132, 252), "whole")
        if any(stage.rows for stage in stages):
            yield from self.drawn(last, 2, _ending(16_388, 2), "whole")
        if not all(stage.rows for stage in stages):
            # Such a row has more elements outside whole vectors than it has threads.
            yield from self.drawn(last, 2, _ending(7, 4700), "whole")
        if not stages and not extern_kernels(kernel):
            for layout in ("dense", "transposed"):
                yield from self.drawn(last, 2, _ending(132, 252), "whole", layout=layout)

    def layouts(self) -> Iterator[Case]:
        for choice in self.space.each_option():
            # Its axes cannot be merged.
            yield from self.drawn(choice, 3, _primes, "real", layout="transposed")
        layouts: tuple[Layout, ...] = ("offset", "strided", "transposed", "in place")
        for layout, axis in itertools.product(layouts, ("first", "last")):
            choice = self.space.simplest(**self.space.along(axis))
            yield from self.drawn(
                choice, 3, _primes, "whole", layout=layout, name=f"{layout}, {axis} axis"
            )
            # Large enough to be bound, and not staged.
            large = _with(-1, 8196, _all(2))
            yield from self.drawn(
                choice, 2, large, "whole", layout=layout, name=f"large {layout}, {axis} axis"
            )

    def systems(self) -> Iterator[Case]:
        plain = self.space.simplest(**self.space.along("last"))
        large = _with(-1, 8196, _all(2))
        settings = {f"macOS {version}": {"macos": 10 * version} for version in (12, 13, 14)}
        settings["no-copy declined"] = {"declines_no_copy": 1}
        for name, emulating in settings.items():
            yield from self.drawn(
                plain, 2, large, "whole", layout="offset", emulating=emulating, name=name
            )
        yield from self.drawn(plain, 2, _all(12), "real", emulating={"harsh": 1}, name="harsh")
        for choice in self.space.each_option():
            yield from self.drawn(choice, 3, _with(0, 11), "whole", emulating={"limit": 32})

    def points(self, attrs: Mapping[str, Value]) -> list[float]:
        """The sizes of the formulas' constants and of the float attributes."""
        numbers = self.constants | {value for value in attrs.values() if isinstance(value, float)}
        return sorted({abs(number) for number in numbers if math.isfinite(number)})

    def near_constants(self) -> Iterator[Case]:
        """A comparison or a clamp changes sides at a constant, where random values never fall."""
        if domain_of(self.dtype) != "float" or not self.points(self.entry.op.defaults):
            return
        any_rounds = any(float(cast(point, "float32")) != point for point in self.points({}))
        for choice in self.space.each_option():
            for case in self.drawn(choice, 2, _with(0, 400, _all(4)), "near constants"):
                yield case
                if any_rounds:
                    yield replace(case, name=f"{case.name}, rounded", rounds_constants=True)

    def invalid(self, case: Case) -> Iterator[Case]:
        """Calls with a bad axis, choice or shape. The definition decides which must raise."""
        case = replace(case, is_simple=False, by_api=False, is_invalid=True)
        for name, (role, of) in self.space.roles.items():
            rank = max((array.ndim for array in each_array(case.inputs[of])), default=0)
            for axes in ((rank,), (-rank - 1,), (rank + 1,), (0,) * max(rank, 2)):
                value = axes[0] if role == "axis_of" else axes
                yield replace(
                    case, name=f"bad {name} {list(axes)}", attrs=case.attrs | {name: value}
                )
        for attr in self.entry.op.attrs:
            if attr.choices or (attr.form == "integer" and attr.name not in self.space.factors):
                bad = "other" if attr.choices else 40
                yield replace(case, name=f"bad {attr.name}", attrs=case.attrs | {attr.name: bad})
        for name, tensors in case.inputs.items():
            if name in self.entry.bounds:
                for index in (-1, -99, 99):
                    beyond = mapped(partial(np.full_like, fill_value=index), tensors)
                    yield replace(
                        case, name=f"{name} of {index}", inputs=case.inputs | {name: beyond}
                    )
            if isinstance(tensors, np.ndarray):
                grown = np.resize(tensors, (*tensors.shape[:-1], 11))
                yield replace(case, name=f"bad shape of {name}", inputs=case.inputs | {name: grown})

    def drawn(
        self, choice: Choice, rank: int, sizes: Sizes, *kinds: Values, name: str = "", **fields: Any
    ) -> Iterator[Case]:
        """One case for each kind of values. A case with no name of its own gets a number."""
        broadcasts = self.random if not name and self.random.random() < 0.5 else None
        with suppress(Rejected):
            draw = self.space.draw(choice, rank, sizes, broadcasts)
            for values in kinds if draw.fits(_MOST_ELEMENTS) else ():
                yield replace(self.case(name, draw, values, next(self.numbers)), **fields)

    def case(self, name: str, draw: Draw, values: Values, number: int) -> Case:
        attrs = attributes_for(self.entry.op, draw.attrs, self.dtype)
        inputs = self.inputs(draw, values, self.seed + number)
        return Case(name or f"{values} {number}", self.dtype, inputs, attrs, values)

    def inputs(self, draw: Draw, values: Values, seed: int) -> dict[str, Tensors]:
        seeds = itertools.count(seed << 8)

        def array(tensor: Input, shape: Shape) -> Array:
            sampler = Sampler(tensor.dtype_under(draw.attrs) or self.dtype, next(seeds))
            if tensor.is_on_host:
                found = small_sizes(sampler, shape)
            else:
                found = elements(sampler, values, shape, self.points(draw.attrs))
            is_moderate = values in (*ORDINARY, *ILL_CONDITIONED)
            if tensor.range and is_moderate and sampler.domain == "float":
                least, largest = tensor.range
                found = cast(
                    least + (largest - least) * sampler.random.random(shape), sampler.dtype
                )
            if tensor.range and sampler.domain == "integer":
                found = integers_within(sampler, tensor.range, shape)
            if tensor.name in self.divisors and domain_of(self.dtype) not in FLOAT_DOMAINS:
                found = np.where(found == 0, np.ones_like(found), found)
            return found

        inputs = {
            each.name: mapped(partial(array, each), draw.shapes[each.name])
            for each in self.entry.op.inputs
        }
        for tensor in self.entry.op.inputs:
            name = tensor.name
            if tensor.below and not any(map(is_float, each_array(inputs[name]))):
                evaluation = TensorEvaluation(inputs | draw.attrs, self.dtype)
                sizes = evaluation.value(self.entry.bounds[name])
                inputs[name] = indices(tensor, next(seeds), sizes, values, draw.shapes[name])
        return inputs
