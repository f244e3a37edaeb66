"""Every float32 input of a unary op, a slice at a time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, bits_of
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.checker import PointwiseChecker
from mpsgen.verify.pointwise.exact import Evaluation
from mpsgen.verify.pointwise.judge import ATOL, RTOL
from mpsgen.verify.pointwise.reference import variables_of, without_undefined
from mpsgen.verify.pool import SLICES
from mpsgen.verify.results import Result
from mpsgen.verify.ulp import ulp_error

# Small enough to stay in the processor's cache.
_CHUNK = 2**16


def sweep(checker: PointwiseChecker, index: int) -> Result:
    """A quick screen passes most inputs. The doubtful and the worst get the full judgement."""
    entry, runner, result = checker.entry, checker.runner, checker.result
    size = 2**32 // SLICES
    before = checker.calls()
    is_emulated = checker.library and checker.library.emulator
    with runner.emulating({"optimizes_shaders": 1} if is_emulated else {}):
        doubtful = []
        for start in range(index * size, (index + 1) * size, _CHUNK):
            x = (np.arange(_CHUNK, dtype=np.uint32) + np.uint32(start)).view(np.float32)
            whole = Case("exhaustive", "float32", {entry.op.inputs[0].name: x}, entry.op.defaults)
            case = without_undefined(entry, whole)
            if case:
                doubtful.append(
                    _screen(checker, case, runner.forward(case), runner.cpu_forward(case))
                )
            is_last = start + _CHUNK == (index + 1) * size
            if (is_last and doubtful) or sum(map(len, doubtful)) >= _CHUNK:
                failure = checker.forward(
                    whole.with_arrays([np.concatenate(doubtful)]), measure="ours"
                )
                doubtful = []
                if failure:
                    result.failures.append(replace(failure, dtype="float32", case=whole.name))
                    break
    result.dtypes, result.cases, result.values = ["float32"], 1, size
    # Only the doubtful inputs were judged in full, so shares of them would mislead.
    result.drawn, result.excused = size, {}
    result.reference = {"float32": runner.reference_for("float32")}
    result.calls = {name: count - before[name] for name, count in checker.calls().items()}
    return result


def _screen(checker: PointwiseChecker, case: Case, got: Array, cpu: Array | None) -> Array:
    entry, x = checker.entry, case.arrays[0]
    variables = variables_of(case)
    exact = np.broadcast_to(Evaluation(variables).value(entry.exact["float"].root), x.shape)
    if got.dtype != np.float32:
        return np.concatenate([x[:1], x[(got != exact) | (got != (got if cpu is None else cpu))]])
    scale = entry.contract.scale
    size = (
        np.nan_to_num(np.abs(Evaluation(variables | {"out": exact}).value(scale.root)), posinf=0)
        if scale
        else 0.0
    )
    bound = entry.contract.accuracy.ulp
    errors = ulp_error(got, exact, size, bound)
    doubtful = errors > bound
    doubtful[errors.argmax()] = True
    if cpu is not None:
        with np.errstate(all="ignore"):
            allowed = ATOL + RTOL * np.abs(cpu) if entry.op.match == "close" else 0
            agrees = np.isfinite(cpu) & (np.abs(got - cpu) < allowed)
        doubtful |= ~(agrees | (bits_of(got) == bits_of(cpu)) | (np.isnan(got) & np.isnan(cpu)))
        doubtful[ulp_error(cpu, exact, size, bound).argmax()] = True
    return x[doubtful]
