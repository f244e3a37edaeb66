"""A kernel file that holds, in place of its includes, the support code that it reaches.

This goes by names, and counts on the headers being formatted: a blank line ends a declaration.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from mpsgen.emit import support

_OPENING, _CLOSING = "namespace phi::mpsgen {\n", "}  // namespace phi::mpsgen"
_NOT_CODE = re.compile(
    r'(?s)R"METAL\(.*?\)METAL"|"(?:\\.|[^"\\\n])*"|\'[^\'\n]\'|//[^\n]*|/\*.*?\*/'
)
_OUTSIDE_INCLUDE = re.compile(r"(?m)^#(?:include|import) .*\n")
_CLASS = re.compile(r"(?m)^(?:class|struct) \w+ \{\n")
_NO_NAMES = {"API_AVAILABLE", "const", "default", "delete", "operator"}
# `capture` needs the shared headers, so a file that stands alone leaves its hooks out.
_RECORDER_HOOK = re.compile(r" *if \(Recorder\* recorder = ActiveRecorder\(\)\)[^;]*;\n")
# `verify` empties a kernel's caches, to look for leaks.
_ALWAYS_KEPT = {"Clear"}


@dataclass
class _Part:
    """Declarations that stand together. A class has its own head, members and end."""

    text: str
    # It is kept if one of these is used; or, if there are none, with what holds it.
    names: set[str]
    members: list[_Part] = field(default_factory=list)
    end: str = ""

    def kept(self, used: set[str]) -> str:
        if self.names and not self.names & used:
            return ""
        members = "\n".join(filter(None, (member.kept(used) for member in self.members)))
        return self.text + members + self.end


def _code(text: str) -> str:
    """The same length, with blanks for comments and strings."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), text)


def _paragraphs(text: str) -> Iterator[str]:
    start = depth = 0
    for mark in re.finditer(r"[{}]|#if|#endif|\n\n", _code(text)):
        depth += {"{": 1, "}": -1, "#if": 1, "#endif": -1}.get(mark[0], 0)
        if mark[0] == "\n\n" and depth == 0:
            yield text[start : mark.start()].strip("\n") + "\n"
            start = mark.end()
    if text[start:].strip():
        yield text[start:].strip("\n") + "\n"


def _outline(text: str) -> str:
    """The code, with @ for what stands in each pair of braces and $ for parentheses."""
    outline, count = re.sub(r"(?m)^#(if|endif).*", "", _code(text)), 1
    while count:
        outline, count = re.subn(
            r"\{[^{}()]*\}|\([^{}()]*\)", lambda pair: "@" if pair[0][0] == "{" else "$", outline
        )
    return outline


def _member(text: str, owner: str) -> _Part:
    outline = _outline(text)
    # Fields, constructors and access labels stay with their class.
    is_needed = re.search(rf";|\b{owner}\b\s*\$|(public|private):", outline)
    return _Part(text, set() if is_needed else set(re.findall(r"(\w+)\$", outline)) - _NO_NAMES)


def _declaration(text: str) -> _Part:
    outline = _outline(text)
    names = set(re.findall(r"(\w+)\s*(?:[$@=;]|\[\])", outline)) - _NO_NAMES
    names |= set(re.findall(r"#define (\w+)", outline))
    head = _CLASS.search(_code(text))
    if not head or len(names) > 1:
        return _Part(text, names)
    body = text[head.end() : text.rindex("};")]
    members = [_member(each, head[0].split()[1]) for each in _paragraphs(body)]
    return _Part(text[: head.end()], names, members, text[text.rindex("};") :])


@cache
def _parts_of(header: str) -> list[_Part]:
    body = header.partition(_OPENING)[2].rpartition(_CLOSING)[0]
    return [_declaration(each) for each in _paragraphs(_RECORDER_HOOK.sub("", body))]


def _reached(kernel: str, parts: list[_Part]) -> str:
    used: set[str] = set()
    code = ""
    while (now := _ALWAYS_KEPT | set(re.findall(r"\w+", _code(kernel + code)))) != used:
        used = now
        code = "\n".join(filter(None, (part.kept(used) for part in parts)))
    return code


def _include_lines(texts: list[str]) -> str:
    """In Paddle's order: Apple's headers, C's, the standard ones, and then Paddle's own."""
    lines = {line for text in texts for line in _OUTSIDE_INCLUDE.findall(text)}
    groups: dict[tuple[bool, bool, bool], str] = {}
    for line in sorted(line for line in lines if not support.INCLUDE.match(line)):
        kind = ('"' in line, ".h" not in line, line.startswith("#include"))
        groups[kind] = groups.get(kind, "") + line
    return "\n".join(groups[kind] for kind in sorted(groups))


def self_contained(kernel: str) -> str:
    headers = list(support.headers_for([kernel]).values())
    start = kernel.index('#include "paddle/phi/core/kernel_registry.h"')
    opening = "namespace phi {\nnamespace {\n"
    includes, _, rest = kernel[start:].partition("namespace phi {\n")
    # A kernel with no stage of its own has no unnamed namespace yet.
    has_own = rest.startswith("namespace {\n")
    rest = rest.removeprefix("namespace {\n") if has_own else f"}}  // namespace\n{rest}"
    code = _reached(rest, [part for header in headers for part in _parts_of(header)])
    # In the file's own namespace, so that files from different versions link together.
    return (
        f"{kernel[:start]}{_include_lines([includes, *headers])}\n{opening}\n"
        "// Support code that is the same in each generated file. The kernel follows it.\n"
        f"namespace mpsgen {{\n\n{code}\n}}  // namespace mpsgen\n{rest}"
    )
