"""What mpsgen leaves on disk, and how it stops when it is disturbed."""

import os
import shutil
import subprocess
import sys

import pytest
from mpsgen import files
from mpsgen.build import cache, compiler


def test_pruning_removes_only_what_mpsgen_wrote(tmp_path):
    ours, users = "elu_kernel-" + "0" * 20 + ".o", "thesis.pdf"
    for name in (ours, f"{ours}.sha1", users, f"{users}.sha1"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    cache.prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [users, f"{users}.sha1"]


def test_a_cache_deleted_in_mid_run_is_named_as_the_cause(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MPSGEN_CACHE", str(tmp_path / "cache"))
    run = compiler._Builder.run

    def delete_then_run(*arguments, **options):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        return run(*arguments, **options)

    monkeypatch.setattr(compiler._Builder, "run", delete_then_run)
    assert "was deleted while it was in use" in cli("verify", "relu", status=2)


def test_a_stray_quote_in_the_flags_is_explained(cli, monkeypatch):
    monkeypatch.setenv("MPSGEN_CXXFLAGS", "-DNAME='x")
    assert "MPSGEN_CXXFLAGS" in cli("verify", "relu", status=2)


def test_ctrl_c_during_start_up_gives_no_traceback(process, write):
    write("raise KeyboardInterrupt", "click.py")
    assert process("-m", "mpsgen", "list", status=130).stderr == "\ninterrupted\n"


@pytest.mark.parametrize("is_running", [False, True])
def test_generate_removes_what_a_killed_run_left(cli, write, is_running):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pid = os.getppid() if is_running else ended.pid
    left = write("half", f"generated/.relu_kernel.mm.{pid}{files.TEMPORARY}")
    cli("generate", "relu")
    assert left.exists() == is_running
