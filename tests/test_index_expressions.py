"""Sorting, indexing and assignment as models write them, against Paddle's CPU and NumPy."""

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.tensors import import_paddle
from support import assert_same_bits

paddle = import_paddle()


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


def small_integers(*shape, dtype="float32"):
    """They have many ties, and their sums are exact in any order."""
    return paddle.to_tensor(np.random.default_rng(0).integers(-9, 10, shape).astype(dtype))


def indices(*values):
    return paddle.to_tensor(values, "int64")


ALL = slice(None)
INDEXES = {
    "rows": lambda: indices(2, 0, -1),
    "a pair": lambda: (indices(1, 3), indices(4, -2)),
    "a pair, apart": lambda: (indices(1, 3), ALL, indices(0, 5)),
    "an outer product": lambda: (indices([0], [2]), indices([1, 4, 3])),
    "after a slice": lambda: (slice(1, None), indices(3, 1)),
    "the last axis": lambda: (..., indices(5, 0)),
    "steps": lambda: (slice(None, None, 2), 1, slice(None, None, -1)),
    "a new axis": lambda: (None, 2, slice(1, 3)),
}


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("name", INDEXES)
def test_reading_and_assigning_match_the_cpu(activation, name, dtype):
    def scenario():
        x, y, index = *(small_integers(4, 5, 6, dtype=dtype) for _ in range(2)), INDEXES[name]()
        part = x[index] * 2
        x[index] = part
        y[index] = 7
        return part, x, y

    expected = scenario()
    with activation as active:
        assert_same_bits(scenario(), expected)
    assert not active.declined
    assert not [kernel for kernel in active.cpu_calls if "index" in kernel and "[" not in kernel]


@pytest.mark.parametrize("width", [127, 128, 160, 576])
def test_wide_rows_are_gathered_and_what_follows_is_fused(activation, width):
    def lookup(table, ids, shift):
        return (paddle.nn.functional.embedding(ids + 1, table) + shift) * 2, table[:, 8:][ids]

    arguments = small_integers(7, width), indices([5, 0, 2], [2, 2, -1]), small_integers(width)
    expected = lookup(*arguments)
    with activation as active:
        assert_same_bits(lookup(*arguments), expected)
        compiled = paddle.jit.to_static(lookup, full_graph=True, backend=None)
        assert_same_bits(compiled(*arguments), expected)
        with pytest.raises(ValueError, match="index 7 is outside"):
            compiled(arguments[0], arguments[1] + 1, arguments[2])
    assert active.calls["embedding"] >= 2


def test_assigning_through_a_view_changes_the_whole(activation):
    def scenario():
        whole = small_integers(6, 8)
        view = whole[1:5].t()
        view[indices(0, 3)] = -1
        view[:, 1] = view[:, 2] + 100
        whole[1:] = whole[:-1] * 1
        return whole

    expected = scenario()
    with activation:
        assert_same_bits(scenario(), expected)


# The lengths lie around a tile's, and around the first and the second pass that merges tiles.
@pytest.mark.parametrize("length", [1, 1023, 1024, 1025, 8192, 8193, 70001])
@pytest.mark.parametrize("descending", [False, True])
def test_a_row_of_any_length_is_sorted_stably(activation, length, descending):
    array = small_integers(2, length).numpy()
    array[:, ::97] = np.nan
    keys = np.where(np.isnan(array), 10, array) * (-1 if descending else 1)
    expected, k = np.argsort(keys, kind="stable"), min(length, 1500)
    x = paddle.to_tensor(array)
    with activation as active:
        order = paddle.argsort(x, descending=descending)
        values, places = paddle.topk(x, k, largest=descending)
    assert active.calls == {"argsort": 1, "topk": 1}
    np.testing.assert_array_equal(order, expected)
    np.testing.assert_array_equal(places, expected[:, :k])
    np.testing.assert_array_equal(values, np.take_along_axis(array, expected[:, :k], 1))


def test_the_last_of_equal_indices_is_set_and_all_are_added(activation):
    targets = np.random.default_rng(1).integers(0, 50, 5000)
    x, index, values = small_integers(60, 3), paddle.to_tensor(targets), small_integers(5000, 3)

    def scenario():
        return paddle.scatter(x, index, values), paddle.index_add(x, index, 0, values)

    expected = scenario()
    with activation as active:
        assert_same_bits(scenario(), expected)
    assert active.calls == {"scatter": 1, "index_add": 1}


def top_rows(x, shift):
    _, order = paddle.topk(x.sum(1), 3)
    picked = paddle.take_along_axis(x, (order + shift).unsqueeze(1).tile([1, 4]), 0)
    return paddle.index_add(x, order, 0, picked).cumprod(1)


def test_indices_stay_on_the_gpu_where_a_bad_one_is_still_raised(activation):
    x = paddle.arange(24.0).reshape([6, 4])
    expected = top_rows(x, indices(-1))
    with activation as active:
        compiled = paddle.jit.to_static(top_rows, full_graph=True, backend=None)
        got = compiled(x, indices(-1))
        assert active.waits == 1
        with pytest.raises((IndexError, ValueError), match="index 6 is outside"):
            compiled(x, indices(1))
    assert_same_bits(got, expected)


def test_the_rms_norms_exist_only_within_the_block(activation):
    array, weights = (np.random.default_rng(2).normal(size=s).astype("f") for s in ((2, 3, 8), 8))
    fused = paddle.incubate.nn.functional.fused_rms_norm_ext

    def gradients(norm):
        x, scale = (paddle.to_tensor(each, stop_gradient=False) for each in (array, weights))
        y = norm(x, scale)
        return [y, *paddle.grad(y.sin().sum(), [x, scale])]

    expected = gradients(lambda x, scale: x * (x.square().mean(-1, True) + 1e-5).rsqrt() * scale)
    norms = (
        lambda x, scale: fused(x, scale, 1e-5)[0],
        lambda x, scale: paddle._C_ops.rms_norm(x, scale, [8], 1e-5)[0],
    )
    for norm in norms:
        with activation:
            found = gradients(norm)
        for ours, composed in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, composed, atol=2e-6)
        with pytest.raises(RuntimeError, match="not registered"):
            gradients(norm)
