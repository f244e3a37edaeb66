"""Break the emitted source in many ways, and see that `verify` notices.

A mutant that survives is run beside the original on fresh inputs. It is equivalent if no result
moves by more than a rounding; otherwise `verify` has missed it, and this exits with status 1.

A mutant of a header needs a build of its own, so those take longest. To run a part:

    python benchmarks/mutation.py formulas          # or headers
    python benchmarks/mutation.py shader reduce/    # those whose line has all these words
    python benchmarks/mutation.py --list            # check that each applies, and run none
"""

from __future__ import annotations

import argparse
import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import mutants
import numpy as np
from mpsgen import paths
from mpsgen.arrays import Array, cast, each_array, is_float, is_subnormal
from mpsgen.build.compiler import CompileError
from mpsgen.build.sources import build_entries, build_files
from mpsgen.cli.op_lists import read_op_list
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.metal_sources import embedded_headers
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.formula.primitive import Rejected
from mpsgen.lowerings import LOWERINGS, Lowering
from mpsgen.runtime.entry_calls import call_forward
from mpsgen.runtime.library import Library
from mpsgen.verify.attributes import other_values
from mpsgen.verify.case import Case, Values
from mpsgen.verify.pointwise.cases import Cases
from mpsgen.verify.pointwise.checker import PointwiseChecker
from mpsgen.verify.pointwise.judge import ulp_error
from mpsgen.verify.samples import Sampler
from mpsgen.verify.session import Request, verify
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.expected import Expectations
from mpsgen.verify.tensor.runner import TensorRunner
from mutants import Mutant

FRESH_INPUTS = 2**20
FRESH_SEED = 2026
# Two formulas that are each within 4 ULP of the truth may be this far apart at their joint.
ROUNDING_ULP = 4
# These may give right values by luck, so they count as caught only if the emulator names them.
_FLAGS = {mutants.ALIAS: "over one range of memory", mutants.FREED: "was freed before"}


def write_mutated(folder: Path, batch: Sequence[Mutant]) -> None:
    shutil.copytree(paths.PADDLE_PATCH / paths.KERNEL_FOLDER, folder, dirs_exist_ok=True)
    for name, text in kernel_files(load(None, [m.op for m in batch]), batch[0].lowering).items():
        (folder / name).write_text(text)
    for mutant in batch:
        path = folder / mutant.file
        path.write_text(mutant.applied_to(path.read_text()))
    for header, text in embedded_headers(folder / "mpsgen").items():
        header.write_text(text)


def outcomes(batch: Sequence[Mutant]) -> Iterator[tuple[Mutant, str]]:
    """The mutants of a batch are in different ops, so each has its own row."""
    entries = load(None, [mutant.op for mutant in batch])
    lowering = batch[0].lowering
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_mutated(folder, batch)
        dtypes = () if batch[0] in mutants.PLUMBING else ("float32",)
        try:
            report = verify(entries, Request(lowering=lowering, kernels=folder, dtypes=dtypes))
        except CompileError as error:
            # That says nothing of `verify`, so it fails the run, but does not end it.
            print(error, file=sys.stderr)
            yield from ((mutant, "UNBUILT") for mutant in batch)
            return
        failed = {each.op: each.failures[0].message for each in report.results if each.failures}
        for mutant in batch:
            if mutant.op in failed and _FLAGS.get(mutant.kind, "") in failed[mutant.op]:
                yield mutant, "caught"
            else:
                is_same = mutant not in mutants.PLUMBING and is_equivalent(mutant, folder)
                yield mutant, "equivalent" if is_same else "MISSED"


def is_equivalent(mutant: Mutant, folder: Path) -> bool:
    [entry] = entries = load(None, [mutant.op])
    texts = {each.file_name: (folder / each.file_name).read_text() for each in entry.kernels}
    libraries = [
        Library(build_entries(entries, mutant.lowering)),
        Library(build_files(texts, folder)),
    ]
    compare = elementwise_moves if entry.forward.is_elementwise else tensor_moves
    largest = [moved.max(initial=0) for moved in compare(entry, libraries, mutant.lowering)]
    return bool(largest) and all(each <= ROUNDING_ULP for each in largest)


def distance(original: Array, mutated: Array) -> Array:
    """In ULP. Integers and truths that differ are infinitely far apart."""
    if not is_float(original):
        return np.where(original == mutated, 0, np.inf)
    return ulp_error(mutated, cast(original, "float64"), 0.0, 0.0)


