"""From a wrong array to something that a person can act on."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mpsgen.arrays import Array, bits_of, is_float
from mpsgen.entries.model import Entry, Kernel
from mpsgen.formula.nodes import Formula, walk
from mpsgen.verify.case import Case
from mpsgen.verify.failures import elements_at, locate, shown
from mpsgen.verify.pointwise.exact import Evaluation, Float32Steps
from mpsgen.verify.pointwise.judge import Verdict, bound_for, error_of
from mpsgen.verify.pointwise.reference import Reference, variables_of
from mpsgen.verify.results import Failure, Result, Worst

PLOT_BINS = 512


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
    index, inputs = locate(kernel, case, verdict.wrong)
    share = f"{verdict.wrong.sum()} of {got.size} values are wrong"
    exact = f"{shown(reference.exact[index])} (exact)"
    theirs = f"{shown(cpu[index])} (CPU)" if cpu is not None else ""
    advice = "fix the formula, or state a bound and its reason under 'accuracy'"
    if not verdict.off_exact[index]:
        advice = (
            "follow the CPU's convention; or, if its value is an artefact, say so under 'differs'"
        )
        message, expected = f"differs from Paddle's CPU kernel; {share}", [theirs, exact]
    elif is_float(got):
        error = error_of(got, reference)[index]
        message = (
            f"{error:.3g} ULP from the exact value, above {bound_for(got, reference):g}; {share}"
        )
        expected = [exact, theirs]
    else:
        message, expected = f"differs from the exact value; {share}", [exact, theirs]

    steps = []
    if elements_at(case, got.shape, index):
        inputs |= {
            name: shown(each[index]) for name, each in more.items() if name in kernel.tensors
        }
        variables = variables_of(case) | dict(more)
        ways = [way(variables, case.dtype) for way in (Evaluation, Float32Steps)]
        for node in walk(formula.root):
            if node in formula.names:
                exactly, rounded = (
                    np.broadcast_to(way.value(node), got.shape)[index] for way in ways
                )
                steps.append((formula.names[node], shown(exactly), shown(rounded)))
    return Failure(
        kernel.name,
        message,
        case.dtype,
        case.name,
        inputs,
        shown(got[index]),
        ", ".join(filter(None, expected)),
        steps,
        advice,
    )


def record_errors(result: Result, measure: str, case: Case, errors: Array) -> None:
    index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    at = ", ".join(map(shown, elements_at(case, errors.shape, index).values()))
    result.record(measure, Worst(float(errors[index]), at if errors[index] else ""))
    first = next(array for array in case.arrays if array.dtype != bool)
    if measure in ("ours", "cpu") and first.dtype == np.float32:
        bins = np.zeros(PLOT_BINS)
        np.maximum.at(bins, np.broadcast_to(bits_of(first) >> 23, errors.shape), errors)
        result.plot[measure] = list(map(max, result.plot.get(measure, bins), bins.tolist()))
