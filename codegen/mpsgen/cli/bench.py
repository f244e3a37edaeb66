from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path

import click

import mpsgen
from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError, printable
from mpsgen.lowerings import LOWERINGS
from mpsgen.tables import table

# By op, what ran it, and measure.
Flat = dict[tuple[str, str, str], float]
_Figures = dict[str, dict[str, dict[str, float]]]
# With where they ran, and on how many elements.
_Measured = tuple[_Figures, str, int]


@click.command(short_help="Measure both lowerings, on ops or on a model.")
@options.ops
@options.defs
@options.json_file
@click.option(
    "--elements",
    type=click.IntRange(2, 2**30),
    help="The large size.  [default: 2^24; 2^16 on the emulator]",
)
@options.model("Measure an exported model: on the CPU, op by op, and as a whole program.")
@options.shapes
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
    model: Path | None,
    shapes: list[tuple[int, ...]],
    compare: tuple[Path, Path] | None,
) -> None:
    """Measure both lowerings: latency at one element, and GB/s at a large size.

    Beside them stand a plain copy, Paddle's CPU kernel and, where installed, MLX and PyTorch.
    The emulator has no GPU to time, so there it counts the work of one warm call.
    """
    if compare:
        options.echo(_comparison(*compare, ops))
        return
    if (shapes and not model) or (model and (ops or elements)):
        raise click.UsageError("--shape goes only with --model, and --model takes no op or size")
    from mpsgen.build import toolchain

    reports = ReportFiles([json_file], defs, [model])
    toolchain.require_packages()
    figures, place, size = (
        _measure_model(model, shapes, defs) if model else _measure_ops(ops, defs, elements)
    )
    options.echo([*table(_model_rows(figures) if model else _op_rows(figures)), ""])
    click.echo(f"ran on: {place}; {size:,} elements")
    if json_file:
        document = {"format": 1, "ran_on": place, "elements": size, "figures": figures}
        reports.write({json_file: json.dumps(document, indent=2) + "\n"})


def _measure_ops(ops: tuple[str, ...], defs: tuple[Path, ...], elements: int | None) -> _Measured:
    from mpsgen.build import toolchain
    from mpsgen.workflows.bench import Bench

    runs = Bench(load(defs, ops), elements or (2**24 if toolchain.is_mac() else 2**16))
    figures = runs.counts() if runs.library.emulator else runs.timings()
    return figures, runs.library.description, runs.elements


def _measure_model(
    folder: Path, shapes: list[tuple[int, ...]], defs: tuple[Path, ...]
) -> _Measured:
    from mpsgen.build import toolchain
    from mpsgen.workflows.exported_model import ExportedModel
    from mpsgen.workflows.model_bench import ModelBench

    model, times = ExportedModel(folder, shapes), toolchain.is_mac()
    runs = ModelBench(model)
    figures = runs.cpu_times() if times else {}
    for lowering in LOWERINGS:
        for way, capture in (("op by op", False), ("captured", True)):
            activation = mpsgen.activate(defs=defs, lowering=lowering, capture=capture)
            figures[f"{lowering}, {way}"] = runs.figures(activation, times=times)
    name = f"{folder.resolve().name} {' '.join(str(list(shape)) for shape in model.shapes)}"
    return {name: figures}, activation.place, sum(map(math.prod, model.shapes))


def _shown(values: dict[str, float], measure: str) -> str:
    return f"{values[measure]:.10g}" if measure in values else "-"


def _op_rows(figures: _Figures) -> list[tuple[str, ...]]:
    measures = list(next(iter(figures.values()))["graph"])
    return [("op", "run by", *measures)] + [
        (op, runner, *(_shown(values, name) for name in measures))
        for op, runners in figures.items()
        for runner, values in runners.items()
    ]


def _model_rows(figures: _Figures) -> list[tuple[str, ...]]:
    [(name, runners)] = figures.items()
    measures = dict.fromkeys(measure for values in runners.values() for measure in values)
    return [(printable(name), *runners)] + [
        (measure, *(_shown(values, measure) for values in runners.values())) for measure in measures
    ]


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
