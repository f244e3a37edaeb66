"""`mpsgen run --compare`: each generated call against the CPU kernel that it displaced."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from mpsgen.arrays import (
    FLOATS,
    Array,
    Tensors,
    cast,
    each_array,
    is_float,
    is_same,
    mapped,
    size_of,
    widened,
)
from mpsgen.dtypes import WIDE
from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import attributes_for
from mpsgen.runtime.call_counter import CallCounter
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.library import Library
from mpsgen.runtime.listener import SeenCall
from mpsgen.tables import table
from mpsgen.verify.sides import registered_dtypes, summary
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.workflows.call_judge import OutputJudge

# A difference is counted at the size of the CPU's value, or of its tensor's typical one.
TOLERANCE, NARROW_TOLERANCE = 1e-4, 2e-2
# The absolute tolerance of Paddle's own tests, over the relative one above.
_SMALLEST_SIZE = 1e-6 / TOLERANCE


@dataclass
class Finding:
    calls: int = 0
    worst: float = 0.0
    reasons: dict[str, None] = field(default_factory=dict)
    # The first call with a difference that the entry does not declare.
    undeclared: str = ""

    @property
    def verdict(self) -> str:
        if self.undeclared:
            return f"UNDECLARED: {self.undeclared}"
        return " ".join(self.reasons) or "same"


def differences(got: Array, theirs: Array) -> Array:
    """Relative ones. Infinite where only one side is finite, or integers differ."""
    if got.shape != theirs.shape:
        return np.full(got.shape or 1, np.inf)
    if not is_float(got):
        return np.where(got == theirs, 0, np.inf)
    ours, cpu = widened(got), widened(theirs)
    finite = size_of(cpu[np.isfinite(cpu)])
    typical = max(float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0, _SMALLEST_SIZE)
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(
            np.abs(ours - cpu) / np.maximum(np.abs(cpu), typical), nan=np.inf, posinf=np.inf
        )
    return np.where(is_same(ours, cpu), 0, gaps)


def _without_leftovers(call: SeenCall) -> SeenCall:
    """In a static graph, an output that the call does not write may hold older values."""
    evaluation = TensorEvaluation({**call.inputs, **call.attrs}, call.dtype)
    skipped = {o.name for o in call.kernel.outputs if o.when and not evaluation.value(o.when)}
    return replace(call, outputs={n: each for n, each in call.outputs.items() if n not in skipped})


class Comparison:
    def __init__(
        self, library: Library, entries: Sequence[Entry], call_counter: CallCounter
    ) -> None:
        self.library = library
        self.call_counter = call_counter
        self.entries = {kernel.name: entry for entry in entries for kernel in entry.kernels}
        # Read before anything is swapped in.
        self.wide = {name: registered_dtypes(name) & WIDE.keys() for name in self.entries}
        self.findings: dict[str, Finding] = {}
        self._lock = threading.Lock()

    @property
    def passed(self) -> bool:
        return not any(finding.undeclared for finding in self.findings.values())

    def see(self, call: SeenCall) -> None:
        with self._lock, self.call_counter.paused():
            finding = self.findings.setdefault(call.kernel.name, Finding())
            finding.calls += 1
            try:
                self._compare(call, finding)
            except Exception as error:
                # Nothing can be raised through the kernel's caller.
                finding.undeclared = (
                    finding.undeclared or f"it could not be compared: {summary(error)}"
                )

    def _compare(self, call: SeenCall, finding: Finding) -> None:
        call = _without_leftovers(call)
        theirs = self._on_cpu(call, call.dtype)

        @cache
        def in_float64() -> dict[str, Tensors]:
            has_kernel = "float64" in self.wide[call.kernel.name] and call.dtype in FLOATS
            return self._on_cpu(call, "float64") if has_kernel else {}

        for name, outputs in call.outputs.items():
            # The CPU leaves an output unwritten in a mode that it lacks.
            for part, (got, cpu) in enumerate(
                zip(each_array(outputs), each_array(theirs[name]), strict=False)
            ):
                gaps = differences(got, cpu)
                finding.worst = max(finding.worst, float(gaps.max(initial=0)))
                is_off, note = gaps > _tolerance(got), ""
                if is_off.any() and got.shape == cpu.shape:
                    wide = each_array(in_float64().get(name))
                    judge = OutputJudge(self.entries[call.kernel.name], call, name, part)
                    is_off, note = _unexplained(
                        judge, is_off, cpu, wide[part] if wide else None, finding
                    )
                if is_off.any() and not finding.undeclared:
                    described = _described(call, name, got, cpu, is_off, finding.calls)
                    finding.undeclared = described + note

    def _on_cpu(self, call: SeenCall, dtype: str) -> dict[str, Tensors]:
        def dtype_for(array: Array) -> str:
            return dtype if dtype in WIDE and array.dtype.name in FLOATS else array.dtype.name

        def converted(array: Array) -> Array:
            return cast(array, dtype_for(array))

        def blank(array: Array) -> Unallocated:
            return Unallocated(dtype_for(array), array.shape)

        inputs = [
            mapped(converted, call.inputs[each.name])
            if not each.is_on_host or not each.dtype
            else call.inputs[each.name]
            for each in call.kernel.inputs
        ]
        outputs: dict[str, Output] = {}
        for each in call.kernel.results:
            unwritten = None if call.kernel.is_gradient else Unallocated(dtype)
            outputs[each.name] = mapped(blank, call.outputs.get(each.name)) or unwritten
            if each.updates and each.name in call.outputs:
                # A kernel may read the old value from the output.
                outputs[each.name] = mapped(converted, call.inputs[each.updates])
        results = self.library.call(
            call.kernel.name,
            dtype,
            inputs,
            list(attributes_for(call.kernel.op, call.attrs, dtype, before=call.dtype).values()),
            list(outputs.values()),
            ours=False,
        )
        return dict(zip(outputs, results, strict=True))

    def lines(self) -> Iterable[str]:
        def rows() -> Iterator[tuple[str, ...]]:
            yield "kernel", "calls", "worst difference", "against the CPU"
            for name, finding in sorted(self.findings.items()):
                yield (
                    name,
                    str(finding.calls),
                    f"{finding.worst:.1e}" if finding.worst else "0",
                    finding.verdict,
                )

        return table(list(rows()))


def _tolerance(got: Array) -> float:
    return NARROW_TOLERANCE if got.itemsize == 2 else TOLERANCE


def _unexplained(
    judge: OutputJudge, is_off: Array, cpu: Array, float64: Array | None, finding: Finding
) -> tuple[Array, str]:
    """The differences that nothing explains, and a note if the first lies in a declared region."""
    got = judge.got

    def explain(is_explained: Array, reason: str) -> None:
        nonlocal is_off
        if (is_off & is_explained).any():
            finding.reasons[reason] = None
        is_off = is_off & ~is_explained

    for reason, inside in judge.unspecified():
        explain(inside, f"declared: {reason}")
    regions = [(reason, inside) for reason, inside in judge.regions() if (is_off & inside).any()]
    if regions:
        allowed = _tolerance(got) * np.maximum(size_of(got), _SMALLEST_SIZE)
        worse = judge.is_worse(cpu, float64, allowed * is_float(got))
        for reason, inside in regions:
            explain(inside & ~worse, f"declared: {reason}")
    if float64 is not None:
        is_artefact = differences(got, float64) <= _tolerance(got)
        explain(is_artefact, "CPU artefact: its own float64 kernel agrees with us.")
    if is_off.any():
        is_rounding = judge.is_rounding(cpu if float64 is None else float64)
        explain(is_rounding, "rounding: the result is far smaller than its terms.")
    first = tuple(np.argwhere(is_off)[0]) if is_off.any() else None
    if first is not None and any(inside[first] for _, inside in regions):
        return is_off, ". A declared region covers it, but no independent reference prefers ours"
    return is_off, ""


def _described(
    call: SeenCall, name: str, got: Array, cpu: Array, is_off: Array, number: int
) -> str:
    shapes = ", ".join(str(list(array.shape)) for array in each_array(*call.inputs.values()))
    where = f"in call {number} ({call.dtype}, {shapes})"
    if got.shape != cpu.shape:
        return f"{where}, {name} has shape {list(got.shape)}, not {list(cpu.shape)}"
    index = tuple(np.argwhere(is_off)[0].tolist())
    return f"{where}, {name}{list(index)} is {got[index]:.7g}, not {cpu[index]:.7g}"
