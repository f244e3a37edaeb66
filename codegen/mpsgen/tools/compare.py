"""`mpsgen run --compare`: each generated call against the CPU kernel that it displaced."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mpsgen.arrays import FLOATS, Array, Tensors, cast, each_array, mapped, size_of
from mpsgen.dtypes import WIDE
from mpsgen.entries.model import IS_0D, Entry
from mpsgen.runtime.census import Census
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.library import Library
from mpsgen.runtime.observer import SeenCall
from mpsgen.tables import table
from mpsgen.verify.sides import registered_dtypes, summary
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.expected import over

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
    if got.real.dtype.name not in FLOATS:
        return np.where(got == theirs, 0, np.inf)
    ours, cpu = (
        cast(each, "complex128" if got.dtype.kind == "c" else "float64") for each in (got, theirs)
    )
    finite = size_of(cpu[np.isfinite(cpu)])
    typical = max(float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0, _SMALLEST_SIZE)
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(
            np.abs(ours - cpu) / np.maximum(np.abs(cpu), typical), nan=np.inf, posinf=np.inf
        )
    return np.where((ours == cpu) | (np.isnan(ours) & np.isnan(cpu)), 0, gaps)


def _without_leftovers(call: SeenCall) -> SeenCall:
    """In a static graph, an output that the call does not write may hold older values."""
    evaluation = TensorEvaluation({**call.inputs, **call.attrs}, call.dtype)
    skipped = {o.name for o in call.kernel.outputs if o.when and not evaluation.value(o.when)}
    return replace(call, outputs={n: each for n, each in call.outputs.items() if n not in skipped})


class Comparison:
    def __init__(self, library: Library, entries: Sequence[Entry], census: Census) -> None:
        self.library = library
        self.census = census
        self.entries = {kernel.name: entry for entry in entries for kernel in entry.kernels}
        # Read before anything is swapped in.
        self.wide = {name: registered_dtypes(name) & WIDE.keys() for name in self.entries}
        self.findings: dict[str, Finding] = {}
        self._lock = threading.Lock()

    @property
    def passed(self) -> bool:
        return not any(finding.undeclared for finding in self.findings.values())

    def see(self, call: SeenCall) -> None:
        with self._lock, self.census.paused():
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
        for name, outputs in call.outputs.items():
            # The CPU leaves an output unwritten in a mode that it lacks.
            for index, (got, cpu) in enumerate(
                zip(each_array(outputs), each_array(theirs[name]), strict=False)
            ):
                gaps = differences(got, cpu)
                finding.worst = max(finding.worst, float(gaps.max(initial=0)))
                tolerance = NARROW_TOLERANCE if got.itemsize == 2 else TOLERANCE
                is_off = gaps > tolerance
                if is_off.any() and got.shape == cpu.shape:
                    is_off = self._undeclared(call, name, is_off, finding)
                if (
                    is_off.any()
                    and got.dtype.name in FLOATS
                    and "float64" in self.wide[call.kernel.name]
                ):
                    [wide] = each_array(self._on_cpu(call, "float64")[name])[index : index + 1]
                    if not (is_off := is_off & (differences(got, wide) > tolerance)).any():
                        finding.reasons["CPU artefact: its own float64 kernel agrees with us."] = (
                            None
                        )
                if is_off.any() and not finding.undeclared:
                    finding.undeclared = _described(call, name, got, cpu, is_off, finding.calls)

    def _on_cpu(self, call: SeenCall, dtype: str) -> dict[str, Tensors]:
        def dtype_for(array: Array) -> str:
            return dtype if dtype in WIDE and array.dtype.name in FLOATS else array.dtype.name

        def widened(array: Array) -> Array:
            return cast(array, dtype_for(array))

        def blank(array: Array) -> Unallocated:
            return Unallocated(dtype_for(array), array.shape)

        inputs = [
            mapped(widened, call.inputs[each.name])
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
                outputs[each.name] = mapped(widened, call.inputs[each.updates])
        results = self.library.call(
            call.kernel.name,
            dtype,
            inputs,
            list(call.attrs.values()),
            list(outputs.values()),
            ours=False,
        )
        return dict(zip(outputs, results, strict=True))

    def _undeclared(self, call: SeenCall, name: str, is_off: Array, finding: Finding) -> Array:
        """What is left of the differences outside the regions that the entry declares."""
        entry, is_gradient = self.entries[call.kernel.name], call.kernel.is_gradient
        contract = entry.gradient_contract if is_gradient else entry.contract
        assert contract
        is_0d = all(array.ndim == 0 for array in each_array(*call.inputs.values()))
        first = {} if is_gradient else {"out": next(iter(call.outputs.values()))}
        evaluation = TensorEvaluation(
            {**call.outputs, **first, **call.inputs, **call.attrs, IS_0D: is_0d}, call.dtype
        )
        for region, formula in (*contract.differs, *entry.undefined):
            # A gradient's kernel may lack a tensor that a region is about.
            is_known = formula.variables() <= evaluation.variables.keys()
            if is_known and region.concerns(call.dtype, name.removeprefix("d")):
                inside = over(evaluation.array(formula.root), is_off.shape)
                if (is_off & inside).any():
                    finding.reasons[f"declared: {' '.join(region.reason.split())}"] = None
                is_off = is_off & ~inside
        return is_off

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


def _described(
    call: SeenCall, name: str, got: Array, cpu: Array, is_off: Array, number: int
) -> str:
    shapes = ", ".join(str(list(array.shape)) for array in each_array(*call.inputs.values()))
    where = f"in call {number} ({call.dtype}, {shapes})"
    if got.shape != cpu.shape:
        return f"{where}, {name} has shape {list(got.shape)}, not {list(cpu.shape)}"
    place = tuple(np.argwhere(is_off)[0].tolist())
    return f"{where}, {name}{list(place)} is {got[place]:.7g}, not {cpu[place]:.7g}"
