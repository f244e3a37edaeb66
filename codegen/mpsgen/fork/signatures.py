"""Fitting the kernels to the signatures that a checkout's own headers declare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mpsgen.build import declarations
from mpsgen.build.declarations import Declaration, Parameter
from mpsgen.entries.model import Entry, Kernel
from mpsgen.errors import MpsgenError, printable

_HEADERS = "paddle/phi/kernels"
# A checkout that lacks this file is a partial one, where a missing header proves nothing.
_IN_EVERY_FULL_CHECKOUT = "paddle/phi/core/dense_tensor.h"


class _MismatchError(Exception):
    """A kernel would not compile in the checkout, or would be given the wrong arguments."""


@dataclass
class Fit:
    """What can be installed, and what to tell the user."""

    entries: list[Entry] = field(default_factory=list)
    # The file names of the kernels that do not fit.
    left_out: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Signatures:
    def __init__(self, root: Path) -> None:
        self.folder = root / _HEADERS
        self.is_full_checkout = (root / _IN_EVERY_FULL_CHECKOUT).exists()
        self.declared = list(declarations.read_headers(self.folder))

    def fit(self, entries: Sequence[Entry], *, are_named: bool) -> Fit:
        """A kernel that does not fit is left out, or is an error if the user named its op."""
        fit = Fit()
        mismatches = []
        for entry in entries:
            fitted: list[Kernel] = []
            for kernel in entry.kernels:
                try:
                    fitted.append(self._fitted(kernel, fit.lines))
                except _MismatchError as reason:
                    # A gradient goes with its op: it reads what that saved, and is tested with it.
                    dropped = entry.kernels[len(fitted) :]
                    fit.left_out += [each.file_name for each in dropped]
                    mismatches.append(f"{' and '.join(each.name for each in dropped)}: {reason}")
                    break
            if fitted:
                gradient = fitted[1] if len(fitted) > 1 else None
                fit.entries.append(replace(entry, forward=fitted[0], gradient=gradient))
        if mismatches and (are_named or not fit.entries):
            raise MpsgenError(
                "these kernels do not fit the checkout:"
                + "".join(f"\n  {mismatch}" for mismatch in mismatches)
                + "\n  help: leave the op out, or pass --no-grad if only its gradient is listed"
            )
        fit.lines = [
            *dict.fromkeys(fit.lines),
            *(f"left out  {mismatch}" for mismatch in mismatches),
        ]
        return fit

    def would_compile(self, source: bytes) -> bool:
        """Whether each kernel in a file has a signature that the checkout declares, if any."""
        for ours in declarations.declared_in(source.decode(errors="replace")):
            theirs = declarations.named(ours.function, self.declared)
            if theirs and all(each.types != ours.types for each in theirs):
                return False
        return True

    def _fitted(self, kernel: Kernel, lines: list[str]) -> Kernel:
        candidates = declarations.named(kernel.function, self.declared)
        if not candidates:
            if not kernel.header:
                return kernel
            if (self.folder / kernel.header).exists():
                raise _MismatchError(
                    f"the checkout's {kernel.header} declares no {kernel.function}"
                )
            if self.is_full_checkout:
                raise _MismatchError(f"the checkout has no {kernel.header}")
            lines.append(f"warning: the checkout has no {kernel.header}, which a kernel includes")
            return kernel

        ours = _declaration_of(kernel)
        candidates = [each for each in candidates if each.header == kernel.header] or candidates
        usable = [each for each in candidates if _is_compatible(kernel, ours, each)]
        if not usable:
            raise _MismatchError(
                f"its signature differs in {printable(candidates[0].header)}\n"
                f"    the checkout: {printable(str(candidates[0]))}\n"
                f"    mpsgen:       {ours}"
            )
        theirs = next((each for each in usable if each.types == ours.types), usable[0])
        attrs = []
        for attr, declared in zip(kernel.attrs, theirs.attributes, strict=True):
            wanted = declarations.attribute_type(declared.type) or attr.type
            if wanted != attr.type:
                lines.append(f"widened   {kernel.name}: {attr.name} from {attr.type} to {wanted}")
            attrs.append(replace(attr, type=wanted))
        return replace(kernel, attrs=tuple(attrs), header=kernel.header and theirs.header)


def _declaration_of(kernel: Kernel) -> Declaration:
    in_order: list[Any] = [*kernel.inputs, *kernel.attrs, *kernel.results]
    parameters = [Parameter(each.cpp, each.name) for each in in_order]
    return Declaration(kernel.function, kernel.header or "", parameters)


def _is_compatible(kernel: Kernel, ours: Declaration, theirs: Declaration) -> bool:
    if not declarations.is_widening(ours.types, theirs.types):
        return False
    # Parameters of one type can change places and still compile. Only their names show it, as
    # when a gradient comes to take `out` where it took `x`. A name that is new to us means nothing.
    known = {each.name for each in (*ours.inputs, *ours.attributes)}
    known |= {each.name for each in kernel.op.inputs} | {each.name for each in kernel.op.outputs}
    pairs = zip([*ours.inputs, *ours.attributes], [*theirs.inputs, *theirs.attributes], strict=True)
    return all(our.name == their.name or their.name not in known for our, their in pairs)
