"""Entries that are wrong on purpose. Each must fail, and the message must name the cause."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from mpsgen.entries.compile import load
from mpsgen.formula.primitive import PRIMITIVES, Pointwise
from mpsgen.verify.pointwise import gradient_check
from mpsgen.verify.pointwise.cases import Cases
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify
from support import ELU, fused
from verifying import region

FOLDER = Path(__file__).parent / "data/wrong-entries"
CAUSES = {
    "large-dout": "relu6_grad .*large dout",
    "middling-integers": "differs from Paddle's CPU",
    "mistyped-constant": "definition disagrees with Paddle's float64 kernel",
    "negative-attribute": "decimals=-1",
    "nothing-compared": "nothing was compared.*'requires'",
    "region-covers-all": "'differs' covers values on which no independent reference",
    "scale-dwarfs-result": "dwarfs the result",
    "undefined-flipped": "'undefined' covers",
    "zero-near-zero": "definition disagrees with Paddle's float64 kernel",
    "region-covers-a-stretch": "'differs' covers ordinary values",
    "gradient-in-a-region": "tanh_grad",
    "zero-attribute": "alpha=0",
    "long-row": "33001",
    "dtype-that-the-cpu-lacks": "int16",
    "bound-dwarfs-result": "dwarfs the result",
    "dout-not-finite": "dout is not finite",
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """One catalogue holds them all, so that Paddle starts once."""
    path = tmp_path_factory.mktemp("wrong") / "ops.yaml"
    path.write_text("".join((FOLDER / f"{name}.yaml").read_text() for name in CAUSES))
    results = verify(load(path), Request(defs=path, timeout=600)).results
    return {name: result.failures for name, result in zip(CAUSES, results, strict=True)}


@pytest.mark.parametrize("name", CAUSES)
def test_it_fails_and_names_the_cause(failures, name):
    assert failures[name]
    assert re.search(CAUSES[name], next(text.failure_lines(failures[name][0])))


def test_every_file_is_tried():
    assert {path.stem for path in FOLDER.iterdir()} == {*CAUSES, "another-kernels-name"}


def test_another_ops_function_is_refused(cli):
    output = cli("verify", "--defs", FOLDER / "another-kernels-name.yaml", status=2)
    assert "Paddle registers SinhKernel for sinh, not CoshKernel" in output


def test_a_pass_says_what_it_does_not_cover(cli, write, tmp_path):
    defs = write(ELU + region("differs", "x > 1e30") + fused("x * x"))
    output = cli("verify", "--defs", defs, "--dtype", "float32", "--report", "a.md")
    assert re.search(r"(?m)^elu +pass .* float64 ", output)
    assert re.search(r"(?m)^own +pass .* nothing ", output)
    assert re.search(r"ops with waived values: [12]", output)
    report = (tmp_path / "a.md").read_text()
    assert re.search(r"(?m)^\| elu .*differs \d\.\d%", report)
    assert re.search(r"(?m)^\| own .*no independent reference", report)


def test_a_special_function_can_be_the_definition(cli, write):
    exact = "  dtypes: [float32]\n  exact: erfc(clamp(x, -0.25, 0.25))\n"
    cli("verify", "--defs", write(fused("1 - erf(clamp(x, -0.25, 0.25))", more=exact)))
    cli("verify", "--defs", write(fused("1 - clamp(x, -0.25, 0.25)", more=exact)), status=1)
    assert "no kernel can compute lgamma" in cli(
        "generate", "--defs", write(fused("lgamma(x)")), status=2
    )


def gradient_check_failures(write, function):
    arguments = ", ".join(function.params)
    more = f"  exact: {function.name}({arguments})\n"
    [entry] = load(write(fused(" + ".join(function.params), arguments, more)))
    case = Cases(entry, "float32").simple()
    # A count of decimals is whole, and so has no derivative.
    outputs = [output for output in entry.gradient.outputs if output.of != "decimals"]
    return [failure for output in outputs if (failure := gradient_check.check(entry, output, case))]


def is_real_function(each):
    takes_numbers = all("Number" in parameter.type for parameter in each.parameters)
    return isinstance(each, Pointwise) and each.exact and each.derivatives and takes_numbers


DIFFERENTIABLE = [each for each in PRIMITIVES.values() if each.is_public and is_real_function(each)]


@pytest.mark.parametrize("function", DIFFERENTIABLE, ids=lambda function: function.name)
def test_a_derivative_in_the_table_follows_finite_differences(write, function):
    assert not gradient_check_failures(write, function)


def test_a_wrong_derivative_in_the_table_is_seen(write, monkeypatch):
    wrong = replace(PRIMITIVES["i0"], derivatives={"x": "1.000001 * i1(x)"})
    monkeypatch.setitem(PRIMITIVES, "i0", wrong)
    assert "finite differences" in gradient_check_failures(write, wrong)[0].message
