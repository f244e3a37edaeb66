"""A declared difference is never for the worse: `verify` and `run --compare` both enforce it."""

import numpy as np
import pytest
from mpsgen import activate
from mpsgen.runtime.listener import listening
from mpsgen.verify.never_worse import is_worse
from mpsgen.workflows.compare import Comparison
from verifying import changed, failures, printed, region

INF, NAN = np.inf, np.nan
NO_REFERENCE = "no independent reference prefers ours"


@pytest.mark.parametrize(
    ("ours", "cpu", "float64", "library", "has_nan_input", "expected"),
    [
        (1, 2, 1, None, False, False),
        (1, 2, 2, None, False, True),
        (1, 2, 2, 1, False, False),
        (NAN, 2, 2, None, False, True),
        (NAN, 2, 2, None, True, False),
        (NAN, 2, NAN, None, False, False),
        (-INF, -64, -64, None, False, True),
        (INF, 3e38, 1e39, None, False, False),
        (0, NAN, NAN, None, False, False),
        (0, NAN, NAN, None, True, True),
        (NAN, INF, INF, None, False, True),
        (7, INF, 3, None, False, True),
        (7, -INF, -INF, -INF, False, True),
    ],
)
def test_the_rule(ours, cpu, float64, library, has_nan_input, expected):
    worse = is_worse(
        np.float32([ours]),
        np.float32([cpu]),
        allowed=1e-6,
        has_nan_input=np.array([has_nan_input]),
        float64=np.float64([float64]),
        library=None if library is None else np.float64([library]),
    )
    assert worse.tolist() == [expected]


NO_FLOOR = ("where(gap < -64, -64, gap)", "gap")
NO_MASK = [("where(gap < -1e20, -64, gap)", "gap"), ("-1e20 <= x - reduce_max", "x - reduce_max")]
ELU = "where(x > 0, x,"
# By name: the op, its replacements, a key to add, and what the failure must say.
WRONG = {
    "finite, but wrong": (
        "elu",
        [(ELU, "where(x > 0, minimum(x, 1e30),")],
        region("differs", "x > 1e30"),
        NO_REFERENCE,
    ),
    "NaN for a large input": (
        "elu",
        [(ELU, "where(x > 0, where(x > 1e30, nan, x),")],
        region("differs", "x > 1e30"),
        NO_REFERENCE,
    ),
    "undefined float": (
        "elu",
        [(ELU, "where(x > 0, minimum(x, 1e30),")],
        region("undefined", "x > 1e30"),
        "'undefined' covers values for which Paddle returns a result",
    ),
    "gradient that overflows": (
        "gelu",
        [("* bounded * gaussian(x)", "* (4 * x) * gaussian(x) / 4")],
        "",
        NO_REFERENCE,
    ),
    "no floor": ("softmax", [NO_FLOOR], "", "definition of out disagrees"),
    "no floor, declared": ("log_softmax", NO_MASK, "", NO_REFERENCE),
    "wrong below the floor": (
        "log_softmax",
        [("-64, gap)", "-64, where(gap < -64, 3 * gap, gap))")],
        "",
        NO_REFERENCE,
    ),
    "undefined flags": (
        "logsumexp",
        [("largest + log(total)", "largest + log(total) + (1 if keepdim else 0)")],
        region("undefined", "keepdim"),
        "'undefined' covers a call that Paddle defines",
    ),
    "integers that wrap": ("mean", [("> 2**62", "> 2**62 and rough == 0")], "", NO_REFERENCE),
}


@pytest.mark.parametrize(("op", "replacements", "more", "cause"), WRONG.values(), ids=WRONG)
def test_verify_fails_a_region_that_hides_a_fault(write, op, replacements, more, cause):
    path = write(changed(op, *replacements, more=more))
    dtypes = ("int64",) if op == "mean" else ("float32",)
    found = failures(path, op, dtypes=dtypes)
    # Only gelu's fault is in the gradient.
    assert cause in printed(each for each in found if each.kernel == op or op == "gelu")


def test_verify_fails_a_gradient_that_hides_a_nan(write):
    formula = """
    formula: |
      along = dims or axes(x)
      is_largest = x == reduce_max(x, along)
      ties = reduce_sum(where(is_largest, 1, 0), along)
      where(is_largest, reshape(dout, shape(ties)) / ties, 0)"""
    path = write(changed("max", ("takes: [x, out]", "takes: [x, out]" + formula)))
    assert "hides an input's NaN" in printed(failures(path, "max"))


@pytest.fixture
def compared(call_counter):
    def verdicts(program, *ops, defs=None):
        active = activate(list(ops), defs=defs)
        comparison = Comparison(active.library, active.entries, call_counter)
        kernels = [kernel for entry in active.entries for kernel in entry.kernels]
        with active, listening(active.library, kernels, comparison.see):
            program()
        return {name: finding.verdict for name, finding in comparison.findings.items()}

    return verdicts


def test_compare_fails_an_infinity_in_a_declared_region(paddle, compared, write):
    defs = write(changed("log_softmax", *NO_MASK))
    x = paddle.to_tensor([1, -INF, 2], "float32")
    verdicts = compared(lambda: paddle.nn.functional.log_softmax(x), "log_softmax", defs=defs)
    assert verdicts["log_softmax"].startswith("UNDECLARED")
    assert NO_REFERENCE in verdicts["log_softmax"]


def test_compare_accepts_declared_differences_that_are_for_the_better(paddle, compared):
    def program():
        functional = paddle.nn.functional
        paddle.erfinv(paddle.to_tensor([2.0]))
        paddle.equal(paddle.to_tensor([1e-20]), paddle.to_tensor([0.0]))
        paddle.logsumexp(paddle.to_tensor([INF, 1]))
        functional.maxout(paddle.to_tensor([1, NAN, 0]).reshape([1, 3, 1, 1]), 3)
        paddle.to_tensor([2**24 + 1, 2**24 + 1]).mean()
        paddle.to_tensor([0.0, 2, 3], stop_gradient=False).prod().backward()

    verdicts = compared(program, "erfinv", "equal", "logsumexp", "maxout", "mean", "prod")
    assert verdicts.pop("prod") == "same"
    assert len(verdicts) == 6 and all(each.startswith("declared") for each in verdicts.values())


def test_compare_accepts_a_result_that_is_only_rounding(paddle, compared):
    values = np.random.default_rng(0).random(20_000)
    x = paddle.to_tensor(1000 * (values - values.mean()), "float32")
    assert compared(x.sum, "sum")["sum"].startswith("rounding")


def test_compare_does_not_call_needless_cancellation_rounding(paddle, compared, write):
    naive = ("reduce_sum(x * x, axes(x))", "reduce_sum((x * x + 1e6) - 1e6, axes(x))")
    defs = write(changed("squared_l2_norm", naive))
    x = paddle.to_tensor([0.1, 0.2, 0.3])
    verdicts = compared(lambda: paddle._C_ops.squared_l2_norm(x), "squared_l2_norm", defs=defs)
    assert verdicts["squared_l2_norm"].startswith("UNDECLARED")


def test_compare_judges_a_gradient_whose_kernel_is_not_given_the_input(paddle, compared):
    """A softmax adds up to 1, so with a constant dout its gradient is only rounding."""
    random = np.random.default_rng(0)
    x = paddle.to_tensor(random.normal(size=(4, 300)), "float32", stop_gradient=False)

    def program():
        paddle.nn.functional.softmax(x).backward(paddle.full([4, 300], 1e6))

    verdict = compared(program, "softmax")["softmax_grad"]
    assert "rounding" in verdict and "UNDECLARED" not in verdict
