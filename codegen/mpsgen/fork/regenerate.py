"""Generating an earlier install's kernels again, so that they get the fixes in today's headers."""

from __future__ import annotations

import re
from collections.abc import Mapping

from mpsgen.build.registrations import registrations
from mpsgen.catalogue.records import Op
from mpsgen.emit.banner import lowering_of
from mpsgen.entries.compile import compile_op
from mpsgen.entries.model import Entry
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError, Problem
from mpsgen.fork.signatures import Signatures
from mpsgen.lowerings import Lowering

# Releases 0.1 and 0.2 did not state the lowering in a file's banner.
_OLD_SHADER = re.compile(r'R"METAL\(|mpsgen::kShaders')


def installed_lowering(text: str) -> Lowering:
    return lowering_of(text) or ("shader" if _OLD_SHADER.search(text) else "graph")


def entry_like(op: Op, installed: Mapping[str, str], signatures: Signatures) -> Entry | None:
    """The op's entry, with just the kernels and dtypes that these files register.

    None if the entry has a mistake, does not fit the checkout, or would lose a kernel or a dtype.
    """
    old = registrations("".join(installed.values()).encode())
    problems: list[Problem] = []
    entry = compile_op(op, problems)
    if problems or not entry or op.is_fused or op.name not in old:
        return None
    narrowing = Narrowing(tuple(old[op.name]), no_grad=not op.grad or op.grad.name not in old)
    try:
        narrowed = narrowing.applied_to([entry], are_named=True)
        [entry] = signatures.fit(narrowed, are_named=True).entries
    except MpsgenError:
        return None
    new = {kernel.name: set(kernel.dtypes) for kernel in entry.kernels}
    return entry if all(dtypes <= new.get(name, set()) for name, dtypes in old.items()) else None
