"""Windows and concatenation as shaders: they match the CPU, in few launches, at any size."""

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.tensors import import_paddle

pytestmark = pytest.mark.linux
paddle = import_paddle()
F = paddle.nn.functional
OPS = ["depthwise_conv2d", "pool2d", "concat", "stack", "split"]


@pytest.fixture(scope="module")
def activation():
    return mpsgen.activate(OPS, lowering="shader")


def whole_numbers(shape, seed=0):
    """Their sums are exact in any order, and many of them tie."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype("float32")


def both_ways(call, *arrays):
    inputs = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
    out = call(*inputs)
    gradients = paddle.grad(out, inputs, paddle.to_tensor(whole_numbers(out.shape, 7)))
    return [each.numpy() for each in (out, *gradients)]


def depthwise(stride=(1, 1), padding=(1, 1), dilation=(1, 1)):
    return lambda x, filter: paddle._C_ops.depthwise_conv2d(
        x, filter, stride, padding, "EXPLICIT", x.shape[1], dilation, "NCHW"
    )


@pytest.mark.parametrize(
    ("shape", "size", "options"),
    [
        ((3, 17, 101, 103), (3, 3), {}),
        ((5, 33, 7, 7), (5, 5), {"padding": (2, 2)}),
        ((2, 3, 30, 23), (3, 3), {"stride": (2, 2)}),
        ((2, 3, 30, 23), (5, 4), {"stride": (3, 2), "padding": (2, 0, 1, 3)}),
        ((2, 3, 19, 23), (2, 2), {"stride": (4, 3), "padding": (0, 0)}),
        ((2, 3, 19, 23), (7, 7), {"padding": (3, 3)}),
        ((2, 3, 19, 23), (9, 11), {"stride": (1, 2), "padding": (4, 5)}),
        ((2, 3, 19, 23), (3, 3), {"dilation": (2, 3)}),
    ],
)
def test_a_depthwise_convolution_and_its_gradients(activation, shape, size, options):
    arrays = whole_numbers(shape), whole_numbers((shape[1], 1, *size), 1)
    with activation, activation.library.emulator.counting() as counts:
        got = both_ways(depthwise(**options), *arrays)
    assert counts["dispatches"] == 1 + 3
    np.testing.assert_equal(got, both_ways(depthwise(**options), *arrays))


def test_an_infinite_weight_reaches_only_the_pixels_under_it(activation):
    filter = np.ones((2, 1, 3, 3), "float32")
    filter[:, :, 0, 0] = np.inf
    arrays = whole_numbers((1, 2, 5, 5)), filter
    with activation:
        _, dx, _ = both_ways(depthwise(), *arrays)
    assert np.isfinite(dx[..., -1, :]).all() and np.isfinite(dx[..., -1]).all()
    assert not np.isfinite(dx[..., :-1, :-1]).any()


POOLS = {
    "max, overlapping": lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "max, a wide window": lambda x: F.max_pool2d(x, 9, 1, 4),
    "max, a long stride": lambda x: F.max_pool2d(x, 7, 5, 2),
    "mean, overlapping": lambda x: F.avg_pool2d(x, [3, 4], [1, 3], 1),
    "mean with padding": lambda x: F.avg_pool2d(x, 3, 2, 1, exclusive=False),
    "mean, uneven bins": lambda x: F.adaptive_avg_pool2d(x, [7, 5]),
}


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize("shape", [(2, 3, 23, 19), (3, 17, 101, 103)])
def test_pooling_and_its_gradient(activation, name, shape):
    x = whole_numbers(shape)
    with activation:
        got = both_ways(POOLS[name], x)
    assert activation.calls["pool2d_grad"]
    for ours, theirs in zip(got, both_ways(POOLS[name], x), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-6)


def test_a_new_size_of_image_compiles_nothing(activation):
    def run(shape):
        x = whole_numbers(shape)
        both_ways(depthwise(), x, whole_numbers((shape[1], 1, 3, 3)))
        F.max_pool2d(paddle.to_tensor(x), 3, 2)
        paddle.concat([paddle.to_tensor(x)] * 2, 1)
        return activation.library.emulator["shaders_compiled"]

    with activation:
        assert run((1, 2, 5, 5)) == run((3, 17, 100, 104))


@pytest.mark.parametrize(
    ("widths", "launches"), [([8, 4, 12], 1), ([3, 0, 1, 1030], 1), ([1, 2, 3] * 7, 2)]
)
def test_concat_copies_many_parts_at_once(activation, widths, launches):
    parts = [whole_numbers((5, width), seed) for seed, width in enumerate(widths)]
    with activation, activation.library.emulator.counting() as counts:
        got = paddle.concat([paddle.to_tensor(part) for part in parts], 1)
    assert counts["dispatches"] == launches
    np.testing.assert_array_equal(got.numpy(), np.concatenate(parts, 1))
