"""Expands the macros that a C++ header defines itself, with no compiler.

Paddle declares many kernels through such macros. Includes are not followed, and both sides of
an #if are kept.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVE = re.compile(r"(?m)^[ \t]*(#.*)")
_DEFINITION = re.compile(r"#\s*define\s+(\w+)\(([^()]*)\)(.*)")
# A comma that is not inside the brackets of a template.
COMMA = re.compile(r",(?![^<]*>)")


class _Macro(NamedTuple):
    parameters: list[str]
    body: str


def without_comments(source: str) -> str:
    """Strings go too, since one may hold what looks like code."""
    return _COMMENT_OR_STRING.sub(" ", source)


def expanded(source: str) -> str:
    """The code, with no comments or directives, and with its macro calls expanded."""
    joined = re.sub(r"\\\r?\n", "", source)
    macros: dict[str, _Macro] = {}
    code = []
    for part in _DIRECTIVE.split(without_comments(joined)):
        if not part.startswith("#"):
            code.append(_expand_calls(part, macros))
        elif definition := _DEFINITION.match(part):
            name, parameters, body = definition.groups()
            macros[name] = _Macro(re.findall(r"\w+", parameters), body)
    return "".join(code)


def _expand_calls(code: str, macros: Mapping[str, _Macro]) -> str:
    if not macros:
        return code

    def expand(call: re.Match[str]) -> str:
        name, listed = call.groups()
        macro = macros[name]
        arguments = dict(zip(macro.parameters, listed.split(","), strict=False))
        body = re.sub(r"\w+", lambda word: arguments.get(word[0], word[0]).strip(), macro.body)
        # A macro may use others, but as in C++ it does not expand itself again.
        others = {other: each for other, each in macros.items() if other != name}
        return _expand_calls(re.sub(r"\s*##\s*", "", body), others)

    return re.sub(rf"\b({'|'.join(macros)})\s*\(([^()]*)\)", expand, code)
