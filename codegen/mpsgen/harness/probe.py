"""One small experiment for each thing that the kernels assume of Apple's stack."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mpsgen.emit.program import programs
from mpsgen.formula.compile import load
from mpsgen.formula.functions import FUNCTIONS, Lowering
from mpsgen.formula.model import Entry
from mpsgen.harness.arrays import Array, cast, is_subnormal
from mpsgen.harness.checks.cases import LARGE
from mpsgen.harness.checks.exact import TINY
from mpsgen.harness.checks.judge import ulp_error
from mpsgen.harness.checks.meanings import meaning
from mpsgen.harness.checks.samples import Sampler
from mpsgen.harness.fused import call_forward
from mpsgen.harness.library import KernelError, Library
from mpsgen.harness.sources import build_entries

NAN, INF = math.nan, math.inf
EVERY_OP = ("every op",)
# Apple gives erf no bound; the emulator takes 4. A shader has a recipe for it.
_MEASURED = [*(name for name, f in FUNCTIONS.items() if f.metal_ulp), "divide", "sqrt"]
_AXIS = {"attrs": {"axis": {"type": "int", "default": -1}}}


@dataclass(frozen=True)
class Rule:
    assumed: str
    function: str
    inputs: tuple[list[float], ...]
    expected: list[float]
    dtype: str = "float32"


_RULES = (
    Rule("maximum keeps a NaN", "maximum", ([NAN, 1], [1, NAN]), [NAN, NAN]),
    Rule("minimum keeps a NaN", "minimum", ([NAN, 1], [1, NAN]), [NAN, NAN]),
    Rule("a row's maximum keeps a NaN", "reduce_max", ([1, NAN, 2],), [NAN, NAN, NAN]),
    Rule("NaN is not less or equal", "less_equal", ([NAN, 1, 1], [1, NAN, 1]), [0, 0, 1]),
    Rule("NaN differs from itself", "not_equal", ([NAN, 1], [NAN, 1]), [1, 0]),
    Rule("isnan survives the optimiser", "isnan", ([NAN, INF],), [1, 0]),
    Rule("signbit sees -0", "signbit", ([-0.0, 0.0],), [1, 0]),
    # MPSGraph's own tanh was measured to give 1 and 0 here, so a graph has a recipe for it.
    Rule("tanh keeps a NaN and a tiny x", "tanh", ([NAN, 1e-20, -INF],), [NAN, 1e-20, -1]),
    *(
        Rule(f"{name} keeps a NaN and a tiny x", name, ([NAN, 1e-20, -1e-9],), [NAN, 1e-20, -1e-9])
        for name in ("sinh", "asinh", "atanh")
    ),
    Rule("acosh starts at 1", "acosh", ([1, 0.5, -1e10],), [0, NAN, NAN]),
    Rule("modulo is exact, with x's sign", "fmod", ([1e10, -7, 2**100], [3, 2, 7]), [1, -1, 2]),
    Rule("rint rounds ties to even", "rint", ([0.5, 1.5, -2.5],), [0, 2, -2]),
    Rule("pow takes a negative base", "pow", ([-1, -1, 0], [3, 0.5, 0]), [-1, NAN, 1]),
    Rule("exp meets its limits", "exp", ([-INF, -200, 0, 100],), [0, 0, 1, INF]),
    Rule("float16 rounds to even", "add", ([2048, 2050], [1, 1]), [2048, 2052], "float16"),
    Rule(
        "int64 division is exact",
        "floor_divide",
        ([2**62 + 1, -7], [3, 2]),
        [(2**62 + 1) // 3, -4],
        "int64",
    ),
)


@dataclass(frozen=True)
class Observation:
    assumed: str
    observed: str
    holds: bool
    ops: Sequence[str]


def _experiments() -> list[Entry]:
    """A fused op for each function, so that the real emitter and support header are what run."""
    entries = []
    for name in dict.fromkeys([*_MEASURED, *(rule.function for rule in _RULES), "multiply"]):
        function = FUNCTIONS[name]
        entries.append(
            {
                "op": f"probe_{name}",
                "inputs": [param for param in function.params if param != "axis"],
                "dtypes": ["float32", "float16", *["int64"] * bool(function.integer)],
                "formula": f"{name}({', '.join(function.params)})",
                **(_AXIS if function.is_reduction else {}),
            }
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "probe.yaml")
        path.write_text(yaml.safe_dump(entries))
        return [replace(entry, gradient=None) for entry in load(path)]


class Probe:
    def __init__(self, catalogue: Sequence[Entry], lowering: Lowering) -> None:
        self.entries = {entry.name.removeprefix("probe_"): entry for entry in _experiments()}
        self.library = Library(build_entries(list(self.entries.values()), lowering))
        self.users: dict[str, dict[str, None]] = {}
        for entry in catalogue:
            for program in (p for kernel in entry.kernels for p in programs(kernel, lowering)):
                used = {node.op for f in program.lowered.values() for node in f.operations()}
                written = (
                    node for f in program.output.formulas.values() for node in f.operations()
                )
                # Recipes vanish in lowering, but some rules are about them.
                used |= {node.op for node in written if not getattr(FUNCTIONS[node.op], lowering)}
                for function in used:
                    self.users.setdefault(function, {})[entry.name] = None

    def run(self, function: str, *inputs: Array) -> Array:
        entry = self.entries[function]
        return call_forward(self.library, entry, inputs[0].dtype.name, inputs, entry.op.defaults)

    def observations(self) -> Iterator[Observation]:
        experiments: list[tuple[str, Sequence[str], Any, tuple[Any, ...]]] = [
            *((rule.assumed, self.ops(rule.function), self.rule, (rule,)) for rule in _RULES),
            ("a subnormal is kept, or becomes a signed 0", EVERY_OP, self.subnormals, ()),
            *(
                (f"{name} is within {_bound(name):g} ULP", self.ops(name), self.accuracy, (name,))
                for name in _MEASURED
            ),
            ("a result may be its own input", EVERY_OP, self.aliasing, ()),
            ("memory binds at any offset", EVERY_OP, self.offsets, ()),
            ("one compiled program serves all shapes", EVERY_OP, self.shapes, ()),
        ]
        for assumed, ops, experiment, arguments in experiments:
            try:
                observed, holds = experiment(*arguments)
            except KernelError as error:
                observed, holds = " ".join(str(error).split())[:200], False
            yield Observation(assumed, observed, bool(holds), ops)

    def ops(self, function: str) -> list[str]:
        return list(self.users.get(function, ()))

    def rule(self, rule: Rule) -> tuple[str, bool]:
        got = self.run(rule.function, *(cast(values, rule.dtype) for values in rule.inputs))
        return str(got.tolist()), np.array_equal(
            got, cast(rule.expected, got.dtype.name), equal_nan=True
        )

    def subnormals(self) -> tuple[str, bool]:
        x = cast([-1e-40, -1e-20], "float32")
        got = self.run("multiply", x, cast([1, 1e-20], "float32"))
        kept = is_subnormal(got)
        observed = ", ".join(
            f"{what} {'kept' if k else 'flushed'}"
            for what, k in zip(("inputs", "results"), kept, strict=True)
        )
        return observed, bool(((kept | (got == 0)) & np.signbit(got)).all())

    def accuracy(self, function: str) -> tuple[str, bool]:
        sampler = Sampler("float32", 0)
        inputs = [sampler.spread(2**18) for _ in FUNCTIONS[function].params]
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
    return FUNCTIONS[function].metal_ulp or 0.5


def _wrong(got: Array, expected: Array) -> tuple[str, bool]:
    count = int((got != expected).sum())
    return f"{count} of {got.size} values wrong", count == 0
