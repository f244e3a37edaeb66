"""The steps for a Mac, run with real CMake and make on tests/toy_fork."""

import json
import re
import shlex
import subprocess
import sys
import sysconfig

import pytest
from mpsgen.build import cache, compiler, toolchain
from mpsgen.entries.compile import load
from mpsgen.fork import gradient_sum, machine
from support import KERNELS, TEST, unchanged

pytestmark = pytest.mark.linux


@pytest.fixture
def flags(monkeypatch, write):
    """What the toy project needs in place of Xcode and of the rest of Paddle."""
    monkeypatch.setattr(machine, "check_machine", lambda: "")
    paddle, tools = toolchain.paddle_folder(), toolchain.find(cache.folder())
    built = compiler.build({})
    compiling = ["-std=c++17", "-w", *tools.compile_flags, "-isystem", str(paddle / "include")]
    linking = [f"-L{paddle / 'libs'}", f"-rpath={paddle / 'libs'}", "-lphi_core", "-lcommon"]
    linking += [str(built.emulator), *(f for f in tools.link_flags if not f.startswith("-Wl,"))]
    return [
        f"-DCMAKE_CXX_COMPILER={tools.compiler}",
        f"-DCOMPILE_FLAGS_FILE={write(shlex.join(compiling), 'compile.txt')}",
        f"-DLINK_FLAGS_FILE={write(shlex.join(linking), 'link.txt')}",
    ]


def test_the_scan_declares_every_generated_kernel(root, tmp_path):
    files = ";".join(map(str, (root / "generated").glob("*.mm")))
    script = root / "tests/toy_fork/cmake/declare.cmake"
    command = ["cmake", f"-DKERNELS={files}", "-DDECLARATIONS=found.cc", "-P", script]
    subprocess.run(command, cwd=tmp_path, check=True)
    found = re.findall(r"DECLARE\((\w+), MPS, ALL_LAYOUT\);", (tmp_path / "found.cc").read_text())
    assert sorted(found) == sorted(kernel.name for entry in load() for kernel in entry.kernels)


def test_a_failed_build_is_quoted_then_resumed_then_verified(cli, fork, flags, tmp_path):
    # The op must decline no call: the fork would raise there, but its mock runs the CPU.
    # Here the threshold is a double, and a kernel that took the wheel's float would not compile.
    for name in ("activation_kernel.h", "activation_grad_kernel.h"):
        header = (toolchain.paddle_folder() / "include/paddle/phi/kernels" / name).read_text()
        (fork / "paddle/phi/kernels" / name).write_text(
            re.sub("float (attr|threshold),", r"double \1,", header)
        )
    command = ["build-and-verify", fork, "mish", "-j", 2, *flags]
    broken = fork / KERNELS / "abs_kernel.mm"
    broken.write_text("int first = undeclared;\n" + "\n" * 9 + "int second = also_undeclared;\n")
    output = cli(*command, status=1)
    assert re.search(r"building failed:\n.*abs_kernel.mm:1:13: error: .* 'undeclared'", output)
    log = (fork / "build/mpsgen.log").read_text()
    version = "{}.{}".format(*sys.version_info)
    assert f"$ cmake .. -DPY_VERSION={version} -DWITH_GPU=OFF -DWITH_MPS=ON" in log
    assert "widened   mish_grad: threshold from float to double" in output
    settings = (fork / "build/CMakeCache.txt").read_text()
    assert f"PYTHON_INCLUDE_DIR:PATH={sysconfig.get_path('include')}\n" in settings
    assert f"PYTHON_LIBRARY:FILEPATH={machine.python_library()}\n" in settings
    assert f"-DPYTHON_EXECUTABLE={fork}/build/mpsgen-venv/bin/python" in log
    assert "$ make -j2" in log and "also_undeclared" in log
    made = {path: path.stat().st_mtime_ns for path in fork.glob("build/**/mish*.o")}
    assert made

    broken.unlink()
    output = cli(*command, "--json", "run.json", "--report", "run.html")
    assert "ran on: fork (the mps device" in output
    assert "a tensor that is used twice: works" in output
    assert made == {path: path.stat().st_mtime_ns for path in made}
    [result] = json.loads((tmp_path / "run.json").read_text())["ops"]
    assert (result["op"], result["status"]) == ("mish", "pass") and result["cases"] > 40
    assert "<svg" in (tmp_path / "run.html").read_text()

    python = fork / "build/mpsgen-venv/bin/python"
    done = subprocess.run([python, fork / TEST], capture_output=True, text=True)
    assert "Ran 1 test" in done.stderr and done.stderr.endswith("OK\n")
    assert "would use the CPU" in cli("verify", "celu", "--fork-python", python, status=1)
    kernel = fork / KERNELS / "mish_kernel.mm"
    kernel.write_text(kernel.read_text().replace("exponentWithTensor", "sinWithTensor"))
    assert "0 passed, 1 failed" in cli("verify", "mish", "--fork-python", python, status=1)


