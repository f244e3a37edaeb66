"""Entries with fewer dtypes, or with no gradients, for a small pull request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.compile import compile_op
from mpsgen.entries.model import Entry
from mpsgen.errors import CatalogueError, MpsgenError, Problem


@dataclass(frozen=True)
class Narrowing:
    # Empty for all that each op has.
    dtypes: tuple[str, ...] = ()
    no_grad: bool = False

    def __bool__(self) -> bool:
        return bool(self.dtypes) or self.no_grad

    @property
    def options(self) -> list[str]:
        """As on the command line."""
        dtypes = (word for name in self.dtypes for word in ("--dtype", name))
        return [*dtypes, "--no-grad"] if self.no_grad else list(dtypes)

    def applied_to(self, entries: Sequence[Entry], *, are_named: bool) -> list[Entry]:
        """An op that has none of the dtypes is left out, unless it was asked for by name."""
        if not self:
            return list(entries)
        lacking = [e for e in entries if self.dtypes and not set(self.dtypes) & set(e.op.dtypes)]
        if lacking and (are_named or len(lacking) == len(entries)):
            op = lacking[0].op
            raise MpsgenError(
                f"{op.name} has no {' or '.join(self.dtypes)}\n"
                f"  help: leave it out, or add a --dtype from {', '.join(op.dtypes)}"
            )
        left_out = {entry.name for entry in lacking}
        return [self._narrowed(entry) for entry in entries if entry.name not in left_out]

    def _narrowed(self, entry: Entry) -> Entry:
        op = entry.op
        dtypes = tuple(name for name in op.dtypes if name in self.dtypes or not self.dtypes)
        domains = set(map(domain_of, dtypes))
        grad = op.grad if domains & set(FLOAT_DOMAINS) and not self.no_grad else None
        if grad and "complex" not in domains:
            grad = replace(grad, complex_formulas={})
        problems: list[Problem] = []
        narrowed = compile_op(replace(op, dtypes=dtypes, grad=grad), problems)
        if problems or not narrowed:
            raise CatalogueError(problems)
        return narrowed
