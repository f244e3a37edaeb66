"""What several test files share."""

import re
import shutil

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


def fused(formula, inputs="x", more=""):
    return f"- op: own\n  inputs: [{inputs}]\n{more}  formula: {formula}\n"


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
