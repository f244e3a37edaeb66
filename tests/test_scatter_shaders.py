"""Each scatter shader and each gather shader is reached, and gives the CPU's result."""

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.tensors import import_paddle

pytestmark = pytest.mark.linux
paddle = import_paddle()


@pytest.fixture(scope="module")
def activation():
    return mpsgen.activate(lowering="shader")


def drawn(shape, below, dtype="float32"):
    """Whole numbers, whose sums are exact in any order."""
    return paddle.to_tensor(np.random.default_rng(below).integers(0, below, shape).astype(dtype))


def check(activation, call, variant, **emulating):
    activation.library.emulator.take_functions()
    with activation, activation.library.emulating(**emulating):
        got = call()
    assert activation.library.emulator.take_functions().get(variant)
    assert not activation.declined
    np.testing.assert_array_equal(got.numpy(), call().numpy())


@pytest.mark.parametrize("reduce", ["assign", "add", "amax"])
@pytest.mark.parametrize(
    ("variant", "shape", "index_shape", "axis"),
    [
        ("scatter_tiles", (3, 700), (3, 1024), 1),
        ("scatter_tiles", (41, 5), (41, 23), 1),
        # Targets that are far apart share buckets.
        ("scatter_tiles", (3001, 3), (900, 3), 0),
        ("sort_tiles", (3, 700), (3, 1025), 1),
    ],
)
def test_single_elements(activation, variant, shape, index_shape, axis, reduce):
    x, values = drawn(shape, 9), drawn(index_shape, 17)
    index = drawn(index_shape, shape[axis], "int64")

    def put():
        return paddle._C_ops.put_along_axis(x, index, values, axis, reduce, True)

    check(activation, put, variant)
    check(activation, put, variant, threadgroup_limit=32)


@pytest.mark.parametrize("overwrites", [True, False])
@pytest.mark.parametrize("width", [128, 130, 132])
def test_wide_slices(activation, width, overwrites):
    x, index, values = drawn((90, width), 9), drawn(300, 90, "int64"), drawn((300, width), 17)
    check(activation, lambda: paddle.scatter(x, index, values, overwrites), "per_element")


@pytest.mark.parametrize("length", [1000, 3000])
def test_values_are_combined_in_the_order_of_the_index(activation, length):
    """Each product rounds, so any other order gives other bits."""
    values = np.random.default_rng(0).uniform(0.5, 1.7, (2, length)).astype("float32")
    x, index = paddle.ones([2, 50]), drawn((2, length), 50, "int64")

    def multiply():
        return paddle._C_ops.put_along_axis(x, index, paddle.to_tensor(values), 1, "mul", True)

    check(activation, multiply, "scatter_tiles" if length <= 1024 else "sort_tiles")


@pytest.mark.parametrize("index_shape", [(5, 160), (5, 161), (3, 5, 7), (4099,)])
def test_a_gather_of_single_elements(activation, index_shape):
    x, index = drawn((*index_shape[:-1], 77), 999), drawn(index_shape, 77, "int32")
    axis = len(index_shape) - 1
    check(activation, lambda: paddle._C_ops.take_along_axis(x, index, axis), "register_blocked")


def test_a_bad_index_that_only_the_gpu_reads_is_raised(activation):
    x, index = drawn((9, 600), 9), drawn((9, 600), 600, "int64")
    index[8, 599] = 600
    with activation:
        with pytest.raises(IndexError, match="index 600 is outside"):
            paddle._C_ops.take_along_axis(x, index, 1)
        with pytest.raises(IndexError, match="index 600 is outside"):
            paddle._C_ops.put_along_axis(x, index, x, 1, "add", True)
