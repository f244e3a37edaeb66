"""Short kernel files: few lines, no support code, and every check of `verify`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from mpsgen.build.sources import build_files
from mpsgen.emit import formatter
from mpsgen.emit.banner import is_short
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.entries.narrowing import Narrowing
from mpsgen.runtime.direct import KernelDeclined, Unallocated
from mpsgen.runtime.library import Library
from support import fused
from test_standalone import CPPLINT_FILTER

FLOATS = ("--dtype", "float32", "--dtype", "float16", "--dtype", "bfloat16")


def short_files(ops, defs=None):
    entries = Narrowing(("float32",), no_grad=True).applied_to(load(defs, ops), are_named=True)
    return kernel_files(entries, "graph", standalone=True)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(build_files(short_files(["fmax", "elu"]), tmp_path_factory.mktemp("short")))


def fmax(library, x, y):
    out = Unallocated("float32", np.broadcast_shapes(x.shape, y.shape))
    return library.call("fmax", "float32", [x, y], [], [out])[0]


def test_the_first_28_are_short_and_pass_paddles_hooks(root, tmp_path):
    files = sorted((root / "examples/pull-request").rglob("*.mm"))
    lines = {path.name: len(path.read_text().splitlines()) for path in files}
    assert len(lines) == 28 and sum(lines.values()) <= 8000 and lines["relu6_kernel.mm"] <= 250
    assert all(is_short(path.read_text()) for path in files)
    # cpplint cannot parse Objective-C's messages, so its rules on spaces and braces are left out.
    rules = f"{CPPLINT_FILTER},-whitespace/braces,-whitespace/forcolon,-build/include_order"
    for command in (
        (formatter.executable(), f"--style={formatter.STYLE}", "--dry-run", "--Werror"),
        (sys.executable, "-m", "cpplint", "--quiet", "--extensions=mm", f"--filter={rules}"),
    ):
        done = subprocess.run([*command, *files], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_16_bit_floats_work_in_the_same_form(cli, tmp_path):
    ops = ("softplus", "remainder", "softmax")
    cli("generate", *ops, "--standalone", "--no-grad", *FLOATS, "--out", "a")
    assert all(is_short(path.read_text()) for path in (tmp_path / "a").iterdir())
    assert "3 passed, 0 failed" in cli("verify", "--kernels", "a")


@pytest.mark.linux
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[shaped autorelease]", "shaped", "leaks"),
        ("shapes_seen.size() > 256", "true", "warm call"),
        ("if (!error.empty()) {", "if (false) {", "must raise"),
        ("{x.data(),", "{x.Holder()->ptr(),", "offset"),
    ],
)
def test_verify_sees_a_fault_in_a_short_file(cli, write, old, new, cause):
    text = short_files(["relu6"])["relu6_kernel.mm"]
    assert old in text
    write(text.replace(old, new), "a/relu6_kernel.mm")
    assert cause in cli("verify", "--kernels", "a", status=1)


def test_names_of_the_files_own_variables_are_free_for_an_entry(cli, write):
    more = "  attrs: {error: {type: float, default: 2}, rank: {type: bool, default: true}}\n"
    path = write(fused("error * shape if rank else inputs - shape", "shape, inputs", more))
    cli("generate", "--defs", path, "--standalone", "--no-grad", "--dtype", "float32", "--out", "a")
    assert is_short(short_files(["own"], path)["own_kernel.mm"])
    cli("verify", "--defs", path, "--kernels", "a")


@pytest.mark.parametrize("op", ["equal", "where", "sum", "layer_norm", "nextafter", "cast"])
def test_other_kernels_are_not_short(op):
    assert not any(map(is_short, short_files([op]).values()))


@pytest.mark.linux
def test_new_sizes_and_attributes_compile_nothing_and_the_cache_stays_small(library):
    def elu(size):
        x = -np.ones(size, "float32")
        library.call("elu", "float32", [x], [float(size)], [x])
        np.testing.assert_allclose(x, size * np.expm1(-1), rtol=1e-6)

    library.clear_caches()
    elu(2)
    with library.emulator.counting() as counts:
        for size in range(3, 200):
            elu(size)
    assert counts["graphs_compiled"] == counts["objects_alive"] == 0

    random, alive = np.random.default_rng(0), []
    for _ in range(1500):
        fmax(library, *(np.ones(random.choice([1, 2], 8), "float32") for _ in range(2)))
        alive.append(library.emulator.counts()["objects_alive"])
    assert max(alive[750:]) < 1.2 * max(alive[:750])


def test_what_mpsgraph_cannot_take_is_a_paddle_error(library):
    column = np.ones((2**15, 1), "float32")
    for x, y in ((column, column.T), (column[::2], column[::2])):
        with pytest.raises(KernelDeclined, match=r"contiguous tensors of fewer than 2\^30"):
            fmax(library, x, y)


def test_threads_share_a_kernel(library):
    def work(size):
        x = np.arange(size, dtype="float32")
        return np.array_equal(fmax(library, x[:, None], x), np.fmax(x[:, None], x))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(work, range(1, 300)))
