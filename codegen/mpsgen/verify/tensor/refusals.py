"""The calls that a tensor kernel must refuse, and those that it may decline."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from mpsgen.dtypes import DTYPES
from mpsgen.emit.kernel import oldest_macos
from mpsgen.entries.model import Kernel
from mpsgen.formula.primitive import Rejected
from mpsgen.runtime.direct import KernelDeclined
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.failures import described
from mpsgen.verify.results import Failure
from mpsgen.verify.runtime_checks import must_raise
from mpsgen.verify.sides import CpuRefuses
from mpsgen.verify.tensor.expected import Declines
from mpsgen.verify.tensor.runner import TensorRunner

# MPSGraph cannot reduce int64 on an older system.
_MACOS_FOR_INT64_REDUCTIONS = 13.3


def check(runner: TensorRunner, case: Case, reason: Rejected) -> Failure | None:
    """The definition rejects the call. So must the kernel, and so should Paddle."""
    kernel = runner.entry.forward
    with runner.emulating(case.emulating):
        if failure := must_raise(kernel, str(reason), partial(runner.forward, case)):
            return replace(failure, inputs=described(case))
    # Paddle's kernels return early on an empty input, and ignore an absent one that they lack.
    is_whole = not case.is_empty and all(each is not None for each in case.inputs.values())
    is_meant = (
        case.is_invalid or isinstance(reason, Declines) or not meets_requirement(kernel, case.attrs)
    )
    widest = runner.reference_dtype(kernel, case.dtype)
    if is_meant or not (is_whole and widest and runner.api_takes(case)):
        return None
    try:
        runner.forward_by_api(runner.in_dtype(case, widest), ours=False)
    except CpuRefuses:
        return None
    message = f"Paddle takes this call, but the formula does not: {reason}"
    advice = "fix the formula, or say under 'declines' that such calls are left to the CPU"
    return Failure(kernel.name, message, inputs=described(case), advice=advice)


def may_decline(runner: TensorRunner, kernel: Kernel, case: Case, error: Exception) -> bool:
    """A kernel may decline a call that is past the GPU's limits, or too new for the system."""
    # Paddle's API raises NotImplementedError for a declined call that no CPU kernel can take.
    if not isinstance(error, KernelDeclined | NotImplementedError):
        return False
    return "limit" in case.emulating or runner.macos() < _macos_needed(runner, kernel, case)


def _macos_needed(runner: TensorRunner, kernel: Kernel, case: Case) -> float:
    """The newest system that the call may need. Its stages may compute in other dtypes too."""
    dtypes = {case.dtype, *(array.dtype.name for array in case.arrays)}
    dtypes |= {value for value in case.attrs.values() if isinstance(value, str)}
    dtypes &= DTYPES.keys()
    # Any kernel may compute indices and masks.
    needs = [oldest_macos(kernel, dtype, runner.lowering) for dtype in {*dtypes, "int32", "bool"}]
    reduces = any(call.rows for plan in kernel.plans for call in plan.calls.values())
    has_integers = any(DTYPES[dtype].domain in ("integer", "bool") for dtype in dtypes)
    if reduces and has_integers and runner.lowering == "graph":
        needs.append(_MACOS_FOR_INT64_REDUCTIONS)
    return max(needs)
