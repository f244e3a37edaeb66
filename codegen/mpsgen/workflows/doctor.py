"""The checks of `doctor`. Each says what works, or raises an error that says how to fix it."""

from __future__ import annotations

from mpsgen.build import toolchain
from mpsgen.emit import formatter
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from mpsgen.verify.session import Request, verify


def generation() -> str:
    formatter.format_all({"trial.mm": "int x;\n"})
    return "clang-format works"


def emulator() -> str:
    if toolchain.is_mac():
        raise MpsgenError("it is for Linux; a Mac uses Apple's own frameworks")
    return _run_one_kernel()


def metal() -> str:
    if not toolchain.is_mac():
        raise MpsgenError("it needs an Apple Silicon Mac")
    return _run_one_kernel()


def _run_one_kernel() -> str:
    report = verify(load(None, ["relu"]), Request(dtypes=("float32",), case="simple"))
    if failures := report.results[0].failures:
        raise MpsgenError(
            f"a trial kernel failed: {failures[0].message}\n  help: {failures[0].command}"
        )
    return f"a trial kernel ran on {report.ran_on}"
