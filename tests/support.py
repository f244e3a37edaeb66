"""What several test files share."""

import re
import shutil

from mpsgen.runtime.tensors import import_paddle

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
    lists = re.search(r"(?s)ran generated:(.*)stayed on the CPU:(.*?)(?:\n\S|\Z)", report).groups()
    return [
        {name: int(count) for name, count in re.findall(r"(\S+) \((\d+)\)", each)} for each in lists
    ]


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
    """Records a call, and holds a replay with other values to all that `capture` promises."""
    paddle, emulator = import_paddle(), active.library.emulator
    fast = active.capture(model)
    fast(*first)
    waits, counts = active.waits, emulator and emulator.counts()
    got = fast(*second)
    assert active.waits == waits + 1 and fast.runs == {"recorded": 1, "replayed": 1}
    if emulator:
        moved = {name: count - counts[name] for name, count in emulator.counts().items()}
        made = ("graphs_compiled", "shaders_compiled", "buffers_allocated", "buffers_wrapped")
        assert moved["waits"] == 1 and not any(moved[name] for name in made)
        tensors = [t for t in paddle.utils.flatten([second, got]) if isinstance(t, paddle.Tensor)]
        # A buffer's length is a multiple of 64.
        assert moved["bytes_copied"] <= sum(t.size * t.element_size() + 63 for t in tensors)
    [figures] = fast.figures
    assert figures.temporary_bytes <= 1.5 * figures.most_alive_bytes + 256
    with paddle.no_grad():
        assert_same_bits(got, model(*second))
