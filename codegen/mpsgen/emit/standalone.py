"""A kernel file with its support headers pasted in whole, so that it includes none of them."""

from __future__ import annotations

from mpsgen.emit import metal_sources, support

_PADDLE_INCLUDES = '#include "paddle/phi/core/kernel_registry.h"\n'


def with_headers_pasted(kernel: str) -> str:
    metal_sources.require_current()
    headers = support.headers_for([kernel])
    start, end = kernel.index(_PADDLE_INCLUDES), kernel.index("namespace phi {\n")
    # Past the opening of its namespace, a header's #include lines are in embedded Metal source.
    preambles = [text.partition(support.NAMESPACE_START)[0] for text in headers.values()]
    includes = _include_lines([kernel[start:end], *preambles])
    pasted = "".join(
        f"\n// From {name}.\n{body}"
        for name, text in headers.items()
        if (body := text.partition(support.NAMESPACE_START)[2].rpartition(support.NAMESPACE_END)[0])
    )
    # In an unnamed namespace, so that files from different versions of mpsgen link together.
    return (
        f"{kernel[:start]}{includes}\n"
        "// Support code that is the same in each generated file. The kernel follows it.\n"
        f"namespace phi {{\nnamespace {{\nnamespace mpsgen {{\n{pasted}"
        "}  // namespace mpsgen\n}  // namespace\n}  // namespace phi\n\n"
        f"{kernel[end:]}"
    )


def _include_lines(texts: list[str]) -> str:
    """In Paddle's order: Apple's headers, C's, the standard ones, and then Paddle's own."""
    lines = {line for text in texts for line in text.splitlines(keepends=True)}
    groups: dict[tuple[bool, bool, bool], str] = {}
    for line in sorted(lines):
        if line.startswith(("#include ", "#import ")) and not support.INCLUDE.match(line):
            kind = ('"' in line, ".h" not in line, line.startswith("#include"))
            groups[kind] = groups.get(kind, "") + line
    return "\n".join(groups[kind] for kind in sorted(groups))
