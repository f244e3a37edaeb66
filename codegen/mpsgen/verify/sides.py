"""The two sides of a comparison: the generated kernels, and Paddle's CPU kernels."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from mpsgen.entries.model import Entry, Kernel
from mpsgen.lowerings import Lowering
from mpsgen.runtime.direct import KernelDeclined
from mpsgen.runtime.emulator import Emulator
from mpsgen.runtime.fused import fused_op
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensors import import_paddle, without_views
from mpsgen.verify import api

# What Paddle's error codes become in Python.
PADDLE_ERRORS = (ValueError, RuntimeError, ArithmeticError, AssertionError, IndexError, OSError)


class SkipCase(Exception):
    """The case cannot run here. Most such cases need the bridge or the emulator."""


class DidNotRun(Exception):
    pass


class Declined(Exception):
    pass


class CpuRefuses(Exception):
    pass


@contextmanager
def on_cpu() -> Iterator[str]:
    try:
        yield "cpu"
    except PADDLE_ERRORS as error:
        raise CpuRefuses(
            f"Paddle's CPU kernel raised (list such inputs under 'undefined'): {summary(error)}"
        ) from error


def summary(error: Exception) -> str:
    """Paddle's errors come with a stack and a source path."""
    text = str(error).split("Error Message Summary:")[-1].strip("-\n ")
    return " ".join(re.sub(r"\(at [^)]*\)", "", text).split())[:600] or type(error).__name__


@cache
def registered_kernels() -> dict[str, list[str]]:
    kernels = import_paddle().base.core._get_registered_phi_kernels("function")
    return {name: list(keys) for name, keys in kernels.items()}


def registered_dtypes(kernel: str, backend: str = "CPU") -> set[str]:
    keys = (key.strip("()").split(", ") for key in registered_kernels().get(kernel, ()))
    return {key[2] for key in keys if key[0] == backend}


class Sides:
    """With no library, the generated kernels are Paddle's own for the `mps` device."""

    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        self.entry = entry
        self.lowering = lowering
        self.library = library
        # Whether the op's file is a short one. That declines a strided view, which Paddle never
        # sends, and a tensor past MPSGraph's limit, where the support headers serve both.
        self.is_short = False
        self.api = api.resolve(entry.op)
        if entry.op.is_fused and library:
            self.api = fused_op(library, entry)
        # Read before anything is swapped in.
        keys = registered_kernels().get(entry.name, ())
        self.returns_views = any(key.startswith("(CPU, STRIDED") for key in keys)
        self.cpu_dtypes = {
            k.name: set() if k.op.is_fused else registered_dtypes(k.name) for k in entry.kernels
        }

    def macos(self) -> float:
        if self.library and self.library.emulator:
            return self.library.emulator["macos"] / 10
        return float(".".join((platform.mac_ver()[0] or "15.0").split(".")[:2]))

    def bridge(self) -> Library:
        if not self.library:
            raise SkipCase
        return self.library

    def emulator(self) -> Emulator:
        if not (emulator := self.bridge().emulator):
            raise SkipCase
        return emulator

    @contextmanager
    def ours(self, kernel: Kernel, dtype: str) -> Iterator[str]:
        """Yields the place for tensors. Raises unless the generated kernel runs."""
        if not self.library:
            if dtype not in registered_dtypes(kernel.name, "MPS"):
                raise DidNotRun(
                    f"Paddle has no MPS kernel {kernel.name} for {dtype}, and would use the CPU"
                )
            yield "mps"
            return
        before, declined = self.library.calls(kernel.name), self.library.declined(kernel.name)
        with self.library.swapped_in(self.entry.kernels):
            yield "cpu"
        if self.library.declined(kernel.name) > declined:
            raise Declined("the generated kernel declined the call, and the CPU's ran")
        if self.library.calls(kernel.name) == before:
            raise DidNotRun(
                f"the generated kernel did not run: {self.entry.op.api} does not reach it"
            )

    def side(self, kernel: Kernel, dtype: str, *, ours: bool) -> AbstractContextManager[str]:
        return self.ours(kernel, dtype) if ours else on_cpu()

    def computing(self) -> AbstractContextManager[None]:
        """Inside it, the API reaches the kernel that computes, and not one that returns a view."""
        return without_views() if self.returns_views else nullcontext()

    @contextmanager
    def called_with(self, layout: str) -> Iterator[None]:
        """A short file may decline a strided view, which only a direct call can give it."""
        try:
            yield
        except KernelDeclined:
            if not (self.is_short and layout in ("strided", "transposed")):
                raise
            raise SkipCase from None

    def emulating(self, settings: Mapping[str, int]) -> AbstractContextManager[None]:
        if not settings:
            return nullcontext()
        # A short file's limit is a constant, and cannot be lowered.
        if not self.bridge().emulator or (self.is_short and "limit" in settings):
            raise SkipCase
        return self.bridge().emulating(**settings)
