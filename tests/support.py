"""What several test files share."""

import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from mpsgen.runtime.tensors import import_paddle

DATA = Path(__file__).parent / "data"
# In a Paddle checkout.
KERNELS = "paddle/phi/kernels/mps"
TEST = "test/test_mps_math_activation_kernels.py"

ELU = """\
- op: elu
  kernel: EluKernel
  header: activation_kernel.h
  api: paddle.nn.functional.elu
  inputs: [x]
  attrs:
    alpha: {type: float, default: 1.0}
  formula: where(x > 0, x, alpha * expm1(x))
"""
GRAD = "  grad: {takes: [x, out]}\n"
CELU = ELU.replace("op: elu", "op: celu").replace("EluK", "CeluK").replace(".elu", ".celu")


def fused(formula, inputs="x", more=""):
    return f"- op: own\n  inputs: [{inputs}]\n{more}  formula: {formula}\n"


def append(path, text):
    path.write_bytes(path.read_bytes() + text.encode())


def tree(folder):
    """Every folder and file below it, with each file's bytes and mode."""
    return {
        path.relative_to(folder).as_posix(): path.is_file()
        and (path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
    }


@contextmanager
def unchanged(folder):
    """After the block, the folder must be as it was before."""
    before = tree(folder)
    yield
    assert tree(folder) == before


def unpack(release, folder):
    """Adds what a release of mpsgen installed."""
    archive = DATA / f"release-{release}/installed.tar.gz"
    Path(folder).mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xzf", archive, "--no-same-owner", "-C", folder], check=True)


def installed(fork):
    """The names of the kernels that have a file of their own."""
    files = (fork / KERNELS).glob("*_kernel.mm")
    return sorted(path.name.removesuffix("_kernel.mm") for path in files)


def hand_written(fork, file, *names, types="float"):
    """A file of the fork's own that registers these kernels. It is not UTF-8, and has CRLF."""
    path = fork / KERNELS / file
    lines = (f"PD_REGISTER_KERNEL({n}, MPS, ALL_LAYOUT, phi::K, {types}) {{}}\r\n" for n in names)
    path.write_bytes(b"// caf\xe9\r\n" + "".join(lines).encode())
    path.chmod(0o640)
    return path


def copy_of_checkout(root, target):
    """What an installation or a contributor needs of it."""
    for name in ("codegen", "docs", "generated", "op_defs", "paddle_patch"):
        shutil.copytree(root / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, target)
    return target


# What may stay with Paddle, besides views: shapes, constants, random numbers and loading.
PADDLES_OWN = {
    *("shape", "shape64", "full", "full_int_array", "full_like", "empty_like", "assign_value"),
    *("gaussian", "uniform", "load_combine"),
}


def run_lists(report):
    """From what `mpsgen run` printed: the calls that ran generated, and those that stayed."""
    cpu, generated = re.search(
        r"(?s)stayed on the CPU(.*)\nran generated:(.*?)\n\S", report
    ).groups()

    def counts(pattern, text):
        return [Counter({name: int(count)}) for name, count in re.findall(pattern, text)]

    listed, in_table = r"(\S+) \((\d+)\)", r"\n  (\w+) +(\d+) +[\d.]+ m?s "
    lists = counts(listed, generated), counts(in_table, cpu) + counts(listed, cpu)
    return [dict(sum(each, Counter())) for each in lists]


def assert_same_bits(got, expected):
    """Of tensors, which may be nested among plain values."""
    paddle = import_paddle()

    def described(leaf):
        is_tensor = isinstance(leaf, paddle.Tensor)
        return (leaf.dtype, tuple(leaf.shape), leaf.numpy().tobytes()) if is_tensor else leaf

    paddle.utils.assert_same_structure(got, expected)
    pairs = zip(*map(paddle.utils.flatten, (got, expected)), strict=True)
    assert [described(a) == described(b) for a, b in pairs].count(False) == 0


def check_replay(active, model, first, second):
    """Traces a call, and checks a replay with other values against all that `capture` promises."""
    paddle, emulator = import_paddle(), active.library.emulator
    fast = active.capture(model)
    fast(*first)
    waits, counts = active.waits, emulator and emulator.counts()
    got = fast(*second)
    assert active.waits == waits + 1 and fast.runs == {"recorded": 1, "replayed": 1}
    if emulator:
        moved = {name: count - counts[name] for name, count in emulator.counts().items()}
        assert moved["waits"] == 1 and moved["graphs_compiled"] == moved["shaders_compiled"] == 0
    with paddle.no_grad():
        assert_same_bits(got, model(*second))


def normal(*shape, seed=0):
    values = np.random.default_rng(seed).normal(size=shape).astype("float32")
    return import_paddle().to_tensor(values)
