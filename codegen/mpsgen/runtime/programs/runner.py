"""Opens and closes one run of a whole program. See native/program/program.mm."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from mpsgen.runtime import forking
from mpsgen.runtime.library import SLOTS, Library

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The exception that Paddle's bindings raise for each of its error codes. The rest are RuntimeError.
_EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    3: IndexError,
    5: MemoryError,
    9: NotImplementedError,
}

# For each open block, its library; or None if it runs op by op. The latest block decides.
_open_blocks: list[Library | None] = []


@contextmanager
def programs_on(library: Library | None) -> Iterator[None]:
    """For all threads. Blocks may end in any order."""
    # Held here, since a block that is never left ends after Python has cleared this module.
    blocks, is_forked_child = _open_blocks, forking.is_forked_child
    blocks.append(library)
    try:
        yield
    finally:
        del blocks[len(blocks) - 1 - blocks[::-1].index(library)]
        if library and library not in blocks and not is_forked_child():
            library.native.ProgramReleaseMemory()


def runs_whole_programs() -> bool:
    return any(_open_blocks[-1:]) and not forking.is_forked_child()


def as_whole_program(run: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The static kernels that `run` calls on its own thread are deferred until it returns."""

    @functools.wraps(run)
    def wrapped(*args: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        library = next(iter(_open_blocks[-1:]), None)
        if not library or forking.is_forked_child():
            return run(*args, **keywords)
        native = library.native
        try:
            native.ProgramBegin(SLOTS)
            return run(*args, **keywords)
        finally:
            _end(native)

    return wrapped


def _end(native: Any) -> None:
    """An error in deferred work came before any that the program has raised since."""
    code = ctypes.c_int()
    native.ProgramEnd.restype = ctypes.c_char_p
    if message := native.ProgramEnd(SLOTS, ctypes.byref(code)):
        raise _EXCEPTIONS.get(code.value, RuntimeError)(message.decode()) from None
