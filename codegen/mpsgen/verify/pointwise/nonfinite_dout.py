"""Gradients where `dout` is infinite or NaN.

The result must be the derivative times `dout`. Where the derivative is 0 it may also be 0: our
gradients select, and so drop an unused NaN that the CPU's gradients multiply into the result.
"""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import Array, cast, is_same, size_of, widened
from mpsgen.entries.model import Output
from mpsgen.formula.gradient import DOUT, differentiate
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.pointwise.exact import Evaluation
from mpsgen.verify.pointwise.reference import variables_of
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure


def check(runner: PointwiseRunner, case: Case) -> Failure | None:
    entry = runner.entry
    assert entry.gradient
    dtype = entry.forward.result_dtype(case.dtype, case.attrs)
    dout = cast(np.resize([np.inf, -np.inf, np.nan], case.arrays[0].shape), dtype)
    names = runner.differentiated
    got = runner.gradient(case, dout, names, ours=True)
    # The other cases compare these with the exact derivative.
    derivatives = runner.gradient(case, np.ones_like(dout), names, ours=True)
    for output in entry.gradient.outputs:
        ours, slope = got[str(output.of)], derivatives[str(output.of)]
        with np.errstate(all="ignore"):
            product = slope * dout
        wrong = ~_is_allowed(runner, case, output, ours, slope, product, dout)
        if wrong.any():
            message = f"{output.name} is not the derivative times dout, where dout is not finite"
            advice = "keep the gradient linear in dout"
            expected = {"derivative times dout": product, "dout": dout}
            return failure_at(entry.gradient, case, wrong, message, ours, expected, advice)
    return None


def _is_allowed(
    runner: PointwiseRunner,
    case: Case,
    output: Output,
    got: Array,
    slope: Array,
    product: Array,
    dout: Array,
) -> Array:
    entry = runner.entry
    definition = entry.exact[case.domain]
    derivative = differentiate(definition, str(output.of)).root
    variables = variables_of(case) | {DOUT: dout}
    # Where terms of both signs are summed, the chain rule itself gives NaN.
    by_chain_rule = Evaluation(variables, case.dtype).value(derivative)
    is_masked = (size_of(got) == 0) & (size_of(slope) == 0)
    if case.dtype == "complex64":
        # Sums over two parts may meet their infinities in any order.
        return np.asarray(is_masked | (np.isfinite(size_of(got)) == np.isfinite(by_chain_rule)))
    got, product = widened(got), widened(product.real)
    return np.asarray(is_masked | is_same(got, product) | is_same(got, by_chain_rule.real))
