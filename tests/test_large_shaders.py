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


def scan(exclusive, reverse):
    return lambda x: paddle._C_ops.cumsum(x, -1, False, exclusive, reverse)


# By name: the variant, the input's shape, and the call.
CALLS = {
    "sum of all": ("split_vectorized", (9, 4100), paddle.sum),
    "sum of an odd length": ("split_strided", (3, 16387), lambda x: x.sum(1)),
    "sum around an axis": ("split_strided", (5, 2, 3301), lambda x: x.sum([0, 2])),
    "first of equal maxima": ("split_vectorized", (2, 16400), lambda x: x.argmax(1)),
    "sum of columns": ("split_columns", (2, 1399, 12), lambda x: x.sum(1)),
    "minimum of columns": ("split_columns", (67, 3, 164), lambda x: x.argmin(0)),
    "sum of two leading axes": ("split_columns", (37, 2, 61, 8), lambda x: x.sum([0, 2])),
    "running sum": ("vectorized_scan", (51, 644), scan(False, False)),
    "running sum, backwards": ("vectorized_scan", (51, 644), scan(True, True)),
    "transpose": ("tiled_transpose", (3, 68, 164), lambda x: x.transpose([0, 2, 1])),
    "channels last": ("tiled_transpose", (2, 20, 23, 36), lambda x: x.transpose([0, 2, 3, 1])),
    "axes reversed": ("tiled_transpose", (20, 47, 36), lambda x: x.transpose([2, 1, 0])),
    "heads": ("vectorized_view", (3, 7, 131, 12), lambda x: x.transpose([0, 2, 1, 3])),
    "concat": ("vectorized_view", (3, 11, 1004), lambda x: paddle.concat([x, -x], 1)),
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
