"""Programs that stay finite on the CPU stay finite on our kernels, and a NaN stays visible."""

import numpy as np
import pytest
from mpsgen import activate
from mpsgen.entries.compile import load
from mpsgen.entries.subnormals import threshold_attributes
from verifying import failures

INF, NAN = np.inf, np.nan
OPS = [
    *("softmax", "log_softmax", "cross_entropy_with_softmax", "log", "clip", "scale", "divide"),
    *("full", "maximum", "max", "min", "gelu", "mean"),
]


@pytest.fixture(scope="module")
def active(lowering):
    return activate(OPS, lowering=lowering)


def assert_as_on_the_cpu(active, program, rtol=1e-5):
    expected = program().numpy()
    with active:
        got = program().numpy()
    np.testing.assert_allclose(got, expected, rtol)
    return got


@pytest.mark.parametrize("unlikely", [-120, -3e38, -INF])
def test_an_unlikely_class_keeps_the_cpus_floor(paddle, active, unlikely):
    functional, logits = paddle.nn.functional, paddle.to_tensor([[3, unlikely, 0.5]])
    label = paddle.to_tensor([[0.25, 0, 0.75]])
    for program in (
        lambda: functional.softmax(logits).log(),
        lambda: label * functional.log_softmax(logits),
        lambda: functional.cross_entropy(logits, label, soft_label=True),
        lambda: (functional.softmax(logits) * functional.log_softmax(logits)).sum(),
    ):
        assert np.isfinite(assert_as_on_the_cpu(active, program)).all()


@pytest.mark.parametrize(("logit", "loss"), [(-120, 120), (-3e38, 64), (-INF, 64)])
def test_the_loss_of_an_unlikely_class_is_true_unless_it_is_masked(paddle, active, logit, loss):
    functional, logits = paddle.nn.functional, paddle.to_tensor([[0.0, logit]])
    with active:
        assert functional.cross_entropy(logits, paddle.to_tensor([1])).item() == loss
        assert functional.log_softmax(logits)[0, 1].item() == -loss


def test_a_subnormal_guard_still_guards(paddle, active):
    zeros = paddle.zeros([3])
    for program in (
        lambda: zeros.clip(min=1e-39).log(),
        lambda: (zeros + 1e-39).log(),
        lambda: zeros / (zeros - 1e-39),
        lambda: paddle.maximum(zeros, paddle.full([1], 1e-39)).log(),
    ):
        # The guard becomes 2^-126, whose log is -87.3 where the CPU has -89.8.
        assert np.isfinite(assert_as_on_the_cpu(active, program, rtol=0.03)).all()


def test_a_subnormal_factor_is_left_to_the_cpu(paddle, active):
    x = paddle.to_tensor([1e38, -1e30])
    assert assert_as_on_the_cpu(active, lambda: x * 1e-40)[0] == pytest.approx(0.01, 1e-4)


def test_which_attributes_are_guards():
    entries = load(None, ["clip", "scale", "leaky_relu", "log_loss"])
    assert {entry.name: threshold_attributes(entry.forward) for entry in entries} == {
        "clip": {"min", "max"},
        "scale": {"bias"},
        "leaky_relu": set(),
        "log_loss": set(),
    }


def test_verify_sees_a_factor_that_is_treated_as_a_guard(monkeypatch):
    monkeypatch.setattr("mpsgen.entries.subnormals.threshold_attributes", lambda _: {"alpha"})
    [failure] = failures(None, "leaky_relu", "alpha=1e-40")
    assert "a subnormal attribute does not act as it does on the CPU" in failure.message


def gradient_of(paddle, function, values):
    x = paddle.to_tensor(values, stop_gradient=False)
    out = function(x)
    out.backward(paddle.full_like(out, 4))
    return x.grad


@pytest.mark.parametrize("name", ["max", "min"])
def test_the_gradient_of_an_extreme_shows_a_nan_in_its_own_row(paddle, active, name):
    def program():
        return gradient_of(paddle, lambda x: getattr(x, name)(1), [[2, NAN, 5], [1, 1, 3.0]])

    assert np.isnan(assert_as_on_the_cpu(active, program)).tolist() == [[True] * 3, [False] * 3]


def test_the_gradient_of_gelu_does_not_overflow(paddle, active):
    got = assert_as_on_the_cpu(
        active, lambda: gradient_of(paddle, paddle.nn.functional.gelu, [1e38, 20, NAN])
    )
    assert got[0] == 4


def test_a_mean_of_int64_does_not_wrap(paddle, active):
    nanoseconds = paddle.to_tensor([1_700_000_000_000_000_000] * 8)
    assert assert_as_on_the_cpu(active, nanoseconds.mean) == pytest.approx(1.7e18)
