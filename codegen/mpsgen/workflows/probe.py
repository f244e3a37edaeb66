"""One small experiment for each thing that the kernels assume of Apple's stack."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from mpsgen.arrays import Array, cast, is_subnormal
from mpsgen.build.sources import build_entries
from mpsgen.emit.kernel import extern_kernels, lowered_stages
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.families.pointwise.reference import meaning
from mpsgen.formula.primitive import PRIMITIVES, Pointwise, pointwise
from mpsgen.lowerings import Lowering, target
from mpsgen.runtime.direct import KernelError
from mpsgen.runtime.entry_calls import call_forward
from mpsgen.runtime.library import Library
from mpsgen.verify.pointwise.cases import LARGE
from mpsgen.verify.samples import Sampler
from mpsgen.verify.ulp import TINY, ulp_error
from mpsgen.workflows.probe_rules import FORMULAS, RULES, Rule

EVERY_OP = ("every op",)
# Apple gives erf no bound; the emulator takes 4. A shader computes it from other functions.
_INEXACT = [
    each.name
    for each in PRIMITIVES.values()
    if isinstance(each, Pointwise) and each.metal_ulp and each.is_public
]
_MEASURED = [*_INEXACT, "divide", "sqrt"]


@dataclass(frozen=True)
class Observation:
    assumed: str
    observed: str
    holds: bool
    ops: Sequence[str]


def _observe(assumed: str, ops: Sequence[str], run: Callable[[], tuple[str, bool]]) -> Observation:
    try:
        observed, holds = run()
    except KernelError as error:
        observed, holds = " ".join(str(error).split())[:200], False
    return Observation(assumed, observed, bool(holds), ops)


def _experiment(name: str) -> dict[str, object]:
    dtypes = ["float32", "float16"]
    if name in FORMULAS:
        formula = FORMULAS[name]
        inputs = sorted(set(re.findall(r"\b[xy]\b", formula)))
    else:
        inputs = list(pointwise(name).params)
        formula = f"{name}({', '.join(inputs)})"
    if name in FORMULAS or pointwise(name).integer:
        dtypes.append("int64")
    op = f"probe_{name.lstrip('_')}"
    return {"op": op, "dtypes": dtypes, "inputs": inputs, "formula": formula}


def _experiments() -> list[Entry]:
    """A fused op for each function, so that the real emitter and support header are what run."""
    names = dict.fromkeys([*_MEASURED, *(rule.function for rule in RULES), "multiply"])
    entries = [_experiment(name) for name in names]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "probe.yaml")
        path.write_text(yaml.safe_dump(entries))
        return [replace(entry, gradient=None) for entry in load(path)]


def _functions_of(entry: Entry, lowering: Lowering) -> set[str]:
    used: set[str] = set()
    for kernel in entry.kernels:
        for stage in lowered_stages(kernel, lowering):
            formulas = (formula for each in stage.formulas.values() for formula in each)
            used |= {node.op for formula in formulas for node in formula.operations()}
        used |= {each.name for each in extern_kernels(kernel)}
        # Composites vanish in lowering, but some rules are about them.
        for output in kernel.outputs:
            written = {node.op for each in output.formulas.values() for node in each.operations()}
            used |= written.difference(target(lowering).natives)
    return used


class Probe:
    def __init__(self, catalogue: Sequence[Entry], lowering: Lowering) -> None:
        self.entries = {entry.name.removeprefix("probe_"): entry for entry in _experiments()}
        self.library = Library(build_entries(list(self.entries.values()), lowering))
        self.users: dict[str, dict[str, None]] = {}
        for entry in catalogue:
            for function in _functions_of(entry, lowering):
                self.users.setdefault(function, {})[entry.name] = None

    def run(self, function: str, *inputs: Array) -> Array:
        entry = self.entries[function.lstrip("_")]
        return call_forward(self.library, entry, inputs[0].dtype.name, inputs, entry.op.defaults)

    def observations(self) -> Iterator[Observation]:
        for rule in RULES:
            yield _observe(rule.assumed, self.ops(rule.function), partial(self.rule, rule))
        yield _observe("a subnormal is kept, or becomes a signed 0", EVERY_OP, self.subnormals)
        for name in _MEASURED:
            assumed = f"{name} is within {_bound(name):g} ULP"
            yield _observe(assumed, self.ops(name), partial(self.accuracy, name))
        yield _observe("a result may be its own input", EVERY_OP, self.aliasing)
        yield _observe("memory binds at any offset", EVERY_OP, self.offsets)
        yield _observe("one compiled program serves all shapes", EVERY_OP, self.shapes)

    def ops(self, function: str) -> list[str]:
        return list(self.users.get(function, ()))

    def rule(self, rule: Rule) -> tuple[str, bool]:
        got = self.run(rule.function, *(cast(values, rule.dtype) for values in rule.inputs)).ravel()
        expected = cast(rule.expected, got.dtype.name)
        return str(got.tolist()), np.array_equal(got, expected, equal_nan=True)

    def subnormals(self) -> tuple[str, bool]:
        x = cast([-1e-40, -1e-20], "float32")
        got = self.run("multiply", x, cast([1, 1e-20], "float32"))
        kept = is_subnormal(got)
        inputs, results = ("kept" if each else "flushed" for each in kept)
        observed = f"inputs {inputs}, results {results}"
        return observed, bool(((kept | (got == 0)) & np.signbit(got)).all())

    def accuracy(self, function: str) -> tuple[str, bool]:
        sampler = Sampler("float32", 0)
        inputs = [sampler.spread(2**18) for _ in pointwise(function).params]
        with np.errstate(all="ignore"):
            exact = meaning(function, "float")(*(cast(array, "float64") for array in inputs))
            counts = (np.abs(exact) >= TINY) & (np.abs(exact) < 1e38)
        for array in inputs:
            counts &= np.isfinite(array) & ~is_subnormal(array)
        worst = ulp_error(self.run(function, *inputs), exact, 0.0, 0.0)[counts].max()
        return f"{worst:.2f} ULP", worst <= _bound(function) + 1e-6

    def aliasing(self) -> tuple[str, bool]:
        x = np.arange(LARGE * 50, dtype=np.float32)
        self.library.call("probe_add", "float32", [x, x], [], [x])
        return _wrong(x, 2 * np.arange(x.size))

    def offsets(self) -> tuple[str, bool]:
        x = np.arange(LARGE * 50, dtype=np.float32)
        got = [
            self.run("add", x[start:][: x.size - 9], x[9:]) - x[9:] - start for start in (1, 2, 4)
        ]
        return _wrong(np.stack(got), x[:-9])

    def shapes(self) -> tuple[str, bool]:
        sizes = [(rows, columns) for rows in (2, 3, 64) for columns in (2, 5, 1000)]
        tables = [np.arange(r * c, dtype=np.float32).reshape(r, c) for r, c in sizes]
        got = [(self.run("add", table, table[0]) - table[0]).ravel() for table in tables]
        return _wrong(np.concatenate(got), np.concatenate([table.ravel() for table in tables]))


def _bound(function: str) -> float:
    return pointwise(function).metal_ulp or 0.5


def _wrong(got: Array, expected: Array) -> tuple[str, bool]:
    count = int((got != expected).sum())
    return f"{count} of {got.size} values wrong", count == 0
