"""The checks of tensor entries, each given something wrong."""

import itertools
import random
import re
from dataclasses import replace

import pytest
from mpsgen import paths
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.formula.primitive import PRIMITIVES
from mpsgen.runtime.library import Library
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify, verify_together
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.checker import TensorChecker
from mpsgen.verify.tensor.draws import covering_pairs
from support import fused

FLOAT32 = "  dtypes: [float32]\n"


def changed(op, old, new):
    """A built-in entry with one piece of text replaced."""
    path = load(None, [op])[0].op.sources["op"].location.file
    before, start, rest = (paths.CATALOGUE / path).read_text().partition(f"- op: {op}\n")
    assert old in rest
    return before + start + rest.replace(old, new, 1)


def failures(path, op, lowering="graph", dtypes=()):
    entries = load(path, [op])
    checker = TensorChecker(entries[0], Library(build_entries(entries, lowering)), lowering)
    found = checker.check(dtypes).failures
    return "\n".join(line for failure in found for line in text.failure_lines(failure))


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
        "permute(x, axis)",
        "permute(reshape(x, [shape(x)[0], *shape(x)[1:]]), axis)",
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
    assert re.search(cause, failures(write(changed(op, old, new)), op, dtypes=("float32",)))


def test_a_branch_that_no_case_takes_fails(write):
    formula = "reduce_sum(x, [0]) if len(shape(x)) < 77 else x"
    assert "'len(shape(x)) < 77' was never False" in failures(
        write(fused(formula, more=FLOAT32)), "own"
    )


def test_an_entry_that_no_case_fits_fails(write):
    assert "nothing was compared" in failures(
        write(fused("reshape(x, [997])", more=FLOAT32)), "own"
    )


@pytest.mark.linux
def test_a_shader_variant_that_no_case_runs_fails(write, monkeypatch):
    path = write(fused("reduce_sum(x, [-1])", more=FLOAT32))
    assert not failures(path, "own", "shader")
    monkeypatch.setattr(TensorCases, "systems", lambda self: iter(()))
    assert "any_axis_wide never ran" in failures(path, "own", "shader")


def test_a_wrong_adjoint_is_seen(write, monkeypatch):
    wrong = replace(
        PRIMITIVES["_running_sum"], adjoints={"x": "_running_sum(dout, axes, exclusive, reverse)"}
    )
    monkeypatch.setitem(PRIMITIVES, "_running_sum", wrong)
    assert "finite differences" in failures(write(fused("cumsum(x, 0)", more=FLOAT32)), "own")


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
