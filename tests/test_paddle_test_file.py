"""The test that `install` puts into Paddle, run through the bridge."""

import re

import pytest
from mpsgen.entries.compile import load
from support import ELU

FILE = "paddle_patch/test/test_mps_math_activation_kernels.py"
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


@pytest.fixture
def run(process, root):
    def run_file(*tests, defs="", absent="", status=0):
        toy = root / "tests/toy_fork/python"
        return process("-Bc", ON_THE_BRIDGE, root / FILE, toy, defs, absent, *tests, status=status)

    return run_file


def test_it_needs_only_paddle_and_numpy_and_skips_without_a_device(process, root):
    imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", (root / FILE).read_text()))
    assert imported == {"functools", "unittest", "math", "typing", "numpy", "paddle"}
    assert f"OK (skipped={len(OPS)})" in process(root / FILE).stderr


def test_it_passes_on_the_generated_kernels(run):
    done = run()
    assert f"Ran {len(OPS)} tests" in done.stderr and done.stderr.endswith("OK\n")
    assert set(done.stdout.split()) >= {kernel.name for entry in OPS for kernel in entry.kernels}


def test_it_fails_on_a_wrong_kernel_and_on_a_fallback(run, write):
    defs = write(ELU.replace("alpha * expm1(x)", "alpha * x") + "  grad: {takes: [x, out]}\n")
    assert "Not equal to tolerance" in run("elu", defs=defs, status=1).stderr
    failed = run("elu", defs=defs, absent="elu_grad", status=1)
    assert "elu_grad would fall back to the CPU" in failed.stderr
