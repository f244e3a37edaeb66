import json
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from mpsgen.emit.paddle_test import cases_in
from mpsgen.entries.compile import load
from mpsgen.fork import checkout
from mpsgen.fork.record import RECORD
from mpsgen.paths import SECOND_TEST_FILE
from support import KERNELS, TEST, hand_written, tree, unchanged


def test_install_then_again_then_undo(install, fork, root):
    before = tree(fork)
    output = install()
    assert f"added     {KERNELS}/elu_kernel.mm" in output
    for entry in load():
        for name in (kernel.file_name for kernel in entry.kernels):
            if entry.op.is_fused:
                assert not (fork / KERNELS / name).exists()
            else:
                committed = root / "generated" / name
                assert (fork / KERNELS / name).read_text() == committed.read_text()
    for name in (TEST, f"{KERNELS}/mpsgen/runtime/device.h"):
        assert (fork / name).read_text() == (root / "paddle_patch" / name).read_text()

    with unchanged(fork):
        output = install()
    assert "nothing to change" in output and f"left      {TEST}" in output
    install("--undo")
    assert tree(fork) == before
    assert "nothing is installed" in install("--undo")


def test_ops_add_up_and_the_lowering_can_change(install, fork):
    before = tree(fork)
    install("elu")
    output = install("elu", "isnan", "--lowering", "shader")
    assert f"replaced  {KERNELS}/elu_kernel.mm" in output
    install("mish")
    assert "ByShader" in (fork / KERNELS / "elu_kernel.mm").read_text()
    assert (fork / TEST).read_text().count("    Op(") == 3
    install("--undo")
    assert tree(fork) == before


def test_a_dry_run_shows_the_diff(install, fork):
    hand_written(fork, "elu_kernel.mm", "elu")
    with unchanged(fork):
        output = install("elu", "--force", "--dry-run")
        assert f"--- a/{KERNELS}/elu_kernel.mm" in output
        assert "-PD_REGISTER_KERNEL(elu" in output and "+void EluKernel(" in output


def test_it_says_what_a_folder_lacks(install, cli, fork, tmp_path):
    assert "is not a Paddle checkout" in cli("install", tmp_path, status=2)
    shutil.rmtree(fork / "paddle/phi/backends")
    assert "lacks:\n  paddle/phi/backends/mps/mps_context.h" in install(status=2)


def test_files_in_the_way_need_force_and_come_back(install, fork):
    hand_written(fork, "elementwise_add_kernel.mm", "add")
    hand_written(fork, "elu_kernel.mm", "elu", types="float, double")
    before = tree(fork)
    output = install("add", "elu", status=2)
    assert "elementwise_add_kernel.mm (it registers add)" in output
    assert "elu_kernel.mm (elu loses float64)" in output
    assert tree(fork) == before

    output = install("add", "elu", "--force")
    assert f"removed   {KERNELS}/elementwise_add_kernel.mm" in output
    assert "elu loses float64" in output
    names = [name for kernels in checkout.registered(fork).values() for name in kernels]
    assert sorted(names) == ["add", "add_grad", "elu", "elu_grad"]
    install("--undo")
    assert tree(fork) == before


def test_no_dtype_of_the_fork_is_lost(install, fork, root, lowering):
    for group in yaml.safe_load((root / "tests/data/fork-dtypes.yaml").read_text()):
        for name in group["kernels"].split():
            hand_written(fork, f"{name}_kernel.mm", name, types=group["types"])

    def dtypes():
        files = checkout.registered(fork).values()
        return {(name, dtype) for file in files for name in file for dtype in file[name]}

    before = dtypes()
    assert ("divide", "complex64") in before
    assert "loses" not in install("--force", "--lowering", lowering)
    assert before < dtypes()


def test_force_never_drops_a_kernel_that_it_does_not_bring(install, fork):
    hand_written(fork, "activations.mm", "elu", "prelu")
    assert "also registers prelu" in install("elu", "--force", status=2)


def test_a_registration_in_a_comment_is_no_conflict(install, fork):
    (fork / KERNELS / "old.mm").write_text("/* PD_REGISTER_KERNEL(elu, MPS, ALL_LAYOUT, K, int) */")
    assert "old.mm" not in install("elu")


def test_later_edits_survive_install_and_undo(install, fork):
    path = hand_written(fork, "elu_kernel.mm", "elu")
    original = path.read_bytes()
    install("elu", "--force")
    path.write_text(first_edit := path.read_text() + "// mine\n")
    assert "elu_kernel.mm" in install("elu", status=2)
    install("elu", "--force")
    assert Path(f"{path}.mpsgen-edited").read_text() == first_edit

    path.write_text("// mine again\n")
    assert "you edited it" in install("--undo")
    assert path.read_text() == "// mine again\n"
    assert Path(f"{path}.mpsgen-original").read_bytes() == original
    assert not (fork / KERNELS / "elu_grad_kernel.mm").exists()


