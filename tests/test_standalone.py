"""Only what was asked for: narrowed and self-contained files, which pass Paddle's own checks."""

import re
import subprocess
import sys

from mpsgen.emit import formatter
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from support import tree

KERNELS = "paddle/phi/kernels/mps"
# The settings of Paddle's hooks.
CPPLINT_FILTER = "-readability/fn_size,-build/include_what_you_use,-build/c++11,-whitespace/parens"
RUFF_RULES = "C4,E,F,I,UP,W,B"


def test_tensor_kernels_stand_alone_too(cli, lowering):
    narrowed = ("--standalone", "--dtype", "float32", "--lowering", lowering, "--out", "a")
    cli("generate", "sum", "pool2d", "gather", *narrowed)
    assert "3 passed, 0 failed" in cli("verify", "--kernels", "a")


def test_a_kernel_that_cannot_be_short_holds_its_headers_whole(root):
    folder = root / "paddle_patch" / KERNELS
    text = kernel_files(load(None, ["elu"]), "graph", standalone=True)["elu_grad_kernel.mm"]
    assert "mps/mpsgen" not in text
    for name in ("runtime/launch_plan.h", "graph/cache.h"):
        header = (folder / "mpsgen" / name).read_text()
        assert header.partition("namespace phi::mpsgen {")[2].rpartition("}")[0] in text


def test_a_narrowed_install_has_only_what_its_kernels_use(cli, fork, lowering):
    narrowed = ("--dtype", "float32", "--dtype", "int32", "--no-grad", "--lowering", lowering)
    cli("install", fork, "elu", "add", *narrowed)
    names = {path.name for path in (fork / KERNELS).rglob("*")}
    other = {"graph": "shader", "shader": "graph"}[lowering]
    assert not any(
        word in name for name in names for word in (other, "_grad", "extern_kernel", "family")
    )
    assert re.search(r"AddKernel, float, int\)", (fork / KERNELS / "add_kernel.mm").read_text())
    assert re.search(r"(?m)^add +pass +\d+ +2 ", cli("verify", "--kernels", fork))
    cli("install", fork, "elu", "add", *narrowed, "--standalone")
    assert not (fork / KERNELS / "mpsgen").exists()


def test_a_narrowed_generate_brings_its_headers(cli, tmp_path):
    assert "3 ops, 3 kernels" in cli("generate", "elu", "sum", "all", "--no-grad", "--out", "a")
    assert (tmp_path / "a/mpsgen/reduce/graph.h").exists()
    cli("generate", "--dtype", "complex64", "--out", "a")
    assert not (tmp_path / "a/mpsgen/reduce/graph.h").exists()
    assert "elu has no int8" in cli("generate", "elu", "--dtype", "int8", status=2)


def test_what_is_installed_passes_paddles_hooks(cli, fork):
    style = formatter.STYLE.replace("{", "{Language: Cpp, Standard: Cpp11, ")
    (fork / ".clang-format").write_text(style)
    cli("install", fork)
    cli("install", fork, "sum", "cumsum", "--lowering", "shader")
    headers = [*(fork / KERNELS).rglob("*.h")]
    [test] = fork.glob("test/*.py")
    (fork / "paddle/__init__.py").touch()
    ruff = (sys.executable, "-m", "ruff")
    settings = ("--isolated", "--line-length", "80", test)
    for command in (
        (formatter.executable(), "--style=file", "--dry-run", "--Werror", *headers),
        (sys.executable, "-m", "cpplint", "--quiet", f"--filter={CPPLINT_FILTER}", *headers),
        (*ruff, "format", "--check", *settings),
        (*ruff, "check", "--select", RUFF_RULES, "--target-version", "py39", *settings),
    ):
        done = subprocess.run(command, cwd=fork, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not any(data and b"op_defs" in data[0] for data in tree(fork).values())
