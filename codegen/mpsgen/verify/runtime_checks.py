"""Checks that are not about values: raising when it must, and doing no needless work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from mpsgen.entries.model import Kernel
from mpsgen.runtime.emulator import forget_refusal, last_refusal
from mpsgen.verify.checker import Check
from mpsgen.verify.results import Failure
from mpsgen.verify.sides import DidNotRun, Sides, SkipCase

Run = Callable[[], object]

NEVER_WHEN_WARM = (
    *("graphs_built", "graphs_compiled", "shaders_compiled", "pipelines_made"),
    *("queues_made", "objects_alive"),
)


def must_raise(kernel: Kernel, reason: str, run: Callable[[], object]) -> Failure | None:
    forget_refusal()
    try:
        run()
    except (SkipCase, DidNotRun):
        raise
    except Exception:
        # The emulator's refusal stands for an abort on a Mac.
        if last_refusal():
            raise
        return None
    return Failure(kernel.name, f"it must raise a Paddle error, because {reason}")


def checks(sides: Sides, runs: Sequence[Run], hand_written: bool) -> Iterator[Check]:
    """Each run calls the forward kernel, and binds its memory in another way."""
    kernel = sides.entry.forward
    if hand_written:
        yield Check(kernel, "warm call", partial(_leak, sides, runs[0]), "leaks")
        return
    yield Check(kernel, "warm call", partial(_warm_call, sides, runs), "leaks")
    for fault in ("gpu_fault", "out_of_memory"):
        run = partial(_under_fault, sides, runs[0], fault)
        yield Check(kernel, fault.replace("_", " "), run, "errors")


def _leak(sides: Sides, run: Run) -> Failure | None:
    emulator = sides.emulator()
    run()
    with emulator.counting() as counts:
        run()
    if (leaked := counts["objects_alive"]) > 0:
        return Failure(sides.entry.name, f"each call leaks {leaked} Metal objects")
    return None


def _warm_call(sides: Sides, runs: Sequence[Run]) -> Failure | None:
    library, emulator = sides.bridge(), sides.emulator()
    runs[0]()
    library.clear_caches()
    with emulator.counting() as whole:
        runs[0]()
        with emulator.counting() as warm:
            runs[0]()
        for run in runs:
            run()
        library.clear_caches()
    counts = {name: warm[name] for name in NEVER_WHEN_WARM if warm[name]}
    if counts:
        return Failure(sides.entry.name, f"a warm call does needless work, or leaks: {counts}")
    if whole["objects_alive"]:
        return Failure(sides.entry.name, f"it leaks {whole['objects_alive']} objects")
    return None


def _under_fault(sides: Sides, run: Run, fault: str) -> Failure | None:
    library, emulator = sides.bridge(), sides.emulator()
    with emulator.counting() as counts, library.emulating(declines_no_copy=1, **{fault: 1}):
        failure = must_raise(sides.entry.forward, f"of an emulated {fault}", run)
    if (leaked := counts["objects_alive"]) > 0:
        return Failure(sides.entry.name, f"it leaks {leaked} objects when it raises")
    return failure
