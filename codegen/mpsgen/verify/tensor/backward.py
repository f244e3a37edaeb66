"""One case of a gradient kernel: ours against its formula, and that against two references."""

from __future__ import annotations

from mpsgen.arrays import Array
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.model import Kernel
from mpsgen.verify.case import ILL_CONDITIONED, ORDINARY
from mpsgen.verify.failures import wrong_on_cpu
from mpsgen.verify.results import Failure
from mpsgen.verify.samples import Sampler
from mpsgen.verify.sides import CpuRefuses, SkipCase
from mpsgen.verify.tensor import gradient_check, judge, nonfinite_gradient
from mpsgen.verify.tensor.expected import Expectations
from mpsgen.verify.tensor.runner import TensorRunner
from mpsgen.verify.tensor.tally import Tally
from mpsgen.verify.tensor.values import elements

# Finite differences of more elements than this would drown in the rounding of their sum.
_MOST_FOR_GRADIENT_CHECK = 1000
# Some gradients take the CPU a time that grows with the square of a row's length.
_MOST_FOR_CPU = 5000


def check(runner: TensorRunner, tally: Tally, expectations: Expectations) -> Failure | None:
    kernel, case, first = runner.entry.gradient, expectations.case, expectations.differentiated
    assert kernel
    if domain_of(first.dtype) not in FLOAT_DOMAINS or first.undefined.any():
        return None
    values = "real" if case.values in (*ILL_CONDITIONED, "near constants") else case.values
    dout = elements(Sampler(first.dtype, 0), values, first.exact.shape)
    outputs = (
        runner.outputs(case, expectations.forward)
        if runner.library
        else expectations.rounded_outputs()
    )
    expected = expectations.gradient(outputs, dout)
    names = list(expected)
    routes = []
    if runner.library:
        for wanted in case.gradient_requests(names):
            routes.append(runner.gradient_directly(case, outputs, dout, wanted, ours=True))
    wrong_formula = None
    try:
        wrong_formula = expectations.once(
            kernel.name, lambda: _check_formula(runner, kernel, expectations, dout)
        )
    except CpuRefuses:
        tally.waive("Paddle refuses", [each for parts in expected.values() for each in parts])
    else:
        if runner.also_by_api(case) and first.dtype == case.dtype:
            routes.append(runner.gradient_by_api(case, dout, names, ours=True)[0])
    if not routes:
        raise SkipCase
    for name, got in (item for found in routes for item in found.items()):
        if got is not None and (failure := tally.judge(kernel, case, got, expected[name])):
            return failure
    return wrong_formula


def _check_formula(
    runner: TensorRunner, kernel: Kernel, expectations: Expectations, dout: Array
) -> Failure | None:
    """Compares the formula that judges the kernel with finite differences and Paddle's kernel."""
    case = expectations.case
    if not (case.is_first_of_domain(kernel.dtypes) and case.is_plain and case.values in ORDINARY):
        return None
    claimed = expectations.gradient(expectations.exact, dout, rounds=False)
    is_small = all(array.size <= _MOST_FOR_GRADIENT_CHECK for array in case.arrays)
    # Whole numbers lie on kinks.
    for name in claimed if is_small and case.values != "whole" else ():
        if failure := gradient_check.check(expectations, name, dout, claimed[name]):
            return failure
    widest = runner.reference_dtype(kernel, case.dtype)
    if not widest or case.is_empty or any(array.size > _MOST_FOR_CPU for array in case.arrays):
        return None
    if all(each.differs.all() for parts in claimed.values() for each in parts):
        # There is nothing to compare, and such a kernel may write past its memory. This only
        # finds out whether Paddle takes the call.
        runner.cpu_forward(runner.in_dtype(case, widest), expectations.forward)
        return None
    for cpu, each in runner.cpu_gradient(expectations, dout, widest):
        if failure := judge.against_paddle(kernel, case, cpu, each):
            is_paddles = is_small and gradient_check.refutes(expectations, dout, cpu, each)
            return wrong_on_cpu(failure, each.name) if is_paddles else failure
    if case.is_simple:
        return nonfinite_gradient.check(runner, kernel, case, dout, widest)
    return None
