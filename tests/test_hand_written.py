"""`verify --kernels` on files that mpsgen did not write, and the reports that it gives."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from mpsgen.cli import main

pytestmark = pytest.mark.linux
FILES = Path(__file__).parent / "data/hand-written"


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    """The terminal's text, the results by op, and the Markdown."""
    checkout = tmp_path_factory.mktemp("checkout")
    shutil.copytree(FILES, checkout / "paddle/phi/kernels/mps")
    reports = ("--json", checkout / "a.json", "--report", checkout / "a.md")
    done = CliRunner().invoke(main, [*map(str, ("verify", "--kernels", checkout, *reports))])
    assert done.exit_code == 1, done.output
    results = {each["op"]: each for each in json.loads((checkout / "a.json").read_text())["ops"]}
    return done.output, results, (checkout / "a.md").read_text()


def kinds(result):
    return {failure["kind"] for failure in result["failures"]}


def test_a_right_kernel_passes_in_the_dtypes_that_it_registers(verdict):
    square, floor = verdict[1]["square"], verdict[1]["floor"]
    assert (square["status"], square["dtypes"]) == ("pass", ["float32", "float16"])
    assert list(square["calls"]) == ["square"] and square["calls"]["square"] > 10
    assert floor["status"] == "pass" and "int32: the emulator cannot judge it" in floor["gaps"][0]


def test_each_kind_of_fault_is_reported_and_no_formula_is_blamed(verdict):
    output, results, _ = verdict
    assert kinds(results["elu"]) == {"values", "special values", "shapes", "views", "leaks"}
    assert "shapes" in kinds(results["sum"]) and not kinds(results["sum"]) & {"views", "leaks"}
    assert "each call leaks 5 Metal objects" in output and "kind:     special values" in output
    assert "fix the" not in output and "step:" not in output


def test_what_the_emulator_lacks_is_our_gap_and_a_typo_is_not(verdict):
    output, results, _ = verdict
    assert results["exp"]["status"] == "skip"
    assert "exp: the emulator lacks Apple's exponentBase2WithTensor:name:" in output
    assert kinds(results["ceil"]) == {"building"} and "ceilingWithTensor" in output
    assert "not_an_op: the catalogue has no entry for it" in output


def test_every_report_has_the_versions_and_each_files_hash(verdict):
    output, results, markdown = verdict
    digest = hashlib.sha256((FILES / "right.mm").read_bytes()).hexdigest()
    assert results["square"]["files"] == {"right.mm": digest}
    assert f"| right.mm | {digest} |" in markdown
    assert "Paddle: 3.3.1" in markdown and "Paddle: 3.3.1" in output
    assert "| elu | fail |" in markdown and "not an Apple GPU" in markdown


def test_a_folder_without_the_op_is_an_error(cli, tmp_path):
    assert "registers relu" in cli("verify", "relu", "--kernels", FILES, status=2)
    assert "there is no folder" in cli("verify", "--kernels", tmp_path / "absent", status=2)


def test_reports_give_declared_differences_as_text_and_the_table_fits(cli, write, tmp_path):
    region = "  differs: [{where: x < -1e30, reason: '<b>A | B</b> @all [x](y)'}]\n"
    name = "a_name_as_long_as_paddles_"
    defs = write(f"- op: {name[:-1]}\n  inputs: [x, y]\n  formula: hypot(x, y)\n{region}")
    for report in ("a.md", "a.html"):
        output = cli("verify", "--defs", defs, "--dtype", "float32", "--report", report)
    assert max(map(len, output.splitlines())) <= 100 and "declared differences: " in output
    assert r"\<b\>A \| B\</b\>" in (tmp_path / "a.md").read_text()
    assert "&lt;b&gt;A | B" in (tmp_path / "a.html").read_text()
