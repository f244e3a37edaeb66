"""What users made with mpsgen 0.1 still works: catalogues, kernel files and install records."""

import re
import tarfile
from pathlib import Path

import pytest
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.lowerings import LOWERINGS
from mpsgen.verify.session import Request, verify_together
from support import tree

RELEASE = Path(__file__).parent / "data/release-0.1"
KERNELS = "paddle/phi/kernels/mps"
# These differ from Paddle at some attributes and do not declare it, so `verify` must say so.
WRONG = {"leaky_relu", "mish", "logit", "softshrink"}
# These lack the CPU's floor, or have a gradient that is NaN where the CPU's is finite.
WRONG |= {"softmax", "log_softmax", "gelu"}


def test_the_catalogue_generates_and_verifies():
    """An entry whose kernels are today's, byte for byte, is verified with the whole catalogue."""
    defs = RELEASE / "catalogue"
    entries = load(defs)
    assert len(entries) == 99
    different = set()
    for lowering in LOWERINGS:
        then, now = kernel_files(entries, lowering), kernel_files(load(), lowering)
        different |= {name for name in then if then[name] != now[name]}
    changed = [
        entry
        for entry in entries
        if any(each.file_name in different for each in entry.kernels)
        or not entry.forward.is_elementwise
    ]
    requests = [Request(defs=defs, lowering=each, timeout=600) for each in LOWERINGS]
    for report in verify_together(changed, requests):
        assert {result.op for result in report.results if result.failures} == WRONG


@pytest.fixture
def installed(fork):
    """The stand-in checkout, as it was before and after the release installed into it."""
    before = tree(fork)
    with tarfile.open(RELEASE / "installed.tar.gz") as archive:
        archive.extractall(fork, filter="data")
    return before


def test_an_upgrade_leaves_the_older_kernels_working_and_can_be_undone(cli, fork, installed):
    older = {path: path.read_bytes() for path in (fork / KERNELS).glob("*_kernel.mm")}
    assert len(older) == 9
    assert f"replaced  {KERNELS}/mpsgen/runtime/call.h" in cli("install", fork, "sum")
    assert all(path.read_bytes() == data for path, data in older.items())
    for lowering, ops, with_axis in (
        ("graph", ["floor_divide", "elu"], "softmax"),
        ("shader", ["fmax"], "log_softmax"),
    ):
        defs = RELEASE / "catalogue"
        options = ("--defs", defs, "--kernels", fork / KERNELS, "--lowering", lowering)
        assert f"{len(ops)} passed" in cli("verify", *ops, *options)
        # The older softmax lacks the CPU's floor. It is right on every case before that shows.
        output = cli("verify", with_axis, *options, "--dtype", "float32", status=1)
        [case] = re.findall(r"(?m)^\w+ \(float32, case '([a-z ]+) \d+'\)", output)
        assert case == "not finite"
    cli("install", fork, "--undo")
    assert tree(fork) == installed


def test_the_releases_install_can_be_undone(cli, fork, installed):
    cli("install", fork, "--undo")
    assert tree(fork) == installed
