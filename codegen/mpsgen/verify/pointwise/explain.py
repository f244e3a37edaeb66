"""From a wrong array to something that a person can act on."""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import Array, bits_of, is_float
from mpsgen.formula.nodes import walk
from mpsgen.verify.case import Case
from mpsgen.verify.failures import ACCURACY_ADVICE, elements_at, locate, shown
from mpsgen.verify.pointwise.comparison import ComparedResult
from mpsgen.verify.pointwise.exact import Evaluation, Float32Steps
from mpsgen.verify.pointwise.judge import Verdict, bound_for, error_of
from mpsgen.verify.pointwise.reference import variables_of
from mpsgen.verify.results import Failure, Result, Worst

PLOT_BINS = 512


def failure(comparison: ComparedResult, verdict: Verdict) -> Failure:
    kernel, case, got = comparison.kernel, comparison.case, comparison.got
    reference, saved = comparison.reference, comparison.saved
    index, _ = locate(kernel, case, verdict.wrong)
    expected = {"exact": reference.exact, "CPU": comparison.cpu}
    message, advice = "differs from the exact value", ACCURACY_ADVICE
    if not verdict.off_exact[index]:
        message, expected = "differs from Paddle's CPU kernel", dict(reversed(expected.items()))
        advice = (
            "follow the CPU's convention; or, if its value is an artefact, say so under 'differs'"
        )
    elif is_float(got):
        error = error_of(got, reference)[index]
        message = f"{error:.3g} ULP from the exact value, above {bound_for(got, reference):g}"
    found = comparison.failure(verdict.wrong, message, expected, advice)
    if not elements_at(case, got.shape, index):
        return found

    found.inputs |= {name: shown(saved[name][index]) for name in saved if name in kernel.tensors}
    formula, variables = comparison.output.formulas[case.domain], variables_of(case) | saved
    ways = [way(variables, case.dtype) for way in (Evaluation, Float32Steps)]
    for node in (node for node in walk(formula.root) if node in formula.names):
        exact, rounded = (np.broadcast_to(way.value(node), got.shape)[index] for way in ways)
        found.steps.append((formula.names[node], shown(exact), shown(rounded)))
    return found


def record_errors(result: Result, measure: str, case: Case, errors: Array) -> None:
    index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
    at = ", ".join(map(shown, elements_at(case, errors.shape, index).values()))
    result.record(measure, Worst(float(errors[index]), at if errors[index] else ""))
    first = next(array for array in case.arrays if array.dtype != bool)
    if measure in ("ours", "cpu") and first.dtype == np.float32:
        bins = np.zeros(PLOT_BINS)
        np.maximum.at(bins, np.broadcast_to(bits_of(first) >> 23, errors.shape), errors)
        result.plot[measure] = list(map(max, result.plot.get(measure, bins), bins.tolist()))
