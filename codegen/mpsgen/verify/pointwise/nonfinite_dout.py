"""Gradients where `dout` is infinite or NaN.

The result must be the derivative times `dout`. Where the derivative is 0 it may also be 0: our
gradients select, and so drop an unused NaN that the CPU's gradients multiply into the result.
"""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import cast, is_same, size_of, widened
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
    evaluation = Evaluation(variables_of(case) | {DOUT: dout}, case.dtype)
    with_ones = Evaluation(variables_of(case) | {DOUT: np.ones_like(dout)}, case.dtype)
    for output in entry.gradient.outputs:
        ours, derivative = got[str(output.of)], derivatives[str(output.of)]
        formula = differentiate(entry.exact[case.domain], str(output.of))
        with np.errstate(all="ignore"):
            product = derivative * dout
            exact_product = with_ones.value(formula.root) * widened(dout)
        # Where terms of both signs are summed, the chain rule itself gives NaN.
        by_chain_rule = evaluation.value(formula.root)
        is_right = (size_of(ours) == 0) & (size_of(derivative) == 0)
        if case.domain == "complex":
            # Sums over two parts may meet their infinities in any order.
            is_right |= np.isfinite(size_of(ours)) == np.isfinite(by_chain_rule)
        else:
            is_right |= is_same(ours, product.real) | is_same(widened(ours), by_chain_rule.real)
            # A derivative that is too small for the dtype was stored as 0, but is not 0.
            is_right |= (derivative == 0) & is_same(widened(ours), exact_product.real)
        if (wrong := ~is_right).any():
            message = f"{output.name} is not the derivative times dout, where dout is not finite"
            advice = "keep the gradient linear in dout"
            expected = {"derivative times dout": product, "dout": dout}
            return failure_at(entry.gradient, case, wrong, message, ours, expected, advice)
    return None
