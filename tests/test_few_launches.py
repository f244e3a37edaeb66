"""The kernels of a training step make few launches, and gradients use the saved statistics."""

import mpsgen
import numpy as np
import pytest
from mpsgen.entries.compile import load
from mpsgen.errors import CatalogueError
from mpsgen.runtime.tensors import import_paddle
from support import fused
from verifying import changed, failures, printed

pytestmark = pytest.mark.linux
paddle = import_paddle()
F = paddle.nn.functional

OPS = [
    *("layer_norm", "batch_norm", "matmul", "conv2d", "pool2d"),
    *("add_n", "cross_entropy_with_softmax"),
]


@pytest.fixture(scope="module", params=["graph", "shader"])
def activation(request):
    return mpsgen.activate(OPS, lowering=request.param, capture=False)


def normal(shape, mean=0.0, seed=0):
    values = np.random.default_rng(seed).normal(mean, 1, shape).astype("float32")
    return paddle.to_tensor(values, stop_gradient=False)


def batch_norm(x, scale, bias, **options):
    mean, variance = paddle.zeros(scale.shape, x.dtype), paddle.ones(scale.shape, x.dtype)
    return F.batch_norm(x, mean, variance, scale, bias, **{"training": True, **options})


def layer_norm(x, scale, bias):
    return F.layer_norm(x, scale.shape, scale, bias)


def cross_entropy(logits):
    labels = paddle.to_tensor(np.arange(len(logits))[:, None])
    return paddle._C_ops.cross_entropy_with_softmax(logits, labels, False, True, True, -100, -1)[1]


def product(**flags):
    return lambda x, y: paddle.matmul(x, y, **flags)


# By name: the call, its inputs' shapes, and the most launches of its gradient.
GRADIENTS = {
    "layer_norm": (layer_norm, [(4, 130, 96), (96,), (96,)], 3),
    "batch_norm": (batch_norm, [(4, 2, 100, 100), (2,), (2,)], 2),
    "batch_norm, channels last": (
        lambda *inputs: batch_norm(*inputs, data_format="NHWC"),
        [(4, 50, 50, 8), (8,), (8,)],
        3,
    ),
    "batch_norm, frozen": (
        lambda *inputs: batch_norm(*inputs, use_global_stats=True),
        [(4, 2, 100, 100), (2,), (2,)],
        3,
    ),
    "matmul": (product(), [(5, 6), (6, 7)], 2),
    "matmul, both transposed": (product(transpose_x=True, transpose_y=True), [(6, 5), (7, 6)], 2),
    "attention scores": (product(transpose_y=True), [(2, 3, 5, 6), (2, 3, 7, 6)], 2),
    "linear": (product(), [(3, 5, 6), (6, 7)], 2),
    "tied weights": (product(transpose_y=True), [(3, 5, 6), (7, 6)], 2),
    "conv2d": (F.conv2d, [(2, 3, 8, 8), (4, 3, 3, 3)], 2),
    "max pooling": (lambda x: F.max_pool2d(x, 3, 2, 1), [(2, 3, 9, 9)], 2),
    "cross entropy": (cross_entropy, [(6, 40)], 1),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_a_gradient_takes_few_launches(activation, name):
    call, shapes, most = GRADIENTS[name]
    inputs = [normal(shape, seed=seed) for seed, shape in enumerate(shapes)]
    result = call(*inputs)
    dout = normal(result.shape, seed=9)
    expected = paddle.grad(result, inputs, dout)
    with activation:
        result = call(*inputs)
        before = activation.launches
        got = paddle.grad(result, inputs, dout)
        assert 0 < activation.launches - before <= most
    for ours, theirs in zip(got, expected, strict=True):
        size = np.abs(theirs.numpy()).max()
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-4 * size)


@pytest.mark.parametrize(("shape", "most"), [((2, 2, 4, 4), 1), ((4, 2, 100, 100), 2)])
def test_batch_norm_updates_its_statistics_in_the_same_launch(shape, most):
    x, layers = normal(shape, mean=3), [paddle.nn.BatchNorm2D(2), paddle.nn.BatchNorm2D(2)]
    layers[0](x)
    with mpsgen.activate(OPS, lowering="shader", capture=False) as active:
        before = active.launches
        layers[1](x)
        assert 0 < active.launches - before <= most
    for name in ("_mean", "_variance"):
        expected, got = (getattr(layer, name).numpy() for layer in layers)
        np.testing.assert_allclose(got, expected, rtol=1e-4)


@pytest.mark.parametrize("soft", [False, True])
def test_cross_entropy_is_one_stage(activation, soft):
    """Two or three small launches check hard labels, and pick their logits."""
    logits = normal((6, 40))
    labels = F.softmax(normal((6, 40))) if soft else paddle.to_tensor(np.arange(6)[:, None])
    with activation:
        before = activation.launches
        paddle._C_ops.cross_entropy_with_softmax(logits, labels, soft, True, True, -100, -1)
        assert 0 < activation.launches - before <= (1 if soft else 4)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_tensors_are_added_in_one_launch(activation, count):
    terms = [normal((5, 7), seed=seed) for seed in range(count)]
    with activation:
        before = activation.launches
        got = paddle.add_n(terms)
        assert activation.launches - before == 1
    np.testing.assert_array_equal(got.numpy(), sum(term.numpy() for term in terms))


@pytest.mark.parametrize(("call", "size"), [(batch_norm, 2), (layer_norm, 100)])
def test_a_norm_is_accurate_for_a_large_mean(activation, call, size):
    """E[x^2] - E[x]^2 would be off by several times the variance."""
    inputs = [normal((4, 2, 100, 100), mean=1e4), normal([size]), normal([size])]
    dout = normal(inputs[0].shape, seed=1)
    wide = [each.astype("float64") for each in inputs]
    exact = call(*wide)
    expected = [exact, *paddle.grad(exact, wide, dout.astype("float64"))]
    with activation:
        result = call(*inputs)
        got = [result, *paddle.grad(result, inputs, dout)]
    for ours, theirs in zip(got, expected, strict=True):
        # In float32, the mean itself is rounded to a thousandth of the deviation.
        size = np.abs(theirs.numpy()).max()
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=2e-3 * size)


@pytest.mark.parametrize("lowering", ["graph", "shader"])
def test_a_variance_under_a_branch_joins_its_stage(write, lowering):
    formula = "x * reduce_variance(x, axis) if own else x + 1"
    axis, own = "{type: int, default: -1, axis_of: x}", "{type: bool, default: true}"
    attrs = f"  attrs: {{axis: {axis}, own: {own}}}\n"
    defs = write(fused(formula, more=attrs))
    [entry] = load(defs)
    stages = [call.stage for call in entry.forward.plans[0].calls.values()]
    assert [stage.is_per_row for stage in stages] == [(False,), (False,)]
    assert not printed(failures(defs, "own", lowering=lowering))


def test_a_variance_of_integers_is_a_mistake(write):
    defs = write(fused("reduce_variance(x, 0)", more="  dtypes: [int]\n"))
    with pytest.raises(CatalogueError, match="reduce_variance does not work on integer"):
        load(defs)


def test_one_formula_must_assign_every_gradient(write):
    defs = write(changed("layer_norm", ("dbias =", "other =")))
    with pytest.raises(CatalogueError, match="the formula does not give 'dbias'"):
        load(defs)
