"""The test that `install` puts into Paddle, run through the bridge."""

import re

import pytest
import yaml
from mpsgen.emit.paddle_test import paddle_test_file
from mpsgen.entries.compile import load
from mpsgen.entries.narrowing import Narrowing
from support import ELU

FILE = "paddle_patch/test/test_mps_math_activation_kernels.py"
EXAMPLE = "examples/pull-request/test/test_mps_generated_kernels.py"
OPS = [entry for entry in load() if entry.op.api and entry.op.inputs]
ON_THE_BRIDGE = """
import runpy, sys
import mpsgen, paddle
file, toy, defs, absent, *tests = sys.argv[1:]
sys.path.insert(0, toy)
from toy_mps import pose

active = mpsgen.activate(defs=defs or None)
pose(active)
keys = {
    kernel.name: [f"(MPS, Undefined(AnyLayout), {dtype})" for dtype in kernel.dtypes]
    for entry in mpsgen.entries.compile.load(defs or None)
    for kernel in entry.kernels
    if kernel.name != absent
}
paddle.base.core._get_registered_phi_kernels = lambda kind: keys
sys.argv[1:] = [f"TestGeneratedKernels.test_{name}" for name in tests]
try:
    runpy.run_path(file, run_name="__main__")
finally:
    print(*(name for name in keys if active.library.calls(name)))
"""
ON_THE_EXAMPLES_KERNELS = """
import runpy, sys
from pathlib import Path
from mpsgen.build.sources import build_files
from mpsgen.entries.compile import load
from mpsgen.entries.narrowing import Narrowing
from mpsgen.runtime.activation import Activation
import paddle
file, folder, toy = map(Path, sys.argv[1:])
sys.path.insert(0, str(toy))
from toy_mps import pose

texts = {path.name: path.read_text() for path in sorted(folder.glob("*.mm"))}
names = [name.removesuffix("_kernel.mm") for name in texts]
entries = Narrowing(("float32",), no_grad=True).applied_to(load(None, names), are_named=True)
active = Activation(entries, build_files(texts, folder))
pose(active)
keys = dict.fromkeys(names, ["(MPS, Undefined(AnyLayout), float32)"])
paddle.base.core._get_registered_phi_kernels = lambda kind: keys
del sys.argv[1:]
try:
    runpy.run_path(str(file), run_name="__main__")
finally:
    print(sum(bool(active.library.calls(name)) for name in names))
"""


@pytest.fixture
def run(process, root):
    def run_file(*tests, file=root / FILE, defs="", absent="", status=0):
        toy = root / "tests/toy_fork/python"
        return process("-Bc", ON_THE_BRIDGE, file, toy, defs, absent, *tests, status=status)

    return run_file


def test_it_needs_only_paddle_and_numpy_and_skips_without_a_device(process, root):
    imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", (root / FILE).read_text()))
    assert imported == {"functools", "itertools", "unittest", "math", "typing", "numpy", "paddle"}
    assert f"OK (skipped={len(OPS)})" in process(root / FILE).stderr


def test_it_passes_on_the_generated_kernels(run):
    done = run()
    assert f"Ran {len(OPS)} tests" in done.stderr and done.stderr.endswith("OK\n")
    assert set(done.stdout.split()) >= {kernel.name for entry in OPS for kernel in entry.kernels}


def test_the_examples_test_passes_on_the_examples_kernels(process, root):
    kernels = root / "examples/pull-request/paddle/phi/kernels/mps"
    toy = root / "tests/toy_fork/python"
    done = process("-Bc", ON_THE_EXAMPLES_KERNELS, root / EXAMPLE, kernels, toy)
    assert "Ran 28 tests" in done.stderr and done.stderr.endswith("OK\n")
    assert done.stdout.split() == ["28"]


def test_it_fails_on_a_wrong_kernel_and_on_a_fallback(run, write):
    defs = write(ELU.replace("alpha * expm1(x)", "alpha * x") + "  grad: {takes: [x, out]}\n")
    assert "Not equal to tolerance" in run("elu", defs=defs, status=1).stderr
    failed = run("elu", defs=defs, absent="elu_grad", status=1)
    assert "elu_grad would fall back to the CPU" in failed.stderr


# By op: a formula that is right at ordinary values and default attributes, and the check that
# must find its fault.
SUBTLE_FAULTS = {
    "elu": ("where(x > 0, x, expm1(x))", "check_sweep"),
    "hard_shrink": ("where(abs(x) <= threshold, 0, x)", "check_sweep"),
    "fmax": ("maximum(x, y)", "check_special"),
    "softsign": ("x / (1 + abs(x))", "check_special"),
    "log_softmax": ("x - log(reduce_sum(exp(x), -1))", "check_axes"),
}


def test_it_finds_faults_in_attributes_kinks_special_values_and_axes(run, root, write):
    catalogue = [
        entry
        for file in (root / "op_defs").glob("*.yaml")
        for entry in yaml.safe_load(file.read_text())
        if entry["op"] in SUBTLE_FAULTS
    ]
    for entry in catalogue:
        entry |= {"formula": SUBTLE_FAULTS[entry["op"]][0], "dtypes": ["float32"]}
        entry.pop("grad"), entry.pop("differs", None)
    example = root / EXAMPLE
    defs = write(yaml.safe_dump(catalogue))
    failures = run(*SUBTLE_FAULTS, file=example, defs=defs, status=1).stderr.split("FAIL: test_")
    found = {text.split()[0]: re.search(r"in (check_\w+)", text)[1] for text in failures[1:]}
    assert found == {op: check for op, (_, check) in SUBTLE_FAULTS.items()}


def test_it_passes_where_a_16_bit_dtype_comes_first(run, write):
    halves = load(None, ["expm1", "remainder", "log_softmax"])
    entries = [
        *Narrowing(("float16",)).applied_to(halves, are_named=True),
        *Narrowing(("bfloat16",)).applied_to(load(None, ["elu", "atan2"]), are_named=True),
    ]
    assert "Ran 5 tests" in run(file=write(paddle_test_file(entries), "test_16_bit.py")).stderr
