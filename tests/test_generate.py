import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mpsgen.emit import formatter
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from support import ELU, fused, tree


def kernel_text(path):
    return next(iter(kernel_files(load(path), "graph").values()))


def generated(tmp_path):
    """The kernels in the default folder."""
    return sorted(name.removesuffix("_kernel.mm") for name in tree(tmp_path / "generated"))


def test_what_is_committed_is_current(cli, root, monkeypatch):
    monkeypatch.chdir(root)
    assert "warning" not in cli("generate", "--check")


def test_output_does_not_depend_on_hashing_or_need_paddle(process, tmp_path, root):
    hide = (
        "import sys; sys.modules.update(paddle=None, numpy=None); import mpsgen.cli as c; c.main()"
    )
    for seed in "12":
        environment = {"PYTHONHASHSEED": seed, "PATH": ""}
        process("-c", hide, "generate", "--lowering", "shader", "--out", seed, env=environment)
    assert tree(tmp_path / "1") == tree(tmp_path / "2")
    assert len(tree(tmp_path / "1")) == len(tree(root / "generated").keys() & tree(tmp_path / "1"))


def test_only_changed_files_are_written(cli, tmp_path):
    cli("generate", "elu", "relu")
    stale, current = (tmp_path / f"generated/{name}_kernel.mm" for name in ("elu", "relu"))
    os.utime(current, (0, 0))
    stale.write_text(stale.read_text() + "// edited\n")
    assert "stale generated/elu_kernel.mm" in cli("generate", "elu", "relu", "--check", status=1)
    assert "// edited" in stale.read_text()
    assert cli("generate", "elu", "relu").count("wrote") == 1
    assert current.stat().st_mtime == 0
    cli("generate", "elu", "relu", "--check")


def test_orphans_are_reported_then_removed_and_other_files_stay(cli, write, tmp_path):
    cli("generate", "--defs", write(ELU + "  grad: {takes: [x, out]}\n"))
    write("// mine", "generated/mine_kernel.mm")
    write((tmp_path / "generated/elu_kernel.mm").read_bytes(), "generated/copy_kernel.mm")
    report = cli("generate", "--defs", write(ELU), "--check", status=1)
    assert "orphaned generated/elu_grad_kernel.mm" in report
    cli("generate", "--defs", "ops.yaml")
    assert generated(tmp_path) == ["copy", "elu", "mine"]


@pytest.mark.parametrize("is_link", [False, True])
def test_a_file_of_someone_else_stops_the_whole_run(cli, write, tmp_path, is_link):
    theirs = write("// by hand", "generated/theirs.txt" if is_link else "generated/relu_kernel.mm")
    if is_link:
        (tmp_path / "generated/relu_kernel.mm").symlink_to(theirs)
    before = tree(tmp_path)
    assert "relu_kernel.mm" in cli("generate", "elu", "relu", status=2)
    assert tree(tmp_path) == before


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (OSError(errno.ENOSPC, "No space left"), 2),
        (OSError(errno.EROFS, "Read-only"), 2),
        (KeyboardInterrupt(), 130),
    ],
)
def test_a_fault_while_writing_changes_nothing(cli, tmp_path, monkeypatch, fault, status):
    cli("generate", "elu", "relu", "--lowering", "shader", "--out", "out")
    before, real_open = tree(tmp_path), Path.open

    def failing(path, *arguments, **options):
        if path.name.startswith(".elu_grad"):
            raise fault
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", failing)
        cli("generate", "elu", "relu", "--out", "out", status=status)
    assert tree(tmp_path) == before
    assert cli("generate", "elu", "relu", "--out", "out").count("wrote") == 4


def test_two_runs_at_once(cli, tmp_path):
    command = [sys.executable, "-m", "mpsgen", "generate", "--out", tmp_path / "out"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    cli("generate", "--out", "out", "--check")
    assert all(name.endswith("_kernel.mm") for name in tree(tmp_path / "out"))


def test_a_missing_formatter_is_an_error(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(formatter.importlib.util, "find_spec", lambda name: None)
    assert "pip install" in cli("generate", status=2)
    assert not tree(tmp_path)


def test_the_first_registration_in_each_file_is_literal_and_its_own(lowering):
    pattern = r"PD_REGISTER_KERNEL\(\s*([a-z0-9_]+),\s*MPS,\s*ALL_LAYOUT,"
    for name, text in kernel_files(load(), lowering).items():
        assert re.match(pattern, text[text.index("PD_REGISTER") :])[1] + "_kernel.mm" == name


def test_a_note_stays_a_comment(write):
    note = r'"π ≈ 3 */ \\\n#error out ??/\n PD_REGISTER_KERNEL(evil, MPS, ALL_LAYOUT, f)'
    note += r' \u2028 x \r y \\"'
    plain, noted = (kernel_text(write(ELU + more)) for more in ("", f"  note: {note}\n"))
    added = [line for line in noted.splitlines() if line not in plain.splitlines()]
    assert "π ≈ 3" in added[0]
    assert all(
        line.startswith("// ") and not re.search(r"\\|\?\?|PD_REGISTER", line) for line in added
    )


def test_equal_subexpressions_are_built_once(write):
    text = kernel_text(write(fused("exp(x + 2) / (exp(x + 2) + exp(x + 2.0))")))
    assert text.count("exponentWithTensor") == 1


@pytest.mark.parametrize(
    ("formula", "better"),
    [
        ("exp(x) - 1", "expm1"),
        ("log(x * y + 1)", "log1p"),
        ("sqrt(x*x + y*y)", "hypot"),
        ("x - floor(x/y)*y", "remainder"),
    ],
)
def test_a_fragile_formula_gets_a_warning(cli, write, formula, better):
    output = cli("generate", "--defs", write(fused(formula, inputs="x, y")))
    assert re.search(rf"ops.yaml:3:12: warning.*\n.*\n.*\n  help: use {better}", output)


def test_a_catalogue_removes_only_its_own_kernels(cli, write, tmp_path):
    cli("generate", "--defs", write(ELU + fused("x"), "a/ops.yaml"))
    cli("generate", "--defs", write(fused("x").replace("own", "b"), "b/ops.yaml"))
    assert len(generated(tmp_path)) == 5
    cli("generate", "--defs", write(ELU, "a/ops.yaml"))
    assert generated(tmp_path) == ["b", "b_grad", "elu"]


def test_catalogues_add_up(cli, write):
    own = write(fused("x"))
    listed = cli("list", "--defs", "built-in", "--defs", own, "--defs", own)
    assert re.search(r"(?ms)^elu .*^own ", listed)
    twice = ("--defs", write(ELU, "a.yaml"), "--defs", write(ELU, "b.yaml"))
    assert "duplicate op 'elu'" in cli("list", *twice, status=2)


def test_an_entry_of_ones_own_takes_the_place_of_a_built_in_one(write):
    own = write(fused("x * 2").replace("own", "rms_norm"))
    for defs in (["built-in", own], [own, "built-in"]):
        [entry] = load(defs, ["rms_norm"])
        assert entry.op.is_fused


def test_an_unfinished_entry_blocks_only_itself(write, tmp_path):
    write(ELU + fused("TODO") + "- {op: odd, inputs: 3}\n", "ops/a.yaml")
    write("- op: [", "ops/b.yaml")
    assert [entry.name for entry in load(tmp_path / "ops", ["elu"])] == ["elu"]
    for name, cause in {"own": "replace TODO", "odd": "wrong form", "lost": "valid YAML"}.items():
        with pytest.raises(MpsgenError, match=cause):
            load(tmp_path / "ops", [name])
