"""That `verify` fails what is wrong, and says why."""

import json
import math
import re
import shlex
from importlib import import_module

import numpy as np
import pytest
from mpsgen.build import toolchain
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.verify.pointwise.exact import Evaluation
from mpsgen.verify.pointwise.exhaustive import sweep
from mpsgen.verify.ulp import ulp_error
from support import ELU, fused
from verifying import checker, region

FLOAT32 = ("--dtype", "float32")


def test_a_new_catalogue_passes_and_is_reported(cli, write, tmp_path):
    output = cli("verify", "--defs", write(ELU), "--json", "r.json", "--report", "r.html")
    assert re.search(r"(?m)^elu +pass", output)
    assert "\x1b" not in output
    document = json.loads((tmp_path / "r.json").read_text())
    assert document["ran_on"] in output
    [elu] = document["ops"]
    # The CPU computes exp(x) - 1, and so loses every digit near 0.
    assert elu["worst"]["ours"]["ulp"] < 4 < 1e6 < elu["worst"]["cpu"]["ulp"]
    page = (tmp_path / "r.html").read_text()
    assert page.count("<polyline") == 2
    assert not re.search(r"src=|<link|<script|href=\"[^#]", page)


def test_a_loss_of_digits_shows_its_steps_and_a_command_that_repeats_it(cli, write):
    naive = ELU.replace(
        "where(x > 0, x, alpha * expm1(x))",
        "|\n    e = exp(x)\n    where(x > 0, x, alpha * (e - 1))",
    )
    output = cli("verify", "--defs", write(naive, "my ops.yaml"), *FLOAT32, status=1)
    assert "ULP from the exact value, above 4" in output
    assert re.search(r"input: +x = -0\.0*1, alpha = 1\n +step: +e = 0\.9\d+ \(in float32, ", output)
    command = shlex.split(re.search(r"repeat: +(.*)", output)[1])
    assert re.search(r"got:.*\n.*", cli(*command[1:], status=1))[0] in output


def test_a_difference_from_the_cpu_fails_unless_it_is_declared(cli, write):
    text = """\
- op: softsign
  kernel: SoftsignKernel
  header: activation_kernel.h
  api: paddle.nn.functional.softsign
  inputs: [x]
  formula: where(isinf(x), sign(x), x / (1 + abs(x)))
"""
    assert "differs from Paddle's CPU" in cli("verify", "--defs", write(text), *FLOAT32, status=1)
    cli("verify", "--defs", write(text + region("differs", "isinf(x)")), *FLOAT32)


def test_a_wrong_gradient_fails_against_the_exact_derivative(cli, write):
    defs = write(fused("sin(x)", more="  grad: {formula: dout * cos(x) * 1.00001}\n"))
    assert "own_grad (float32" in cli("verify", "--defs", defs, *FLOAT32, status=1)


def test_a_kernel_that_did_not_run_fails(cli, write):
    defs = write(ELU.replace("functional.elu", "functional.celu"))
    assert "the generated kernel did not run" in cli("verify", "--defs", defs, *FLOAT32, status=1)


DISAGREEMENTS = {
    "type": (ELU.replace("float", "double"), "ops.yaml:7:19", "has type float, not double"),
    "count": (
        ELU.replace("  formula", "    beta: {type: float, default: 1}\n  formula"),
        "ops.yaml:2:11",
        "1 attribute, not 2",
    ),
    "function": (ELU.replace("EluKernel", "ELUKernel"), "ops.yaml:2:11", "declares no ELUKernel"),
    "header": (ELU.replace("activation_", "abs_"), "ops.yaml:3:11", "header: activation_kernel.h"),
    "no header": (
        ELU.replace("  header: activation_kernel.h\n", "").replace("float", "double"),
        "ops.yaml:1:7",
        "Paddle's elu takes",
    ),
    "unknown api": (
        ELU.replace("functional.elu", "functional.eluu"),
        "ops.yaml:4:8",
        "did you mean",
    ),
    "api through an import": (
        ELU.replace("nn.functional.elu", "hapi.hub.os.system"),
        "ops.yaml:4:8",
        "not a function of Paddle",
    ),
    "order": (
        "- op: hardtanh\n  kernel: HardTanhKernel\n  header: activation_kernel.h\n  inputs: [x]\n"
        "  attrs:\n    t_max: {type: float, default: 1}\n"
        "    t_min: {type: float, default: -1}\n  formula: x\n",
        "ops.yaml:6:19",
        "out of order",
    ),
}


@pytest.mark.parametrize(("text", "place", "words"), DISAGREEMENTS.values(), ids=DISAGREEMENTS)
def test_an_entry_that_disagrees_with_paddle_is_told_so(cli, write, tmp_path, text, place, words):
    write(text)
    output = cli("verify", "--defs", "ops.yaml", "--json", "r.json", status=2)
    assert place in output
    assert words in output
    assert len(output.splitlines()) < 8
    assert not (tmp_path / "r.json").exists()


def test_a_crash_and_a_hang_fail_only_their_own_rows(cli, tmp_path):
    cli("generate", "floor", "ceil", "sign")
    for op, harm in (("floor", "__builtin_trap();"), ("ceil", "for (;;) pause();")):
        path = tmp_path / f"generated/{op}_kernel.mm"
        path.write_text(path.read_text().replace("plan.Run();", harm))
    options = ("--kernels", "generated", "--timeout", 15, "--case", "simple", *FLOAT32)
    output = cli("verify", "floor", "ceil", "sign", *options, status=1)
    assert "floor (float32, case 'simple'): it crashed" in output
    assert "ceil (float32, case 'simple'): it hung" in output
    assert re.search(r"(?m)^sign +pass", output)


