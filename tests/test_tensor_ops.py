"""The tensor language, as a program and as `verify` see it."""

from pathlib import Path

import mpsgen
import numpy as np
import pytest
from mpsgen.entries.compile import load
from mpsgen.lowerings import LOWERINGS
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify_together

FORMS = Path(__file__).parent / "data/tensor-forms.yaml"
OPS = ["sum", "max", "layer_norm", "transpose", "sgd", "gather", "root_mean_square_norm"]


@pytest.fixture(scope="module")
def own(lowering):
    return mpsgen.activate(defs=FORMS, lowering=lowering).ops


@pytest.fixture
def active(lowering):
    with mpsgen.activate(OPS, lowering=lowering) as activation:
        yield activation


def test_every_form_verifies():
    requests = [Request(defs=FORMS, lowering=each, timeout=600) for each in LOWERINGS]
    for report in verify_together(load(FORMS), requests):
        assert report.passed, "\n".join(text.lines(report))


def test_an_rms_norm_is_paddles_arithmetic_with_autograd(paddle, active):
    def composed(x, weight):
        return x * paddle.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * weight

    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape) for shape in ((2, 3, 20), (20,), (2, 3, 20))]
    found = []
    for function, dtype in ((active.ops.root_mean_square_norm, "float32"), (composed, "float64")):
        x, weight, dout = (paddle.to_tensor(a, dtype, stop_gradient=False) for a in arrays)
        out = function(x, weight)
        found.append([out, *paddle.grad(out, [x, weight], dout)])
    for got, expected in zip(*found, strict=True):
        np.testing.assert_allclose(got.numpy(), expected.numpy(), 1e-5, 1e-6)


def test_a_fused_op_takes_a_list(paddle, own):
    first, second = (paddle.ones([2, size]) for size in (1, 3))
    second.stop_gradient = False
    out = own.join([first, second], axis=1)
    out.backward(paddle.arange(8.0).reshape([2, 4]))
    assert second.grad.tolist() == [[1, 2, 3], [5, 6, 7]]
    with pytest.raises(TypeError, match="a list of tensors"):
        own.join(first)


def test_a_fused_op_takes_options_and_gives_several_outputs(paddle, own):
    x = paddle.to_tensor([1.0, 3.0], stop_gradient=False)
    assert [each.item() for each in own.moments(x, kind="central")] == [1, 2]
    second, first = own.moments(x, paddle.to_tensor([2.0, 0.0]), along=0)
    assert (second.item(), first.item()) == (5, 1)
    with pytest.raises(Exception, match="only the first output"):
        (second + first).backward()
    with pytest.raises(RuntimeError, match="kind is 'odd', and must be one of raw, central"):
        own.moments(x, kind="odd")


def test_a_fused_op_updates_its_input_after_reading_it(paddle, own):
    param = paddle.to_tensor([8.0, 4.0])
    updated, change = own.decay(param, [0.25])
    assert updated is param and (param.tolist(), change.tolist()) == ([6, 3], [2, 1])


def test_layer_norm_is_stable_for_a_large_mean(paddle, active):
    x = paddle.to_tensor([[1e6 - 1, 1e6 + 1] * 2])
    got = paddle.nn.functional.layer_norm(x, [4], epsilon=0.0)
    assert got.tolist() == [[-1, 1, -1, 1]] and active.calls == {"layer_norm": 1}


def test_sgd_keeps_a_master_copy_that_float16_would_lose(active):
    param, master = np.ones(3, "float16"), np.ones(3, "float32")
    inputs = [param, np.float32([1e-4]), np.ones(3, "float16"), master]
    for _ in range(10):
        active.library.call("sgd", "float16", inputs, [True], [param, master])
    assert master == pytest.approx(0.999) and param == pytest.approx(0.999, abs=3e-4)


def test_an_optimizer_runs_sgd(paddle, active):
    weight = paddle.create_parameter(
        [2], "float32", default_initializer=paddle.nn.initializer.Constant(1)
    )
    (weight * weight).sum().backward()
    paddle.optimizer.SGD(0.25, [weight]).step()
    assert weight.tolist() == [0.5, 0.5] and active.calls["sgd"] == 1


@pytest.mark.parametrize(("own", "wanted"), [("float16", "float32"), ("float32", "float64")])
def test_the_gradient_of_a_sum_has_its_inputs_dtype(paddle, active, own, wanted):
    x = paddle.ones([3], own)
    x.stop_gradient = False
    paddle.sum(x, dtype=wanted).backward()
    assert x.grad.numpy().dtype == own and x.grad.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("op", "attrs", "cause"),
    [
        ("sum", [(2,), "undefined", False], r"axis 2 is outside \[-2, 1\]"),
        ("max", [(0, -2), False], "name one axis twice"),
        ("transpose", [(1,)], "name one axis twice"),
    ],
)
def test_a_bad_axis_is_a_paddle_error_and_nothing_is_written(active, op, attrs, cause):
    out = np.zeros(2, "float32")
    with pytest.raises(RuntimeError, match=f"MPS kernel {op}: .*{cause}"):
        active.library.call(op, "float32", [np.ones((2, 2), "float32")], attrs, [out])
    assert not out.any()


@pytest.mark.parametrize("index", [3, -4, 2**40])
def test_an_index_out_of_range_is_a_paddle_error(paddle, lowering, index):
    with mpsgen.activate(OPS, lowering=lowering), pytest.raises(IndexError, match="is outside"):
        paddle.gather(paddle.ones([3, 2]), paddle.to_tensor([0, index]))
