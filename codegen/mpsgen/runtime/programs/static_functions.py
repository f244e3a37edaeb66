"""The changes to `to_static` and `jit.load` that the generated kernels need."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mpsgen.runtime.patching import SharedPatch, replaced
from mpsgen.runtime.programs.runner import as_whole_program, runs_whole_programs
from mpsgen.runtime.tensors import flag_set, import_paddle

# The kernel names of each open block.
_open_blocks: list[frozenset[str]] = []


@functools.cache
def _key_scopes_by_block() -> None:
    from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer

    get_scope = PartialProgramLayer._get_scope

    def scope_for_blocks(self: Any, cache_key: Any = None, use_scope_cache: bool = False) -> Any:
        blocks = frozenset(_open_blocks)
        # A scope's executor also keeps to the threads that it first chose.
        key = (cache_key, blocks, runs_whole_programs()) if blocks else cache_key
        return get_scope(self, key, use_scope_cache)

    PartialProgramLayer._get_scope = scope_for_blocks


@contextmanager
def rebuilt_for(kernel_names: Iterable[str]) -> Iterator[None]:
    """Lets a function that has already run pick up the generated kernels.

    Paddle copies a function's kernels on its first call in each of its scopes. While a block is
    open, functions are given other scopes, and so copy the kernels that are there now.
    """
    _key_scopes_by_block()
    block = frozenset(kernel_names)
    with ExitStack() as leaving:
        _open_blocks.append(block)
        leaving.callback(_open_blocks.remove, block)
        yield


def _run_whole(patches: ExitStack) -> None:
    paddle = import_paddle()
    # Otherwise Paddle calls the kernels from a pool of threads, where they run op by op.
    patches.enter_context(flag_set("FLAGS_enable_pir_in_executor_trace_run", True))
    # A backward program runs inside Paddle's autograd engine, so the whole of that is wrapped.
    for owner, name in (
        (paddle._C_ops, "run_program"),
        (paddle.base.core.eager, "run_backward"),
        (paddle.base.core.eager, "run_partial_grad"),
    ):
        patches.enter_context(replaced(owner, **{name: as_whole_program(getattr(owner, name))}))


#: For the forward and backward programs that run in the block.
run_whole = SharedPatch(_run_whole).held
