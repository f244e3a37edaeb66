from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import click

from mpsgen import files
from mpsgen.cli import options
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError, printable
from mpsgen.tables import table

# By op, what ran it, and measure.
Flat = dict[tuple[str, str, str], float]


@click.command(short_help="Measure both lowerings.")
@options.ops
@options.defs
@options.json_file
@click.option(
    "--elements",
    type=click.IntRange(2, 2**30),
    help="The large size.  [default: 2^24; 2^16 on the emulator]",
)
@click.option(
    "--compare",
    nargs=2,
    type=options.FILE,
    metavar="OLD NEW",
    help="Compare two saved runs; run nothing.",
)
def bench(
    ops: tuple[str, ...],
    defs: tuple[Path, ...],
    json_file: Path | None,
    elements: int | None,
    compare: tuple[Path, Path] | None,
) -> None:
    """Measure both lowerings: latency at one element, and GB/s at a large size.

    Beside them stand a plain copy, Paddle's CPU kernel and, where installed, MLX and PyTorch.
    The emulator has no GPU to time, so there it counts the work of one warm call.
    """
    if compare:
        options.echo(_comparison(*compare, ops))
        return
    from mpsgen.build import toolchain

    toolchain.require_packages()
    from mpsgen.tools.bench import Bench

    runs = Bench(load(defs, ops), elements or (2**24 if toolchain.is_mac() else 2**16))
    figures = runs.counts() if runs.library.emulator else runs.timings()
    measures = list(next(iter(figures.values()))["graph"])
    rows = [
        (op, runner, *(f"{values[name]:g}" if name in values else "-" for name in measures))
        for op, runners in figures.items()
        for runner, values in runners.items()
    ]
    place = runs.library.description
    options.echo(
        [
            *table([("op", "run by", *measures), *rows]),
            "",
            f"ran on: {place}; {runs.elements:,} elements",
        ]
    )
    if json_file:
        document = {"format": 1, "ran_on": place, "elements": runs.elements, "figures": figures}
        files.write_text(json_file, json.dumps(document, indent=2) + "\n")


def _read(path: Path) -> tuple[str, Flat]:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != 1:
            raise ValueError
        return f"{document['ran_on']}; {document['elements']:,} elements", {
            (op, runner, measure): float(value)
            for op, runners in document["figures"].items()
            for runner, values in runners.items()
            for measure, value in values.items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise MpsgenError(
            f"{path} is not a run that this version of 'mpsgen bench' saved\n"
            "  help: save one with 'mpsgen bench --json FILE'"
        ) from error


def _comparison(old_file: Path, new_file: Path, ops: tuple[str, ...]) -> Iterator[str]:
    (old_place, old), (new_place, new) = _read(old_file), _read(new_file)
    shared = [key for key in old if key in new and (not ops or key[0] in ops)]
    if not shared:
        raise MpsgenError(
            "the two runs have no figure in common\n"
            "  help: compare runs of the same ops, in the same kind of place"
        )
    rows = [
        (
            *map(printable, key),
            f"{old[key]:g}",
            f"{new[key]:g}",
            f"{new[key] / old[key]:.2f}" if old[key] else "-",
        )
        for key in shared
    ]
    yield from table([("op", "run by", "measure", "old", "new", "new/old"), *rows])
    yield from ("", f"old: {printable(old_place)}", f"new: {printable(new_place)}")