def test_a_failed_configuration_is_quoted(cli, fork, flags):
    output = cli("build-and-verify", fork, "elu", *flags, "-D", "WITH_GPU=ON", status=1)
    assert re.search(r"configuring failed:\n +CMake Error.*\n +needs WITH_MPS=ON", output)


def test_off_a_mac_it_stops_at_once_but_prints_its_steps(cli, fork):
    with unchanged(fork):
        assert "'mpsgen verify' tests the same files" in cli("build-and-verify", fork, status=2)
        output = cli("build-and-verify", fork, "--dry-run", "--lowering", "shader", "-DWITH_ARM=ON")
        assert "-DWITH_MPS=ON -DWITH_ARM=ON" in output and f"in '{fork}/build': make -j" in output
        assert output.count("--lowering shader") == 2


def test_a_python_without_a_library_stops_it_before_any_change(cli, fork, monkeypatch):
    monkeypatch.setattr(machine, "check_machine", lambda: "")
    monkeypatch.setattr(machine, "python_library", lambda: None)
    with unchanged(fork):
        assert "pass -D PYTHON_LIBRARY=PATH" in cli("build-and-verify", fork, "elu", status=2)


def test_the_users_python_path_replaces_ours(cli, fork):
    output = cli("build-and-verify", fork, "elu", "--dry-run", "-D", "PYTHON_LIBRARY:FILEPATH=mine")
    assert re.findall(r"-DPYTHON_LIBRARY\S+", output) == ["-DPYTHON_LIBRARY:FILEPATH=mine"]


FAULTY_PADDLE = """
import numpy

class Tensor:
    def __init__(self, leaf=None, slopes=(1.0,)):
        self.leaf, self.slopes = leaf or self, slopes
    def __mul__(self, factor):
        return Tensor(self.leaf, [slope * factor for slope in self.slopes])
    def __add__(self, other):
        return Tensor(self.leaf, self.slopes + other.slopes)
    def backward(self):
        slopes = self.slopes
        {fault}
        self.leaf.grad = self
    def numpy(self):
        return numpy.full(2, self.slopes[-1])

def to_tensor(*args, **keywords):
    return Tensor()
"""


@pytest.mark.parametrize(
    ("fault", "verdict", "quoted"),
    [
        ("assert len(slopes) == 1, 'no sum on this place'", "fails", "no sum on this place"),
        ("pass", "fails", "the gradient is [3.0, 3.0], not [5.0, 5.0]"),
        ("raise OSError('no backward pass')", "unknown", "no backward pass"),
    ],
)
def test_a_fork_that_cannot_sum_gradients_is_reported(write, monkeypatch, fault, verdict, quoted):
    module = write(FAULTY_PADDLE.format(fault=fault), "paddle.py")
    monkeypatch.setenv("PYTHONPATH", str(module.parent))
    line = gradient_sum.try_gradient_sum(sys.executable)
    assert f"used twice: {verdict}" in line and quoted in line


def test_a_paddle_without_the_device_is_refused(cli):
    assert "no usable mps device" in cli("verify", "elu", "--fork-python", sys.executable, status=2)
