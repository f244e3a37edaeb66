"""No command loses a file that mpsgen did not write."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from mpsgen.catalogue.append import append_entry, op_names
from mpsgen.cli.reports import ReportFiles
from mpsgen.errors import MpsgenError
from support import ELU, KERNELS, fused, tree, unchanged

NARROWED = ("--dtype", "float32", "--out", "out")
REPORT = json.dumps({"format": 1, "ran_on": "somewhere"})


def test_files_that_only_mention_mpsgen_stay(cli, write, tmp_path):
    mine = [
        write("# For mpsgen.\n" + fused("x"), "out/mpsgen/ops.yaml"),
        write("// My additions to mpsgen.\n", "out/mpsgen/extras.h"),
    ]
    cli("generate", "--defs", mine[0], *NARROWED)
    header = tmp_path / "out/mpsgen/graph/run.h"
    mine.append(write(header.read_bytes(), "out/mpsgen/my_copy.h"))
    cli("generate", "--defs", mine[0], *NARROWED, "--lowering", "shader")
    assert all(path.exists() for path in mine) and not header.exists()
    cli("generate", "--defs", mine[0], *NARROWED, "--lowering", "shader", "--check")


def test_a_users_own_support_header_is_never_replaced(cli, write):
    header = write("// A shim for mpsgen.\n", "out/mpsgen/runtime/device.h")
    cli("generate", "relu", "--out", "out")
    assert "runtime/device.h" in cli("generate", "relu", *NARROWED, status=2)
    assert header.read_text() == "// A shim for mpsgen.\n"


def test_a_header_stays_while_a_users_kernel_includes_it(cli, write, tmp_path):
    cli("generate", "relu", *NARROWED)
    write(f'#include "{KERNELS}/mpsgen/graph/run.h"\n', "out/mine.mm")
    cli("generate", "relu", *NARROWED, "--lowering", "shader")
    assert (tmp_path / "out/mpsgen/graph/run.h").exists()


def test_a_catalogue_never_replaces_the_kernel_of_another(cli, write, tmp_path):
    write(fused("2 * x"), "a.yaml")
    write(fused("3 * x"), "b.yaml")
    write(ELU, "c.yaml")
    cli("generate", "elu", "own", "--defs", "built-in", "--defs", "a.yaml")
    with unchanged(tmp_path):
        for options in ((), ("own", "--no-grad"), ("--check",)):
            output = cli("generate", "--defs", "b.yaml", *options, status=2)
            assert "a.yaml" in output and "b.yaml" in output and "own_kernel.mm" in output
        assert "the built-in catalogue" in cli("generate", "--defs", "c.yaml", status=2)


def test_an_entry_may_move_to_another_catalogue(cli, write, tmp_path):
    first = write(fused("x"), "ops/a.yaml")
    cli("generate", "--defs", first)
    cli("generate", "--defs", "ops")
    cli("generate", "--defs", first.rename(tmp_path / "b.yaml"))
    write(ELU, "b.yaml")
    assert "wrote generated/own_kernel.mm" in cli("generate", "--defs", write(fused("x"), "c.yaml"))


def test_install_needs_force_to_replace_the_kernel_of_another_catalogue(install, write, fork):
    install("--defs", write(ELU, "a.yaml"))
    before = tree(fork)
    other = write(ELU.replace("x > 0", "x >= 0"), "b.yaml")
    output = install("--defs", other, status=2)
    assert "a.yaml" in output and "b.yaml" in output and tree(fork) == before
    assert "replaced" in install("--defs", other, "--force")


def test_entries_that_are_added_at_once_all_arrive(tmp_path):
    names = [f"op{index}" for index in range(8)]
    path = tmp_path / "ops.yaml"
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda op: append_entry(path, op, fused("x").replace("own", op)), names))
    assert sorted(op_names(path)) == names


@pytest.mark.parametrize(
    "command",
    [
        ("verify", "--report"),
        ("verify", "--json"),
        ("bench", "--json"),
        ("probe", "--json"),
        ("build-and-verify", ".", "--report"),
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("target", ["ops.json", "link.json", "README.md", "other.yaml"])
def test_a_report_never_replaces_a_catalogue_or_a_document(cli, write, tmp_path, command, target):
    (tmp_path / "link.json").symlink_to(write(ELU, "ops.json"))
    write("# Mine\n", "README.md")
    write(ELU, "other.yaml")
    with unchanged(tmp_path):
        assert "help: name a new file" in cli(*command, target, "--defs", "ops.json", status=2)


def test_a_report_never_replaces_a_model_or_the_other_report(cli, write):
    model = write("{}", "model/inference.json")
    assert "inputs" in cli("bench", "--model", "model", "--json", model, status=2)
    assert "both name" in cli("verify", "--json", "a", "--report", "./a", status=2)


def test_each_kind_of_report_replaces_its_own_kind_through_a_link(cli, tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    for case, page in (("simple", "a.md"), ("simple", "a.html"), ("values", "a.md")) * 2:
        options = ("--dtype", "float32", "--case", case, "--json", "link.json", "--report", page)
        cli("verify", "relu", *options)
    assert sorted(tree(tmp_path)) == ["a.html", "a.md", "link.json", "real.json"]
    assert (tmp_path / "link.json").is_symlink()
    assert json.loads((tmp_path / "real.json").read_text())["ops"][0]["values"] > 1000


def test_other_data_under_a_reports_name_is_kept(write, tmp_path):
    for data in ("[1]", "[2]"):
        target = write(data, "results.json")
        ReportFiles([target], None).write({target: REPORT})
    assert sorted(data for data, _ in tree(tmp_path).values()) == [b"[1]", b"[2]", REPORT.encode()]


def test_a_file_that_appears_during_the_run_is_not_replaced(write, tmp_path):
    reports = ReportFiles([tmp_path / "notes.md"], None)
    notes = write("mine", "notes.md")
    with pytest.raises(MpsgenError, match="did not write"):
        reports.write({notes: REPORT})
    assert notes.read_text() == "mine"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        ReportFiles([pipe], None).write({pipe: REPORT})
        assert reader.read() == REPORT and pipe.is_fifo()
