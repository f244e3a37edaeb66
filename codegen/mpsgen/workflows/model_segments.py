"""`show --model`: the segments of an exported model, and the launches in each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mpsgen.catalogue.loader import Defs
from mpsgen.errors import count, printable
from mpsgen.runtime.activation import prepare
from mpsgen.runtime.programs.log import Segment, logging_segments
from mpsgen.workflows.exported_model import ExportedModel


def describe_segments(
    folder: Path, shapes: Sequence[tuple[int, ...]], defs: Defs, lowering: str
) -> Iterator[str]:
    """Segments depend on the inputs' shapes and on the branches taken, so the model is run."""
    model = ExportedModel(folder, shapes)
    active = prepare(None, defs, lowering, capture=True)
    with active:
        run = model.function()
        calls, waits, launches = sum(active.calls.values()), active.waits, active.launches
        with logging_segments(active.library) as segments:
            run(*model.inputs)
    listed = " ".join(str(list(shape)) for shape in model.shapes)
    yield f"{printable(folder.resolve().name)} at {listed}, on {active.place}"
    for number, segment in enumerate(segments, 1):
        yield ""
        yield from _segment_lines(number, segment)
    totals = (
        count(sum(active.calls.values()) - calls, "kernel call"),
        _launches(active.launches - launches),
        count(active.waits - waits, "wait"),
    )
    yield ""
    yield ", ".join(totals)


def _launches(number: int) -> str:
    return f"{number} launch" if number == 1 else f"{number} launches"


def _segment_lines(number: int, segment: Segment) -> Iterator[str]:
    size = f"{segment.temporary_bytes / 1000:,.0f} kB of temporaries"
    yield f"segment {number}, until {segment.reason}: {_launches(len(segment.launches))}, {size}"
    for kernels, times in Counter(map(tuple, segment.launches)).most_common():
        yield f"{times:6}  {' + '.join(kernels)}"