@pytest.fixture
def benchmarks(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    return import_module("mutants"), import_module("mutation")


@pytest.mark.linux
def test_mutated_formulas_are_caught(benchmarks, lowering):
    mutants, mutation = benchmarks
    kinds = {
        "softsign": mutants.SWAP,
        "hard_shrink": mutants.LOOSEN,
        "hardswish": mutants.CONSTANT,
        "relu6": mutants.GUARD,
    }
    texts = mutation.kernel_files(load(None, kinds), lowering)
    batch = [
        next(
            m
            for m in mutants.of_formula(op, lowering, f"{op}_kernel.mm", texts[f"{op}_kernel.mm"])
            if m.kind == kind
        )
        for op, kind in kinds.items()
    ]
    assert [outcome for _, outcome in mutation.outcomes(batch)] == ["caught"] * 4


@pytest.mark.linux
def test_a_tensor_formula_is_judged_on_its_constant(benchmarks, tmp_path):
    """The first comparison feeds only a sum that absorbs it. The last decides the result."""
    mutants, mutation = benchmarks
    file = "log_softmax_kernel.mm"
    text = mutation.kernel_files(load(None, ["log_softmax"]), "shader")[file]
    every = mutants.of_formula("log_softmax", "shader", file, text)
    absorbed, decisive = (each for each in every if each.kind == mutants.LOOSEN)
    assert list(mutation.outcomes([decisive])) == [(decisive, "caught")]
    for mutant in (absorbed, decisive):
        mutation.write_mutated(tmp_path, [mutant])
        assert mutation.is_equivalent(mutant, tmp_path) == (mutant is absorbed)


@pytest.mark.linux
@pytest.mark.parametrize("kind", ["offset ignored", "two buffers over one range"])
def test_a_mutated_support_header_is_caught(benchmarks, kind):
    mutants, mutation = benchmarks
    mutant = next(each for each in mutants.PLUMBING if each.kind == kind)
    assert list(mutation.outcomes([mutant])) == [(mutant, "caught")]


def test_the_sweep_finds_a_fault_at_a_single_input(write):
    defs = write(fused("where(x == 1.2345678, 0, x)", more="  exact: x\n"))
    index = int(np.float32(1.2345678).view(np.uint32)) >> 24
    [failure] = sweep(checker(defs, "own"), index).failures
    assert failure.inputs == {"x": "1.2345678"}
    clean = sweep(checker(defs, "own"), index + 1)
    assert (clean.failures, clean.values, clean.calls["own"] >= 256) == ([], 2**24, True)


def test_the_sweep_refuses_a_binary_op(cli):
    assert "atan2 is not one" in cli("verify", "--exhaustive", "atan2", status=2)


def test_a_filter_that_matches_nothing_is_not_a_pass(cli):
    assert "no case could run" in cli("verify", "relu", "--dtype", "int8", status=2)


@pytest.mark.parametrize(
    ("formula", "x", "exact"), [("exp(x) - 1", 1e-20, 1e-20), ("log(1 + exp(x))", 1e3, 1e3)]
)
def test_the_exact_value_survives_what_float64_does_not(write, formula, x, exact):
    root = load(write(fused(formula)))[0].exact["float"].root
    assert Evaluation({"x": np.array([x])}).exact(root) == pytest.approx([exact], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("got", "exact", "ulp"),
    [
        (1 + 2**-23, 1, 1),
        (1, 1 - 2**-25, 0.5),
        (0, 2**-40, 2**23),
        (math.nan, 1, math.inf),
        (math.inf, 1e39, 0),
        (0, 1e-31, 0),
    ],
)
def test_ulp(got, exact, ulp):
    assert ulp_error(np.float32([got]), np.float64([exact]), 0.0, 4.0) == [ulp]


@pytest.mark.linux
def test_a_missing_compiler_names_the_install_command(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert toolchain.APT_COMMAND in cli("verify", "relu", status=2)
    assert toolchain.APT_COMMAND in cli("doctor", status=2)


def test_a_missing_paddle_names_the_install_command(process):
    hide = (
        "import sys; sys.modules.update(paddle=None, numpy=None); import mpsgen.cli as c; c.main()"
    )
    for command in (
        ["verify"],
        ["probe"],
        ["bench"],
        ["new", "angle"],
        ["list", "--missing"],
        ["run", __file__],
    ):
        assert "help: pip install" in process("-c", hide, *command, status=2).stderr


def test_an_edit_rebuilds_one_op_and_a_damaged_cache_is_repaired(write, tmp_path):
    def build(number):
        text = ELU + fused(f"x * {number}").replace("own", f"own_{abs(hash(tmp_path))}")
        return build_entries(load(write(text)), "graph").library

    first = build(2)
    elu = {path: path.stat().st_mtime_ns for path in first.parent.glob("elu_kernel-*.o")}
    assert build(3) != first
    assert all(path.stat().st_mtime_ns == time for path, time in elu.items())
    whole = first.read_bytes()
    for path in (first, *first.parent.glob(f"own_{abs(hash(tmp_path))}_*.o")):
        path.write_bytes(path.read_bytes()[:100])
    assert len(build(2).read_bytes()) == len(whole)


def test_an_unusable_cache_is_explained(cli, write, monkeypatch):
    monkeypatch.setenv("MPSGEN_CACHE", str(write("", "file") / "cache"))
    assert "set MPSGEN_CACHE" in cli("verify", "relu", status=2)
