"""From a wrong array to something that a person can act on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpsgen.arrays import FLOATS, Array, bits_of
from mpsgen.entries.model import Entry, Kernel
from mpsgen.formula.nodes import Formula, walk
from mpsgen.verify.pointwise.cases import Case
from mpsgen.verify.pointwise.exact import Evaluation, Float32Steps
from mpsgen.verify.pointwise.judge import Verdict, bound_for, error_of
from mpsgen.verify.pointwise.reference import Reference, variables_of
from mpsgen.verify.results import Failure, Result, Worst
from mpsgen.verify.shown import shown

PLOT_BINS = 512
_CANDIDATES = 4000

Place = tuple[int, ...]


def _inputs_at(entry: Entry, case: Case, shape: Place, place: Place) -> dict[str, Any]:
    if np.broadcast_shapes(*(array.shape for array in case.inputs)) != shape:
        return {}
    pairs = zip(entry.op.inputs, case.inputs, strict=True)
    return {tensor.name: np.broadcast_to(array, shape)[place] for tensor, array in pairs}


def _simplest(entry: Entry, case: Case, wrong: Array) -> Place:
    """The one whose inputs are shortest to write, and then nearest to 1 in size."""

    def complexity(place: Place) -> tuple[int, float]:
        values = _inputs_at(entry, case, wrong.shape, place).values()
        length = sum(len(shown(v).split("e")[0].strip("-0.").replace(".", "")) for v in values)
        sizes = [abs(complex(value)) for value in values]
        return length, sum(abs(np.log(size)) if 0 < size < np.inf else 0 for size in sizes)

    return min(map(tuple, np.argwhere(wrong)[:_CANDIDATES].tolist()), key=complexity)


def failure(
    entry: Entry,
    kernel: Kernel,
    formula: Formula,
    case: Case,
    got: Array,
    cpu: Array | None,
    reference: Reference,
    verdict: Verdict,
    more: Mapping[str, Array],
) -> Failure:
    place = _simplest(entry, case, verdict.wrong)
    share = f"{verdict.wrong.sum()} of {got.size} values are wrong"
    exact = f"{shown(reference.exact[place])} (exact)"
    theirs = f"{shown(cpu[place])} (CPU)" if cpu is not None else ""
    advice = "mend the formula, or state a bound and its reason under 'accuracy'"
    if not verdict.off_exact[place]:
        advice = (
            "follow the CPU's convention; or, if its value is an artefact, say so under 'differs'"
        )
        message, expected = f"differs from Paddle's CPU kernel; {share}", [theirs, exact]
    elif got.real.dtype.name in FLOATS:
        error = error_of(got, reference)[place]
        message = (
            f"{error:.3g} ULP from the exact value, above {bound_for(got, reference):g}; {share}"
        )
        expected = [exact, theirs]
    else:
        message, expected = f"differs from the exact value; {share}", [exact, theirs]

    values = _inputs_at(entry, case, got.shape, place)
    steps = []
    if values:
        values |= {name: array[place] for name, array in more.items() if name in kernel.tensors}
        variables = variables_of(entry, case) | dict(more)
        ways = [way(variables, case.dtype) for way in (Evaluation, Float32Steps)]
        for node in walk(formula.root):
            if node in formula.names:
                exactly, rounded = (
                    np.broadcast_to(way.value(node), got.shape)[place] for way in ways
                )
                steps.append((formula.names[node], shown(exactly), shown(rounded)))
    inputs = {name: shown(value) for name, value in (values | case.attrs).items()}
    if not values:
        inputs["at"] = str(list(place))
    return Failure(
        kernel.name,
        message,
        case.dtype,
        case.name,
        inputs,
        shown(got[place]),
        ", ".join(filter(None, expected)),
        steps,
        advice,
    )


def failure_at(
    entry: Entry,
    kernel: Kernel,
    case: Case,
    wrong: Array,
    message: str,
    advice: str,
    got: Array,
    expected: Mapping[str, Array],
) -> Failure:
    """A failure shown at the simplest wrong place, with each expected value and its source."""
    place = _simplest(entry, case, wrong)
    values = _inputs_at(entry, case, wrong.shape, place) | case.attrs
    return Failure(
        kernel.name,
        f"{message}, at {wrong.sum()} of {wrong.size} values",
        inputs={name: shown(value) for name, value in values.items()},
        got=shown(got[place]),
        expected=", ".join(
            f"{shown(array[place])} ({source})" for source, array in expected.items()
        ),
        advice=advice,
    )


def record_errors(result: Result, measure: str, entry: Entry, case: Case, errors: Array) -> None:
    place = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    at = ", ".join(map(shown, _inputs_at(entry, case, errors.shape, place).values()))
    result.record(measure, Worst(float(errors[place]), at if errors[place] else ""))
    first = next(array for array in case.inputs if array.dtype != bool)
    if measure in ("ours", "cpu") and first.dtype == np.float32:
        bins = np.zeros(PLOT_BINS)
        np.maximum.at(bins, np.broadcast_to(bits_of(first) >> 23, errors.shape), errors)
        result.plot[measure] = list(map(max, result.plot.get(measure, bins), bins.tolist()))
