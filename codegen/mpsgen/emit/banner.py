"""What a generated kernel file declares about itself in its opening comment."""

from __future__ import annotations

from mpsgen.lowerings import LOWERINGS, Lowering

# The opening comment lies within this many characters.
_HEAD = 2000


def form_line(lowering: Lowering, *, is_short: bool) -> str:
    return f"// Lowering: {lowering}, in short form" if is_short else f"// Lowering: {lowering}"


def is_short(text: str) -> bool:
    """Whether the file has no support code, included or pasted. See emit/short.py."""
    return form_line("graph", is_short=True) in text[:_HEAD].splitlines()


def lowering_of(text: str) -> Lowering | None:
    """None for a file that does not say: a hand-written one, or one from an earlier release."""
    head = text[:_HEAD].splitlines()
    for lowering in LOWERINGS:
        if any(line.startswith(form_line(lowering, is_short=False)) for line in head):
            return lowering
    return None
