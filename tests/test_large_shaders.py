"""The shader variants for large work: each is reached, at awkward sizes, and matches the CPU."""

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.tensors import import_paddle, without_views
from support import check_replay

pytestmark = pytest.mark.linux
paddle = import_paddle()
F = paddle.nn.functional


def depthwise(x, size, **options):
    weights = paddle.to_tensor(np.arange(3 * size * size).reshape(3, 1, size, size) % 7 - 3.0)
    return F.conv2d(x, weights.astype(x.dtype), groups=3, **options)


def global_max(x):
    return F.adaptive_max_pool2d(x, 1, return_mask=True)


def scan(exclusive, reverse):
    return lambda x: paddle._C_ops.cumsum(x, -1, False, exclusive, reverse)


def gradient_of(shape):
    """That of a factor which is broadcast over x."""

    def call(x):
        factor = paddle.ones(shape)
        factor.stop_gradient = False
        return paddle.grad(x * factor, factor, x)[0]

    return call


# By name: the variant, the input's shape, and the call.
CALLS = {
    "sum of all": ("split_finish", (9, 4100), paddle.sum),
    "sum of an odd length": ("split_finish", (3, 16387), lambda x: x.sum(1)),
    "sum around an axis": ("split_finish", (5, 2, 3301), lambda x: x.sum([0, 2])),
    "first of equal maxima": ("split_finish", (2, 16400), lambda x: x.argmax(1)),
    "sum of columns": ("split_finish", (2, 1399, 12), lambda x: x.sum(1)),
    "sum of odd columns": ("split_finish", (9001, 3), lambda x: x.sum(0)),
    "minimum of columns": ("held", (67, 3, 164), lambda x: x.argmin(0)),
    "sum of two leading axes": ("split_finish", (37, 2, 61, 8), lambda x: x.sum([0, 2])),
    "sum of short odd rows": ("held", (131, 49), lambda x: x.sum(1)),
    "sum of odd planes": ("held", (9, 13, 49), lambda x: x.sum([0, 2])),
    "gradient of a scalar": ("split_finish", (7, 4999), gradient_of([1])),
    "gradient of a row": ("split_finish", (1399, 20), gradient_of([20])),
    "gradient of a channel": ("held", (6, 5, 14, 14), gradient_of([5, 1, 1])),
    "gradient of a gate": ("held", (6, 17, 7, 7), gradient_of([6, 17, 1, 1])),
    "running sum": ("streamed_scan", (51, 644), scan(False, False)),
    "running sum, backwards": ("streamed_scan", (51, 644), scan(True, True)),
    "long running sum": ("split_scan", (3, 5003), scan(False, False)),
    "long running sum, backwards": ("split_scan", (3, 5004), scan(True, True)),
    "running sum of columns": ("split_scan", (701, 44), lambda x: x.cumsum(0)),
    "running sum of odd columns": ("streamed_scan", (9, 21, 45), lambda x: x.cumsum(1)),
    "transpose": ("tiled_transpose", (3, 68, 164), lambda x: x.transpose([0, 2, 1])),
    "channels last": ("tiled_transpose", (2, 20, 23, 36), lambda x: x.transpose([0, 2, 3, 1])),
    "axes reversed": ("tiled_transpose", (20, 47, 36), lambda x: x.transpose([2, 1, 0])),
    "heads": ("vectorized_view", (3, 7, 131, 12), lambda x: x.transpose([0, 2, 1, 3])),
    "odd planes": ("vectorized_view", (9, 77, 7, 7), lambda x: x * x[0, :, :1, :1]),
    "odd rows": ("vectorized_view", (331, 101), lambda x: x - x[0]),
    "rows of 7": ("vectorized_view", (4999, 7), lambda x: x - x[:, :1]),
    "per channel": ("vectorized_view", (3, 11, 1004), lambda x: x * x[0, :, :1]),
    "max pooling": (
        "register_blocked",
        (1, 3, 107, 103),
        lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    ),
    "mean of the image": (
        "register_blocked",
        (1, 3, 9, 1300),
        lambda x: F.avg_pool2d(x, [3, 2], 1, [1, 1]),
    ),
    "mean with padding": (
        "register_blocked",
        (1, 3, 107, 103),
        lambda x: F.avg_pool2d(x, 2, 2, 1, exclusive=False),
    ),
    "depthwise": ("register_blocked", (2, 3, 61, 59), lambda x: depthwise(x, 3, padding=1)),
    "depthwise, strided": (
        "register_blocked",
        (2, 3, 71, 79),
        lambda x: depthwise(x, 5, stride=[2, 1], padding=[2, 0, 1, 3]),
    ),
    "global maximum": ("reduction_combine", (1, 2, 131, 257), lambda x: global_max(x)[0]),
    "first index of it": ("reduction_combine", (1, 2, 131, 257), lambda x: global_max(x)[1]),
    "large bins": ("reduction_combine", (1, 1, 300, 257), lambda x: F.adaptive_avg_pool2d(x, 2)),
    "bins": ("reduction", (2, 3, 61, 59), lambda x: F.adaptive_max_pool2d(x, [3, 2], True)[1]),
    "long products": ("reduction_combine", (3, 40_001), lambda x: x @ x[:2].T),
    "resize": ("register_blocked", (2, 3, 13, 7), lambda x: F.interpolate(x, [29, 10])),
}


@pytest.fixture(scope="module")
def activation():
    return mpsgen.activate(lowering="shader")


def whole_numbers(shape, seed=0):
    """Their sums are exact in any order."""
    return paddle.to_tensor(np.random.default_rng(seed).integers(-9, 10, shape).astype("float32"))


@pytest.mark.parametrize("name", CALLS)
def test_it_runs_and_matches_the_cpu(activation, name):
    variant, shape, call = CALLS[name]
    x, emulator = whole_numbers(shape), activation.library.emulator
    emulator.take_functions()
    with activation, without_views():
        got = call(x)
    assert emulator.take_functions().get(variant)
    np.testing.assert_array_equal(got.numpy(), call(x).numpy())


@pytest.mark.parametrize(
    ("variant", "shape", "axis"),
    [
        ("held", (3, 6625), 1),
        ("held", (3, 81, 44), 1),
        ("split_store", (2, 50257), 1),
        ("split_combine", (30011, 20), 0),
    ],
)
def test_each_pass_sees_the_results_of_those_before_it(activation, variant, shape, axis):
    x, emulator = whole_numbers(shape), activation.library.emulator
    emulator.take_functions()
    with activation:
        got = F.softmax(x, axis)
    assert emulator.take_functions().get(variant)
    np.testing.assert_allclose(got.numpy(), F.softmax(x.astype("float64"), axis), rtol=1e-6)


def test_a_long_sum_keeps_its_accuracy_and_has_one_wait(activation):
    x = paddle.full([2**20], 0.1)
    with activation:
        total = x.sum().item()
    assert activation.waits == 1
    assert total == pytest.approx(2**20 * float(np.float32(0.1)), rel=2**-22)


def test_smaller_threadgroups_and_a_replay_serve_two_passes_too(activation):
    def model(x):
        return x.sum(), x.max(0)

    first, second = ([whole_numbers((1025, 32), seed)] for seed in (1, 2))
    with activation, activation.library.emulating(threadgroup_limit=32):
        check_replay(activation, model, first, second)
        got = model(*second)
    assert [each.tolist() for each in got] == [each.tolist() for each in model(*second)]
