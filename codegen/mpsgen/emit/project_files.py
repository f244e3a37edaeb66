"""The files of this project, besides kernels, that are produced from the catalogue and the code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mpsgen import paths, templates
from mpsgen.catalogue import keys, reader
from mpsgen.dtypes import DTYPES, GROUPS, short_dtypes
from mpsgen.emit import kernel as kernel_file
from mpsgen.emit.paddle_test import paddle_test_file
from mpsgen.entries import rules
from mpsgen.entries.declared import declared_in
from mpsgen.entries.model import Entry
from mpsgen.families import FAMILY_OF
from mpsgen.formula import parser, syntax
from mpsgen.formula.calls import usage
from mpsgen.formula.primitive import PRIMITIVES, Pointwise, Primitive
from mpsgen.lowerings import LOWERINGS, target

ERRORS_PAGE = "docs/errors.md"
_START, _END = "<!-- declared: start -->\n", "<!-- declared: end -->"


def project_files(entries: Sequence[Entry], errors_page: str) -> dict[str, str]:
    """By path from the checkout's root. Only one section of the errors page is produced."""
    before, _, rest = errors_page.partition(_START)
    declared = templates.render("docs/declared.md", rows=list(_declared(entries)), cell=_cell)
    files = {
        "op_defs/schema.json": keys.json_schema(),
        f"paddle_patch/{paths.TEST_FILE}": paddle_test_file(entries),
        "docs/ops.md": templates.render(
            "docs/ops.md", entries=entries, dtypes=short_dtypes, macos=oldest_macos
        ),
        "docs/reference.md": templates.render(
            "docs/reference.md",
            keys=keys,
            families=_public_by_family(),
            usage=usage,
            support=_support,
            syntax=syntax,
            rules=rules,
            groups=GROUPS,
            dtypes=DTYPES,
            reader=reader,
            parser=parser,
            cell=_cell,
        ),
    }
    if rest:
        files[ERRORS_PAGE] = before + _START + declared + _END + rest.partition(_END)[2]
    return files


def oldest_macos(entry: Entry) -> str:
    """For the op's first dtype, as a graph."""
    return f"{kernel_file.oldest_macos(entry.forward, entry.op.dtypes[0], 'graph'):g}"


def _public_by_family() -> dict[str, list[Primitive]]:
    families: dict[str, list[Primitive]] = {}
    for name, primitive in PRIMITIVES.items():
        if primitive.is_public:
            families.setdefault(FAMILY_OF[name], []).append(primitive)
    return families


def _support(function: Pointwise) -> list[str]:
    """How each lowering computes it."""
    otherwise = "composite" if function.has_kernel else "`exact` only"
    return ["native" if function.name in target(each).natives else otherwise for each in LOWERINGS]


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("<!", "< !")


def _declared(entries: Sequence[Entry]) -> Iterator[tuple[str, str, str, str]]:
    """Kind, kernels, region and reason. Kernels that share all the rest share a row."""
    rows: dict[tuple[str, str, str], list[str]] = {}
    for entry in entries:
        for each in declared_in(entry, entry.op.dtypes):
            rows.setdefault((each.kind, each.where, each.reason), []).append(each.kernel)
    for (kind, where, reason), kernels in rows.items():
        yield kind, ", ".join(kernels), where, reason
