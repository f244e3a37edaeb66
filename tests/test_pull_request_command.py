"""`mpsgen pull-request`: its folder, its description, and the files that it must leave alone."""

import json
import shutil
import sys

import pytest
from mpsgen.emit import description
from mpsgen.entries.compile import load
from mpsgen.entries.narrowing import Narrowing
from mpsgen.paths import SECOND_TEST_FILE
from support import ELU, KERNELS, tree, unchanged

PAGE = "PULL_REQUEST.md"
EMULATOR = description.Outcome("emulator", "Linux x86_64")


def files_in(folder):
    return {name for name, data in tree(folder).items() if data}


def described(ops, dtypes, outcome=EMULATOR, defs=None):
    entries = Narrowing(dtypes, no_grad=True).applied_to(load(defs, ops), are_named=True)
    return description.text(entries, ["mpsgen"], outcome)


@pytest.fixture
def example(root, tmp_path):
    return shutil.copytree(root / "examples/pull-request", tmp_path / "pr")


def test_the_folder_holds_what_was_asked_for_and_no_earlier_kernel(cli, example):
    (example / KERNELS / "mine_kernel.mm").write_text("// by hand\n")
    assert "2 passed, 0 failed" in cli("pull-request", "relu6", "fmax", "--out", "pr")
    kernels = {f"{KERNELS}/{name}_kernel.mm" for name in ("relu6", "fmax", "mine")}
    assert files_in(example) == {*kernels, SECOND_TEST_FILE, PAGE}
    page = (example / PAGE).read_text()
    for words in ("### PR Category", "### PR Types", "### 是否引起精度变化", "in float32, forward"):
        assert words in page
    assert "relu6(x) = clamp(x, 0, 6)" in page and "int32" not in page
    assert ("Nothing has run on a Mac" in page) == (sys.platform == "linux")
    [command] = [line for line in page.splitlines() if line.startswith("mpsgen pull-request")]
    assert "is up to date" in cli(*command.split()[1:], "--check")


def test_a_failing_kernel_leaves_no_description(cli, write, example):
    defs = write(ELU.replace("alpha * expm1(x)", "alpha * x"))
    shutil.rmtree(example / KERNELS)
    output = cli("pull-request", "elu", "--defs", defs, "--out", "pr", status=1)
    assert "elu did not pass" in output and "--kernels pr" in output
    assert files_in(example) == {f"{KERNELS}/elu_kernel.mm", SECOND_TEST_FILE}


@pytest.mark.parametrize("name", [PAGE, SECOND_TEST_FILE, f"{KERNELS}/relu6_kernel.mm"])
def test_a_file_of_the_users_stops_it_before_any_change(cli, example, name):
    kept = (example / name).read_text() if name == PAGE else ""
    (example / name).write_text(f"I ran it on my Mac.\n{kept}")
    with unchanged(example):
        assert name in cli("pull-request", "relu6", "--out", "pr", status=2)


def test_bad_requests_write_nothing(cli, fork, tmp_path):
    assert "name the ops" in cli("pull-request", "--out", "pr", status=2)
    assert "add --grad" in cli("pull-request", "elu_grad", "--out", "pr", status=2)
    assert "no op that would call" in cli("pull-request", "hypot", "--out", "pr", status=2)
    assert not (tmp_path / "pr").exists()
    assert "is a Paddle checkout" in cli("pull-request", "elu", "--out", fork, status=2)


def test_check_ignores_only_where_it_ran(cli, root, example):
    command = ("pull-request", f"@{root}/examples/first-ops.txt", "--out", "pr", "--check")
    page = example / PAGE
    *lines, _ = page.read_text().splitlines(keepends=True)

    def rewrite(old, new):
        body = "".join(lines)
        assert old in body
        body = body.replace(old, new)
        page.write_text(body + description._signature(body.encode()), newline="\r\n")

    rewrite("**Where it ran:** on", "**Where it ran:** elsewhere than on")
    cli(*command)
    rewrite("clamp(x, 0, 6)", "clamp(x, 0, 7)")
    (example / KERNELS / "elu_kernel.mm").unlink()
    output = cli(*command, status=1)
    assert f"stale pr/{PAGE}" in output and f"stale pr/{KERNELS}/elu_kernel.mm" in output
    assert not (example / KERNELS / "elu_kernel.mm").exists()


def test_the_description_keeps_to_its_dtypes_and_to_where_it_ran():
    page = described(["fmax", "swish"], ("float32", "int32"))
    assert "(int32)" in page and "int64" not in page and "| swish | `x == -inf` |" in page
    assert "This holds for the forward kernel of swish." in page
    on_a_mac = described(["fmax"], ("float32",), description.Outcome("metal (M2)", "macOS 15"))
    assert "on an Apple GPU" in on_a_mac and "Nothing has run on a Mac" not in on_a_mac


def test_catalogue_text_stays_text_in_the_description(write):
    defs = write(ELU + "  differs: [{where: x > 1e30, reason: 'See <b>a|b</b>, @all.'}]\n")
    assert "See \\<b\\>a\\|b\\</b\\>, @\u200ball." in described(["elu"], (), defs=defs)


def test_a_report_declares_only_the_differences_of_the_dtypes_that_ran(cli, tmp_path):
    cli("verify", "fmax", "--dtype", "float32", "--dtype", "int32", "--no-grad", "--json", "a.json")
    [result] = json.loads((tmp_path / "a.json").read_text())["ops"]
    assert [each["where"] for each in result["declared"]] == ["`abs(out) > 2**24` (int32)"]
