"""Lets a `to_static` function that has already run pick up the generated kernels.

Paddle copies a function's kernels on its first call in each of its scopes. While a block is open,
functions are given other scopes, and so copy the kernels that are there now.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# The kernel names of each open block.
_open_blocks: list[frozenset[str]] = []


@functools.cache
def _key_scopes_by_block() -> None:
    from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer

    get_scope = PartialProgramLayer._get_scope

    def scope_for_blocks(self: Any, cache_key: Any = None, use_scope_cache: bool = False) -> Any:
        blocks = frozenset(_open_blocks)
        return get_scope(self, (cache_key, blocks) if blocks else cache_key, use_scope_cache)

    PartialProgramLayer._get_scope = scope_for_blocks


@contextmanager
def rebuilt_for(kernel_names: Iterable[str]) -> Iterator[None]:
    _key_scopes_by_block()
    block = frozenset(kernel_names)
    with ExitStack() as leaving:
        _open_blocks.append(block)
        leaving.callback(_open_blocks.remove, block)
        yield
