"""Where an entry exempts its kernels from the usual error bound, or from matching the CPU."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mpsgen.dtypes import FLOAT_DOMAINS, GROUPS, domain_of, short_dtypes
from mpsgen.entries.model import Entry


class Declared(NamedTuple):
    kernel: str
    # "bound", "differs", "convention", "undefined" or "unspecified".
    kind: str
    where: str
    reason: str


def declared_in(entry: Entry, dtypes: Collection[str]) -> Iterator[Declared]:
    """What concerns any of `dtypes`. Formulas stand between backticks."""
    has_floats = any(domain_of(dtype) in FLOAT_DOMAINS for dtype in dtypes)
    for kernel, contract in zip(
        entry.kernels, (entry.contract, entry.gradient_contract), strict=False
    ):
        assert contract
        accuracy = contract.accuracy
        if accuracy.reason and has_floats:
            at = f" at the size of `{accuracy.scale.value}`" if accuracy.scale else ""
            yield Declared(kernel.name, "bound", f"{accuracy.ulp:g} ULP{at}", accuracy.reason)
        regions = [("differs", region) for region, _ in contract.differs]
        regions += [("convention", region) for region, _ in contract.convention]
        if not kernel.is_gradient:
            regions += [("undefined", region) for region, _ in entry.undefined]
            regions += [("unspecified", region) for region, _ in entry.unspecified]
        for kind, region in regions:
            concerned = [dtype for dtype in region.dtypes if dtype in dtypes]
            if not concerned:
                continue
            only = "" if region.dtypes == GROUPS["float"] else f" ({short_dtypes(concerned)})"
            only += "".join(f" (by {name.value})" for name in region.of)
            steps = re.sub(r"\n(?=\S)", "; ", region.where.value.strip())
            yield Declared(kernel.name, kind, f"`{steps}`{only}", region.reason)
