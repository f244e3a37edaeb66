"""The checks of tensor entries, each given something wrong."""

import itertools
import random
from dataclasses import replace

import pytest
from mpsgen.entries.compile import load
from mpsgen.formula.primitive import PRIMITIVES
from mpsgen.verify.session import Request, verify, verify_together
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.draws import covering_pairs
from support import fused
from verifying import changed, failures, printed


def report(write, formula, lowering="graph"):
    """On a fused op. No dtype is named, since only then must every branch and variant run."""
    defs = write(fused(formula, more="  dtypes: [float32]\n"))
    return printed(failures(defs, "own", dtypes=(), lowering=lowering))


WRONG = {
    "biased": (
        "mean_all",
        "reduce_mean(x, axes(x), keep=False)",
        "reduce_sum(x, axes(x), keep=False) / (prod(shape(x)) + 1)",
        "definition of out disagrees",
    ),
    "keepdim ignored": ("max", "keep=keep_dim", "keep=False", "shape or the dtype of out"),
    "flags swapped": (
        "cumsum",
        "exclusive, reverse)",
        "reverse, exclusive)",
        "definition of out disagrees",
    ),
    "hidden output": (
        "huber_loss",
        "residual = label - input",
        "residual = input - label",
        "definition of residual",
    ),
    "one pass": (
        "layer_norm",
        "reduce_mean(centred * centred, inner, keep=False)",
        "reduce_mean(x * x, inner, keep=False) - mean * mean",
        "cancels where the op itself does not",
    ),
    "stated gradient": ("logsumexp", "(weight / total)", "weight", "finite differences"),
    "too strict": (
        "transpose",
        "permute(x, axis",
        "permute(reshape(x, [shape(x)[0], *shape(x)[1:]]), axis",
        "Paddle takes this call",
    ),
    "excused": (
        "mean_all",
        "keep=False)\n",
        "keep=False) * 2\n  differs: [{where: 'True', reason: None.}]\n",
        "covers ordinary values",
    ),
    "scale": (
        "mean_all",
        "keep=False)\n",
        "keep=False)\n  accuracy: {scale: 1e6, reason: None.}\n",
        "dwarfs the result",
    ),
}


@pytest.mark.parametrize(("op", "old", "new", "cause"), WRONG.values(), ids=WRONG)
def test_a_wrong_entry_fails_and_names_the_cause(write, op, old, new, cause):
    assert cause in printed(failures(write(changed(op, (old, new))), op))


def test_a_branch_that_no_case_takes_fails(write):
    formula = "reduce_sum(x, [0]) if len(shape(x)) < 77 else x"
    assert "'len(shape(x)) < 77' was never False" in report(write, formula)


def test_an_entry_that_no_case_fits_fails(write):
    assert "nothing was compared" in report(write, "reshape(x, [997])")


@pytest.mark.linux
def test_a_shader_variant_that_no_case_runs_fails(write, monkeypatch):
    assert not report(write, "reduce_sum(x, [-1])", "shader")
    monkeypatch.setattr(TensorCases, "systems", lambda self: iter(()))
    assert "any_axis_wide never ran" in report(write, "reduce_sum(x, [-1])", "shader")


def test_a_wrong_adjoint_is_seen(write, monkeypatch):
    wrong = replace(
        PRIMITIVES["_running_sum"], adjoints={"x": "_running_sum(dout, axes, exclusive, reverse)"}
    )
    monkeypatch.setitem(PRIMITIVES, "_running_sum", wrong)
    assert "finite differences" in report(write, "cumsum(x, 0)")


def test_every_pair_of_options_is_drawn():
    factors = {"a": "xyz", "b": (0, 1), "c": "pqrs", "d": (None, True)}
    choices = list(covering_pairs(factors, random.Random(0)))
    assert len(choices) < 20
    for first, second in itertools.combinations(factors, 2):
        pairs = {(choice[first], choice[second]) for choice in choices}
        assert pairs == set(itertools.product(factors[first], factors[second]))


def test_kernels_that_share_expected_values_are_each_judged(cli, tmp_path):
    cli("generate", "prod", "--out", "wrong")
    path = tmp_path / "wrong/prod_grad_kernel.mm"
    path.write_text(path.read_text().replace("divisionWithPrimary", "additionWithPrimary"))
    entries, right = load(None, ["prod"]), Request(dtypes=("float32",))
    wrong, forward = replace(right, kernels=path.parent), replace(right, no_grad=True)
    reports = verify_together(entries, [forward, right, wrong, right])
    assert [report.passed for report in reports] == [True, True, False, True]
    assert {each.kernel for each in reports[2].results[0].failures} == {"prod_grad"}
    assert reports[3].results == verify(entries, right).results
