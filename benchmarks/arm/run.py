"""Verify the float32 cases against Paddle's CPU kernels for ARM, which a Mac compares with.

Our kernels run on the emulator, here. Every CPU result that Paddle's Python API can give comes
from the aarch64 wheel, under qemu-user. Usage: python benchmarks/arm/run.py [OP...]
"""

from __future__ import annotations

import sys

from machine import ArmMachine
from mpsgen.arrays import Array
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.lowerings import LOWERINGS
from mpsgen.runtime.library import Library
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.checker import PointwiseChecker
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.report import text
from mpsgen.verify.sides import CpuRefuses

ARM = ArmMachine()


class ArmRunner(PointwiseRunner):
    def reaches_arm(self, case: Case) -> bool:
        # NumPy alone has no bfloat16 to send back.
        return self.api_takes(case) and "bfloat16" not in case.attrs.values()

    def on_arm(self, case: Case, dout: Array | None = None, *wanted: str) -> list[Array]:
        op, attrs, names = self.entry.op, list(self.api_attrs(case).values()), list(case.inputs)
        reply = ARM.call(op.api, case.arrays, attrs, dout, [*map(names.index, wanted)])
        if isinstance(reply, str):
            raise CpuRefuses(f"Paddle for ARM raised: {reply}")
        return list(reply)

    def cpu_forward(self, case: Case) -> Array | None:
        if self.reaches_arm(case) and case.dtype in self.cpu_dtypes[self.entry.name]:
            return self.on_arm(case)[0]
        return super().cpu_forward(case)

    def wide_forward(self, case: Case) -> Array | None:
        if self.reaches_arm(case) and self.wide_dtype(self.entry.forward, case.dtype):
            return self.on_arm(self.in_dtype(case, "float64"))[0]
        return super().wide_forward(case)

    def gradient(
        self, case: Case, dout: Array, wanted: list[str], *, ours: bool
    ) -> dict[str, Array]:
        if ours or not self.reaches_arm(case):
            return super().gradient(case, dout, wanted, ours=ours)
        return dict(zip(["out", *wanted], self.on_arm(case, dout, *wanted), strict=True))


def main() -> None:
    entries = [e for e in load(None, sys.argv[1:]) if e.op.api and "float32" in e.op.dtypes]
    absent = [entry.name for entry in entries if entry.name not in ARM.kernels]
    entries = [entry for entry in entries if entry.name in ARM.kernels]
    print(f"left out, since that Paddle has no such kernel: {', '.join(absent) or 'none'}")
    failures = 0
    for lowering in LOWERINGS:
        library = Library(build_entries(entries, lowering))
        for entry in entries:
            checker = PointwiseChecker(entry, library, lowering)
            checker.runner = ArmRunner(entry, library, lowering)
            result = checker.check(("float32",))
            if artefacts := result.excused.get("CPU artefact"):
                print(f"{lowering} {entry.name}: the CPU's float32 is off at {artefacts} values")
            for failure in result.failures:
                print(lowering, "\n".join(text.failure_lines(failure)), flush=True)
            failures += len(result.failures)
    print(f"{len(entries)} ops, {failures} failures, {ARM.calls} calls to {ARM.description} (qemu)")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
