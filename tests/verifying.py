"""What the tests of `verify` share: entries that are wrong on purpose, and checking them."""

from mpsgen import paths
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.runtime.library import Library
from mpsgen.verify.report import text
from mpsgen.verify.worker import checker_for


def changed(op, *replacements, more=""):
    """A built-in entry, changed. Its file's earlier entries stay, for their YAML anchors."""
    path = paths.CATALOGUE / load(None, [op])[0].op.sources["op"].location.file
    before, start, rest = path.read_text().partition(f"- op: {op}\n")
    own = rest.partition("\n- op: ")[0]
    for old, new in replacements:
        assert old in own
        own = own.replace(old, new, 1)
    return before + start + more + own


def region(key, where):
    return f"  {key}: [{{where: '{where}', reason: A test.}}]\n"


def checker(defs, op, lowering="graph"):
    """It runs in this process, and so sees what a test has patched."""
    entries = load(defs, [op])
    return checker_for(entries[0], Library(build_entries(entries, lowering)), lowering)


def failures(defs, op, case="", dtypes=("float32",), lowering="graph"):
    return checker(defs, op, lowering).check(dtypes, case).failures


def printed(failures):
    return "\n".join(line for failure in failures for line in text.failure_lines(failure))
