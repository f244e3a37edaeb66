"""Files or folders of YAML to `Op` records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from mpsgen import paths
from mpsgen.catalogue import keys, reader
from mpsgen.catalogue.entry import build_op
from mpsgen.catalogue.fields import Fields
from mpsgen.catalogue.records import Op
from mpsgen.catalogue.source import Items, Pairs, Piece, Text
from mpsgen.errors import MpsgenError, Problem, quoted

MAX_PROBLEMS = 500
BUILT_IN = "built-in"
# One catalogue or several, as a user names them.
Defs = str | PathLike[str] | Sequence[str | PathLike[str]] | None
Names = dict[tuple[str, str], Text]


def catalogue_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Hidden files are editors' and archivers' leftovers.
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in (".yaml", ".yml") and not file.name.startswith(".")
    )
    if not files:
        raise MpsgenError(
            f"{path} holds no .yaml or .yml file\n  help: give --defs a catalogue, or its folder"
        )
    return files


def catalogue_paths(defs: Defs) -> list[Path]:
    """By default the built-in catalogue, which may also be named among others."""
    given = [defs] if isinstance(defs, str | PathLike) else list(defs or ())
    found = (paths.CATALOGUE if str(each) in ("", BUILT_IN) else Path(each) for each in given)
    return list({path.resolve(): path for path in found}.values()) or [paths.CATALOGUE]


@dataclass
class Reading:
    """The entries that could be read, and every mistake."""

    ops: list[Op] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # By op, those of the mistakes that lie in its entry.
    problems_of: dict[str, list[Problem]] = field(default_factory=dict)


def read_ops(defs: Defs) -> Reading:
    reading = Reading()
    problems = reading.problems
    # Where each name of an op or a kernel first stands: in the built-in catalogue, and in others.
    built_in: Names = {}
    own: Names = {}
    catalogues = catalogue_paths(defs)
    ours = next((each for each in catalogues if each.resolve() == paths.CATALOGUE.resolve()), None)
    for catalogue in catalogues:
        first_seen = built_in if catalogue == ours else own
        documents = (d for file in catalogue_files(catalogue) for d in reader.read(file, problems))
        for entry in (each for document in documents for each in _entries(document, problems)):
            known = len(problems)
            if known > MAX_PROBLEMS:
                return reading
            _check_unique(entry, first_seen, problems)
            if op := _read_entry(entry, problems):
                reading.ops.append(replace(op, catalogue=catalogue))
            if isinstance(name := Fields(entry).get("op"), Text):
                reading.problems_of.setdefault(name.value, []).extend(problems[known:])
    # A user's entry wins, so that a new built-in op breaks no catalogue.
    reading.ops = [op for op in reading.ops if op.catalogue != ours or not _is_among(op, own)]
    return reading


def _is_among(op: Op, names: Names) -> bool:
    return ("op", op.name) in names or ("kernel", op.kernel) in names


def _entries(document: Piece, problems: list[Problem]) -> list[Piece]:
    if isinstance(document, Items) and document.items:
        return document.items
    message = "a catalogue is a list of one or more entries"
    problems.append(document.problem(message, "start each entry with '- op: NAME'"))
    return []


def _check_unique(entry: Piece, seen: Names, problems: list[Problem]) -> None:
    for key in ("op", "kernel"):
        if not isinstance(name := Fields(entry).get(key), Text):
            continue
        if first := seen.get((key, name.value)):
            remedy = f"rename or remove one; the first is at {first.location}"
            problems.append(name.problem(f"duplicate {key} {quoted(name.value)}", remedy))
            return
        seen[key, name.value] = name


def _read_entry(entry: Piece, problems: list[Problem]) -> Op | None:
    """Keep the valid keys of a faulty entry, so that its formula is checked too."""
    before = len(problems)
    keys.ENTRY.check(entry, "the entry", problems)
    if not isinstance(entry, Pairs):
        return None
    if len(problems) == before:
        return build_op(entry, problems)
    valid = {key: pair for key, pair in entry.pairs.items() if _is_valid(key, pair[1])}
    lost = entry.pairs.keys() - valid.keys()
    lost_attrs = any(key.startswith("att") or key in ("dtypes", "outputs") for key in lost)
    if lost_attrs or not {"op", "inputs", "formula"} <= valid.keys():
        return None
    # Mistakes across keys are not reported, since the dropped keys may cause them.
    return build_op(Pairs(entry.file, entry.line, entry.column, valid), [])


def _is_valid(key: str, value: Piece) -> bool:
    if key not in keys.ENTRY.keys:
        return False
    found: list[Problem] = []
    keys.ENTRY.keys[key].shape.check(value, key, found)
    return not found