STOPPED_AT_A_RENAME = """
import os, pathlib, signal, sys
from mpsgen.cli import main

replace, number, left = pathlib.Path.replace, int(sys.argv[1]), int(sys.argv[2])

def replace_or_stop(self, target):
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), number)
    return replace(self, target)

pathlib.Path.replace = replace_or_stop
# A job in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
main(sys.argv[3:])
"""


@pytest.mark.parametrize("rename", [1, 2, 3, 12, 19])
def test_after_a_kill_the_next_run_rolls_it_back(install, process, fork, rename):
    hand_written(fork, "elu_kernel.mm", "elu")
    before = tree(fork)
    arguments = ["install", fork, "elu", "--force"]
    process("-c", STOPPED_AT_A_RENAME, 9, rename, *arguments, status=-signal.SIGKILL)
    assert tree(fork) != before
    install("--undo")
    assert tree(fork) == before


def test_after_a_kill_in_undo_the_next_one_finishes(install, process, fork):
    hand_written(fork, "elu_kernel.mm", "elu")
    hand_written(fork, "mish_kernel.mm", "mish")
    before = tree(fork)
    install("elu", "mish", "--force")
    process("-c", STOPPED_AT_A_RENAME, 9, 3, "install", fork, "--undo", status=-signal.SIGKILL)
    assert "rolled back a run that was interrupted" in install("--undo")
    assert tree(fork) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_checkout_as_it_was(process, fork, number):
    hand_written(fork, "elu_kernel.mm", "elu")
    with unchanged(fork):
        arguments = ["install", fork, "elu", "--force"]
        done = process("-c", STOPPED_AT_A_RENAME, +number, 5, *arguments, status=130)
        assert "Traceback" not in done.stderr


def test_a_record_of_format_1_opens(install, fork):
    (fork / KERNELS / "elu_kernel.mm").write_text("new")
    file = {
        "installed_sha256": "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437",
        "original_base64": "b2xk",
        "original_mode": 0o600,
    }
    record = {"format": 1, "files": {f"{KERNELS}/elu_kernel.mm": file}, "folders": []}
    (fork / RECORD).write_text(json.dumps(record))
    install("--undo")
    assert tree(fork)[f"{KERNELS}/elu_kernel.mm"] == (b"old", 0o100600)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"format": 2}', "upgrade mpsgen"),
        ('{"format": 1, "fil', "is damaged"),
        ('{"format": 1, "files": {}, "folders": ["../other"]}', "outside the checkout"),
    ],
)
def test_a_record_that_cannot_be_read_stops_it(install, fork, record, message):
    (fork / RECORD).write_text(record)
    before = tree(fork)
    assert message in install("elu", status=2)
    assert message in install("--undo", status=2)
    assert tree(fork) == before


def test_it_does_not_write_through_a_link(install, fork, write):
    outside = write("mine", "outside.mm")
    (fork / KERNELS / "elu_kernel.mm").symlink_to(outside)
    assert "not a plain file" in install("elu", "--force", status=2)
    assert outside.read_text() == "mine"


def test_our_test_goes_beside_the_forks_own(install, fork):
    (fork / "test").mkdir()
    (fork / TEST).write_text("# by hand\n")
    before = tree(fork)
    assert f"added     {SECOND_TEST_FILE}" in install("elu")
    install("mish", "--force")
    assert (fork / TEST).read_text() == "# by hand\n"
    assert cases_in((fork / SECOND_TEST_FILE).read_bytes()).keys() == {"elu", "mish"}
    assert "nothing to change" in install("mish")
    install("--undo")
    assert tree(fork) == before


def test_a_test_that_an_older_version_replaced_comes_back(install, fork):
    install("elu")
    record = json.loads((fork / RECORD).read_text())
    record["files"][TEST] |= {"original_base64": "b2xk", "original_mode": 0o644}
    (fork / RECORD).write_text(json.dumps(record))
    assert f"restored  {TEST}" in install("mish")
    assert cases_in((fork / SECOND_TEST_FILE).read_bytes()).keys() == {"elu", "mish"}
    install("--undo")
    assert list((fork / "test").iterdir()) == [fork / TEST] and (fork / TEST).read_text() == "old"


def test_a_fused_op_is_refused(install):
    assert "active.ops" in install("hypot", status=2)
