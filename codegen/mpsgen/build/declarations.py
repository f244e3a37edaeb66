"""The kernel functions that the installed Paddle's headers declare."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mpsgen.build import cache, toolchain
from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES, INPUT_TYPES, OUTPUT_TYPES
from mpsgen.catalogue.source import Text
from mpsgen.entries.model import Entry, Kernel
from mpsgen.errors import CatalogueError, Problem, did_you_mean, quoted

_INPUT_FORMS = dict(
    zip(
        INPUT_TYPES,
        ("a plain tensor", "optional", "a list", "an optional list", "a list of any kind"),
        strict=True,
    )
)


class Parameter(NamedTuple):
    type: str
    name: str


class Declaration(NamedTuple):
    function: str
    header: str
    # Without the context.
    parameters: list[Parameter]

    @property
    def inputs(self) -> list[Parameter]:
        return [each for each in self.parameters if each.type in INPUT_TYPES]

    @property
    def outputs(self) -> list[Parameter]:
        return [each for each in self.parameters if each.type in OUTPUT_TYPES]

    @property
    def attributes(self) -> list[Parameter]:
        return [each for each in self.parameters if each.type not in INPUT_TYPES + OUTPUT_TYPES]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(f'{kind} {name}' for kind, name in self.parameters)})"


def declarations() -> list[Declaration]:
    folder = toolchain.paddle_folder() / "include/paddle/phi/kernels"
    key = cache.key(folder, toolchain.paddle_version(), cache.digest([Path(__file__)]))
    index = cache.ensure(
        cache.folder() / f"declarations-{key}.json",
        lambda path: path.write_text(json.dumps(list(_read(folder)))),
    )
    return [
        Declaration(function, header, [Parameter(*each) for each in parameters])
        for function, header, parameters in json.loads(index.read_text())
    ]


def _read(folder: Path) -> Iterator[Declaration]:
    """Macros declare many of them, so the headers go through the preprocessor, less includes."""
    text = "".join(
        f"\n@header {path.relative_to(folder)}\n"
        + re.sub(r"(?m)^\s*#\s*(include|error).*", "", path.read_text(errors="replace"))
        for path in [*sorted(folder.glob("*.h")), *sorted(folder.glob("legacy/*.h"))]
    )
    command = [toolchain.compiler(), "-E", "-P", "-w", "-xc++", "-DUNUSED=", "-"]
    expanded = subprocess.run(command, input=text, capture_output=True, text=True).stdout
    for section in expanded.split("@header ")[1:]:
        header = section.split(maxsplit=1)[0]
        for function, listed in re.findall(
            r"\bvoid\s+(\w+)\s*\(\s*const Context\s*&\s*\w+,([^()]*)\)", section
        ):
            yield Declaration(
                function, header, [*map(_parameter, re.split(r",(?![^<]*>)", listed))]
            )


def _parameter(text: str) -> Parameter:
    spaced = re.sub(r"\s*([&*])(?!>)", r"\1 ", text.split("=")[0].replace("phi::", ""))
    *words, name = spaced.split()
    kind = re.sub(r"(?<!paddle::)optional<", "paddle::optional<", " ".join(words))
    return Parameter(kind if kind[-1:] in "&*" else kind.removeprefix("const "), name)


def attribute_type(cpp: str) -> str | None:
    return next((name for name, each in ATTRIBUTE_TYPES.items() if each.cpp == cpp), None)


def check(entries: Iterable[Entry]) -> None:
    """Raise if an entry disagrees with Paddle, in words about the entry."""
    known = declarations()
    kernels = (kernel for entry in entries for kernel in entry.kernels if kernel.header)
    first_by_op: dict[str, Problem] = {}
    for kernel in kernels:
        if problem := _disagreement(kernel, known):
            first_by_op.setdefault(kernel.op.name, problem)
    if first_by_op:
        raise CatalogueError(first_by_op.values())


def _disagreement(kernel: Kernel, known: list[Declaration]) -> Problem | None:
    op = kernel.op
    place = kernel.source
    named = [each for each in known if each.function == kernel.function]
    here = [each for each in named if each.header == kernel.header]
    if not named:
        functions = {each.function for each in known}
        remedy = did_you_mean(kernel.function, functions, "correct it, or remove 'header'")
        return place.problem(f"Paddle declares no {kernel.function}", remedy)
    if not here:
        place = place if kernel.is_gradient else op.sources["header"]
        return place.problem(
            f"{kernel.header} does not declare {kernel.function}",
            f"write 'header: {named[0].header}'",
        )
    problems = [_mismatch(kernel, each, place) for each in here]
    return problems[0] if all(problems) else None


def _mismatch(kernel: Kernel, declared: Declaration, place: Text) -> Problem | None:
    shown = f"Paddle declares {declared}"
    counts = {
        "input": (len(declared.inputs), len(kernel.tensors)),
        "attribute": (len(declared.attributes), len(kernel.attrs)),
        "output": (len(declared.outputs), len(kernel.results)),
    }
    for noun, (theirs, ours) in counts.items():
        if theirs != ours:
            message = f"{kernel.function} has {theirs} {noun}{'s' * (theirs != 1)}, not {ours}"
            return place.problem(message, shown)
    for tensor, (kind, _) in zip(kernel.inputs, declared.inputs, strict=True):
        if tensor.cpp != kind:
            message = f"the input {quoted(tensor.name)} is {_INPUT_FORMS[kind]} in Paddle"
            return place.problem(message, shown)
    names = [name for _, name in declared.attributes]
    for attr, (kind, name) in zip(kernel.attrs, declared.attributes, strict=True):
        if attr.name != name and attr.name in names:
            return attr.source.problem(f"the attribute {quoted(attr.name)} is out of order", shown)
        if attr.cpp != kind:
            wanted = attribute_type(kind) or kind
            message = f"the attribute {quoted(attr.name)} has type {wanted}, not {attr.type}"
            return attr.source.problem(message, shown)
    return None
