"""The calls that a tensor kernel must refuse, and those that it may decline."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from mpsgen.formula.primitive import Rejected
from mpsgen.verify.requirements import meets_requirement
from mpsgen.verify.results import Failure
from mpsgen.verify.runtime_checks import must_raise
from mpsgen.verify.sides import CpuRefuses
from mpsgen.verify.tensor.cases import TensorCase
from mpsgen.verify.tensor.expected import Declines
from mpsgen.verify.tensor.judge import described
from mpsgen.verify.tensor.runner import TensorRunner

# How mpsgen::Decline and mpsgen::ThrowNeedsMacOS word their errors.
_DECLINED = "Run this op on the CPU"
_NEEDS_MACOS = re.compile(r"needs macOS ([0-9.]+) or later")


def check(runner: TensorRunner, case: TensorCase, reason: Rejected) -> Failure | None:
    """The definition rejects the call. So must the kernel, and so should Paddle."""
    kernel = runner.entry.forward
    with runner.emulating(case.emulating):
        if failure := must_raise(kernel, str(reason), partial(runner.forward, case)):
            return replace(failure, inputs=described(case))
    # Paddle's kernels return early on an empty input, and ignore an absent one that they lack.
    is_whole = not case.is_empty and all(each is not None for each in case.inputs.values())
    is_meant = (
        case.is_spoilt or isinstance(reason, Declines) or not meets_requirement(kernel, case.attrs)
    )
    witness = runner.witness_dtype(kernel, case.dtype)
    if is_meant or not (is_whole and witness and runner.api_takes(case)):
        return None
    try:
        runner.forward_by_api(runner.in_dtype(case, witness), ours=False)
    except CpuRefuses:
        return None
    message = f"Paddle takes this call, but the formula does not: {reason}"
    advice = "fix the formula, or say under 'declines' that such calls are left to the CPU"
    return Failure(kernel.name, message, inputs=described(case), advice=advice)


def may_decline(runner: TensorRunner, case: TensorCase, error: Exception) -> bool:
    """For what the system is too old for, or what is past the GPU's limits."""
    if needs := _NEEDS_MACOS.search(str(error)):
        return float(needs[1]) > runner.macos()
    return "limit" in case.emulating and _DECLINED in str(error)
