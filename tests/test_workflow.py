"""The commands around an edit: new, list, show, probe, bench and doctor."""

import json
import os
import re
import sys
from types import SimpleNamespace

import mpsgen
import numpy as np
import pytest
from mpsgen.cli import main
from mpsgen.entries.compile import load
from mpsgen.runtime import gpu_only
from mpsgen.workflows import peers
from mpsgen.workflows.bench import Bench
from mpsgen.workflows.paddle_kernels import PaddleKernel, kernel_names
from mpsgen.workflows.probe import Probe
from mpsgen.workflows.scaffold import entry_text
from support import ELU


def test_new_finds_the_function_that_the_catalogue_names_for_every_op(paddle):
    # The stock wheel declares no kernel for an op that only a GPU has.
    for entry in (e for e in load() if not e.op.is_fused and not gpu_only.signature(e.name)):
        declared = PaddleKernel(entry.name).declaration
        assert declared.function == entry.op.kernel
        assert [kind for kind, _ in declared.attributes] == [attr.cpp for attr in entry.op.attrs]


def test_a_draft_says_what_paddle_knows(paddle):
    assert "dtype: {type: DataType, default: int64}\n" in entry_text("argmax")
    assert "[param_out: {updates: param}, " in entry_text("sgd")
    masked_fill = entry_text("masked_fill")
    assert "mask: bool, value]\n  formula: TODO\n  grad: {takes: [x, mask, value]}" in masked_fill


def test_drafts_load_once_they_have_a_formula(paddle, root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    import drafts

    found = drafts.outcomes(kernel_names()[::9])
    assert all(each == "loads" or each.startswith("refused") for each in found.values()), found
    assert list(found.values()).count("loads") > 50


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_new_keeps_the_file_as_it_was(cli, write, encoding):
    before = f"# café\n{ELU}# the end".replace("\n", "\r\n")
    defs = write(before.encode(encoding))
    assert f"{defs}:19" in cli("new", "celu", "--defs", defs)
    after = defs.read_bytes().decode(encoding)
    assert after.startswith(before) and after.count("\n") == after.count("\r\n")
    assert "  api: paddle.nn.functional.celu\r\n" in after
    assert "alpha: {type: float, default: 1.0}" in after
    assert "replace TODO" in cli("generate", "--defs", defs, status=2)
    assert "already has 'celu'" in cli("new", "celu", "--defs", defs, status=2)


def test_new_explains_what_it_cannot_start(cli, tmp_path):
    assert "did you mean 'softplus'" in cli("new", "softpuls", "--defs", "ops.yaml", status=2)
    assert "no entry can describe" in cli("new", "barrier", "--defs", "ops.yaml", status=2)
    assert not list(tmp_path.iterdir())


def test_list(cli):
    assert re.search(r"(?m)^elu +x, alpha +float +yes +where\(x > 0", cli("list"))
    missing = cli("list", "--missing")
    assert re.search(r"(?m)^angle +\(x\) -> out", missing)
    assert re.search(r"(?m)^array_length +no entry can describe it: .*TensorArray", missing)
    assert not re.search(r"(?m)^(elu|barrier|relu_coo|sgd_dense_param_sparse_grad) ", missing)
    matching = re.findall(r"(?m)^(\w+) +\(", cli("list", "--missing", "chol*"))
    assert matching == ["cholesky", "cholesky_solve"]


def test_show(cli, root):
    output = cli("show", "square")
    assert "out = x * x" in output and "float dtypes: 1 node\n" in output
    assert "float32: 12\n" in output and "bfloat16: 14\n" in output
    assert output.endswith((root / "generated/square_kernel.mm").read_text())


def test_help_version_and_completion(cli, process):
    assert mpsgen.__version__ in cli("--version")
    for command in main.commands:
        assert len(cli(command, "--help").splitlines()) > 5
    asking = {"_MPSGEN_COMPLETE": "bash_complete", "COMP_WORDS": "mpsgen show softp"}
    code = "from mpsgen.cli import main; main(prog_name='mpsgen')"
    done = process("-c", code, env=os.environ | asking | {"COMP_CWORD": "2"})
    assert "plain,softplus\n" in done.stdout


def test_probe(cli, tmp_path, lowering):
    assert "BROKEN" not in cli("probe", "--lowering", lowering, "--json", "probe.json")
    found = json.loads((tmp_path / "probe.json").read_text())["assumptions"]
    assert "remainder" in next(each["ops"] for each in found if "modulo" in each["assumed"])


@pytest.mark.linux
def test_probe_sees_a_gpu_that_breaks_an_assumption(monkeypatch):
    monkeypatch.setattr("mpsgen.workflows.probe._bound", lambda function: 1.0)
    probe = Probe(load(), "graph")
    assert probe.accuracy("exp")[1]
    with probe.library.emulating(harsh=1):
        assert not probe.accuracy("exp")[1]


@pytest.mark.linux
def test_bench_takes_every_form_of_argument(cli):
    ops = ["split", "gather_nd", "nearest_interp", "full", "arange", "concat", "conv2d", "dropout"]
    output = cli("bench", *ops, "--elements", 256)
    assert all(re.search(rf"(?m)^{op} +shader +[1-9]", output) for op in ops)


@pytest.mark.linux
def test_on_the_emulator_bench_counts_and_does_not_time(cli, tmp_path):
    assert "not an Apple GPU" in cli("bench", "softsign", "--json", "old.json")
    run = json.loads((tmp_path / "old.json").read_text())
    graph, shader = run["figures"]["softsign"].values()
    assert set(graph) == {"dispatches", "graph_nodes", "bytes_copied", "objects_made"}
    assert (graph["graph_nodes"], shader["dispatches"], shader["bytes_copied"]) == (6, 1, 0)
    shader["dispatches"] = 3
    (tmp_path / "new.json").write_text(json.dumps(run))
    output = cli("bench", "--compare", "old.json", "new.json")
    assert re.search(r"softsign +shader +dispatches +1 +3 +3.00", output)
    (tmp_path / "new.json").write_text("[]")
    assert "is not a run" in cli("bench", "--compare", "old.json", "new.json", status=2)


def test_the_timing_that_a_mac_gets_covers_every_runner(monkeypatch):
    seen = []
    core = SimpleNamespace(array=np.array, eval=seen.append, __spec__=True)
    layers = SimpleNamespace(softsign=lambda x: x.size)
    for name, module in {"mlx": core, "mlx.core": core, "mlx.nn": layers}.items():
        monkeypatch.setitem(sys.modules, name, module)
    figures = Bench(load(None, ["softsign"]), 2048).timings(budget=0)
    assert list(figures["copy"])[:3] == ["graph", "shader", "cpu"]
    assert list(figures["softsign"])[:4] == ["graph", "shader", "cpu", "mlx"]
    assert all(set(each) == {"latency_us", "gb_per_s"} for each in figures["softsign"].values())
    assert set(seen) == {1, 2048}
    assert set(peers.OTHER_NAMES) <= {entry.name for entry in load()}


@pytest.mark.linux
def test_doctor(cli):
    output = cli("doctor")
    assert re.findall(r"(?m)^(\w+) +(usable|not usable)", output) == [
        ("generate", "usable"),
        ("emulator", "usable"),
        ("metal", "not usable"),
        ("fork", "not usable"),
    ]
