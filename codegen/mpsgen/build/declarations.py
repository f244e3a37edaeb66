"""The kernel functions that Paddle's headers declare: the wheel's, or a checkout's."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mpsgen.build import cache, macros, toolchain
from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES, INPUT_TYPES, OUTPUT_TYPES
from mpsgen.catalogue.source import Text
from mpsgen.entries.model import Entry, Kernel
from mpsgen.errors import CatalogueError, Problem, count, did_you_mean, quoted

_INPUT_WORDS = ("a plain tensor", "optional", "a list", "an optional list", "a list of any kind")
_INPUT_FORMS = dict(zip(INPUT_TYPES, _INPUT_WORDS, strict=True))
# For a C++ type, the one that holds all of its values and more.
_WIDER = {
    "float": "double",
    "int": "int64_t",
    "const std::vector<int>&": "const std::vector<int64_t>&",
}
_KERNEL = re.compile(r"\bvoid\s+(\w+)\s*\(\s*const\s+Context\s*&[\w\s]*,([^()]*)\)")


class Parameter(NamedTuple):
    type: str
    name: str


class Declaration(NamedTuple):
    function: str
    header: str
    # Without the context.
    parameters: list[Parameter]

    @property
    def types(self) -> list[str]:
        return [each.type for each in self.parameters]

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


@functools.cache
def of_wheel() -> list[Declaration]:
    """Those of the installed Paddle."""
    folder = toolchain.paddle_folder() / "include/paddle/phi/kernels"
    reader = cache.digest([Path(__file__), Path(macros.__file__)])
    key = cache.key(folder, toolchain.paddle_version(), reader)
    index = cache.ensure(
        cache.folder() / f"declarations-{key}.json",
        lambda path: path.write_text(json.dumps(list(read_headers(folder)))),
    )
    return [
        Declaration(function, header, [Parameter(*each) for each in parameters])
        for function, header, parameters in json.loads(index.read_text())
    ]


def named(function: str, among: Iterable[Declaration]) -> list[Declaration]:
    return [each for each in among if each.function == function]


def read_headers(folder: Path) -> Iterator[Declaration]:
    """The folder is a `paddle/phi/kernels`."""
    for path in [*sorted(folder.glob("*.h")), *sorted(folder.glob("legacy/*.h"))]:
        if path.is_file():
            header = path.relative_to(folder).as_posix()
            yield from declared_in(path.read_text("utf-8", errors="replace"), header)


def declared_in(source: str, header: str = "") -> Iterator[Declaration]:
    """The kernel functions that some C++ declares or defines."""
    code = re.sub(r"\bUNUSED\b|\[\[maybe_unused]]", "", macros.expanded(source))
    for function, listed in _KERNEL.findall(code):
        yield Declaration(function, header, [*map(_parameter, macros.COMMA.split(listed))])


def _parameter(text: str) -> Parameter:
    """The type is spelt as our kernels spell it."""
    bare = text.split("=")[0].replace("phi::", "").replace("int32_t", "int")
    spaced = re.sub(r"\s*([&*])(?!>)", r"\1 ", re.sub(r"(?<=<)\s+|\s+(?=\*?>)", "", bare))
    words = spaced.split()
    name = words.pop() if len(words) > 1 and words[-1].isidentifier() else ""
    kind = re.sub(r"(?<!::)optional<", "paddle::optional<", " ".join(words))
    return Parameter(kind if kind[-1:] in "&*" else kind.removeprefix("const "), name)


def is_widening(narrow: Sequence[str], wide: Sequence[str]) -> bool:
    """Whether each type in `wide` is the same as its partner in `narrow`, or wider."""
    return len(narrow) == len(wide) and all(
        new in (old, _WIDER.get(old)) for old, new in zip(narrow, wide, strict=True)
    )


def attribute_type(cpp: str) -> str | None:
    return next((name for name, each in ATTRIBUTE_TYPES.items() if each.cpp == cpp), None)


def check(entries: Iterable[Entry]) -> None:
    """Raise if an entry disagrees with Paddle, in words about the entry."""
    kernels = (kernel for entry in entries for kernel in entry.kernels if kernel.header)
    first_by_op: dict[str, Problem] = {}
    for kernel in kernels:
        if problem := _disagreement(kernel):
            first_by_op.setdefault(kernel.op.name, problem)
    if first_by_op:
        raise CatalogueError(first_by_op.values())


def _disagreement(kernel: Kernel) -> Problem | None:
    source = kernel.source
    found = named(kernel.function, of_wheel())
    here = [each for each in found if each.header == kernel.header]
    if not found:
        functions = {each.function for each in of_wheel()}
        remedy = did_you_mean(kernel.function, functions, "correct it, or remove 'header'")
        return source.problem(f"Paddle declares no {kernel.function}", remedy)
    if not here:
        source = source if kernel.is_gradient else kernel.op.sources["header"]
        message = f"{kernel.header} does not declare {kernel.function}"
        return source.problem(message, f"write 'header: {found[0].header}'")
    problems = [_mismatch(kernel, each, source) for each in here]
    return problems[0] if all(problems) else None


def _mismatch(kernel: Kernel, declared: Declaration, source: Text) -> Problem | None:
    shown = f"Paddle declares {declared}"
    counts = {
        "input": (len(declared.inputs), len(kernel.tensors)),
        "attribute": (len(declared.attributes), len(kernel.attrs)),
        "output": (len(declared.outputs), len(kernel.results)),
    }
    for noun, (theirs, ours) in counts.items():
        if theirs != ours:
            return source.problem(f"{kernel.function} has {count(theirs, noun)}, not {ours}", shown)
    for tensor, (kind, _) in zip(kernel.inputs, declared.inputs, strict=True):
        if tensor.cpp != kind:
            message = f"the input {quoted(tensor.name)} is {_INPUT_FORMS[kind]} in Paddle"
            return source.problem(message, shown)
    names = [name for _, name in declared.attributes]
    for attr, (kind, name) in zip(kernel.attrs, declared.attributes, strict=True):
        if attr.name != name and attr.name in names:
            return attr.source.problem(f"the attribute {quoted(attr.name)} is out of order", shown)
        if attr.cpp != kind:
            wanted = attribute_type(kind) or kind
            message = f"the attribute {quoted(attr.name)} has type {wanted}, not {attr.type}"
            return attr.source.problem(message, shown)
    return None