def elementwise_moves(
    entry: Entry, libraries: Sequence[Library], lowering: Lowering
) -> Iterator[Array]:
    checker = PointwiseChecker(entry, libraries[0], lowering)
    cases = Cases(entry, "float32")
    cases.sampler = Sampler("float32", FRESH_SEED)
    varied = entry.op.attrs
    for change in [{}, *({attr.name: value} for attr in varied for value in other_values(attr))]:
        attrs = entry.op.defaults | change
        case = Case("", "float32", cases.values(attrs, FRESH_INPUTS), attrs)
        inputs = case.arrays
        # As in `verify`, attributes that Paddle's own function refuses are left out.
        if change and checker.paddle_refuses(case):
            continue
        original, mutated = (
            call_forward(each, entry, "float32", inputs, attrs) for each in libraries
        )
        yield distance(original, mutated)[~np.any([is_subnormal(array) for array in inputs], 0)]


def tensor_moves(entry: Entry, libraries: Sequence[Library], lowering: Lowering) -> Iterator[Array]:
    """For each option, the fresh inputs are shared out among all kinds of values."""
    runners = [TensorRunner(entry, library, lowering) for library in libraries]
    cases = TensorCases(entry, "float32")
    cases.seed = FRESH_SEED
    kinds = get_args(Values)
    # Rows are short, so that one huge or NaN element hides few others.
    rows = FRESH_INPUTS // len(kinds) // 4
    for choice in cases.space.each_option():
        for case in cases.drawn(choice, 2, lambda count: [rows, *[4] * count][:count], *kinds):
            try:
                expected = Expectations(entry, case).forward
            except Rejected:
                continue
            original, mutated = (runner.forward(case, expected).values() for runner in runners)
            yield from map(distance, each_array(*original), each_array(*mutated))


def batches() -> Iterator[list[Mutant]]:
    for lowering in LOWERINGS:
        entries = load(None, read_op_list(Path(__file__).parents[1] / "examples/first-ops.txt"))
        texts = kernel_files(entries, lowering)
        files = {entry.name: entry.forward.file_name for entry in entries}
        by_op = (mutants.of_formula(op, lowering, file, texts[file]) for op, file in files.items())
        yield from ([*filter(None, batch)] for batch in itertools.zip_longest(*by_op))
    yield from ([mutant] for mutant in mutants.PLUMBING)


def line_of(mutant: Mutant) -> str:
    group = "headers" if mutant in mutants.PLUMBING else "formulas"
    return f"{group}, {mutant.kind}, {mutant.op}: {mutant}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="keep the mutants whose line has all of them")
    parser.add_argument("--list", action="store_true", help="apply each mutant, and run none")
    options = parser.parse_args()
    chosen = [
        kept
        for batch in batches()
        if (kept := [m for m in batch if all(word in line_of(m) for word in options.words)])
    ]
    if not chosen:
        parser.error("no mutant has all of those words; --list alone shows every one")
    if options.list:
        list_mutants(chosen)
    else:
        run(chosen)


def list_mutants(chosen: Sequence[Sequence[Mutant]]) -> None:
    for batch in chosen:
        with tempfile.TemporaryDirectory() as name:
            write_mutated(Path(name), batch)
        print(*map(line_of, batch), sep="\n")
    print(f"{sum(map(len, chosen))} mutants apply")


def run(chosen: Sequence[Sequence[Mutant]]) -> None:
    counts: dict[tuple[str, str], Counter[str]] = {}
    done, count, start = 0, sum(map(len, chosen)), time.monotonic()
    for batch in chosen:
        for mutant, outcome in outcomes(batch):
            counts.setdefault((mutant.lowering, mutant.kind), Counter())[outcome] += 1
            done += 1
            progress = f"[{done}/{count}, {time.monotonic() - start:.0f} s]"
            print(progress, f"{outcome}: {line_of(mutant)}", flush=True)
    for (lowering, kind), counter in sorted(counts.items()):
        print(f"{lowering:7} {kind:20} {dict(counter)}")
    total = sum(counts.values(), Counter())
    print(f"{total.total()} mutants, on the emulator: {dict(total)}")
    sys.exit(bool(total["MISSED"] or total["UNBUILT"]))


if __name__ == "__main__":
    main()
