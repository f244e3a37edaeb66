"""A kernel runs all of its graphs and shaders on one stream, and waits once."""

from concurrent.futures import ThreadPoolExecutor

import mpsgen
import numpy as np
import paddle
import pytest
from mpsgen.runtime.direct import KernelError
from mpsgen.runtime.listener import listening
from paddle.nn import functional as F


def normal(*shape):
    values = np.random.default_rng(0).standard_normal(shape).astype("float32")
    return paddle.to_tensor(values, stop_gradient=False)


def batch_norm(x):
    mean, variance = paddle.zeros([3]), paddle.ones([3])
    return F.batch_norm(x, mean, variance, normal(3), normal(3), training=True)


# Each takes a tensor of the shape [2, 3, 4, 5].
CALLS = {
    "layer_norm": lambda x: F.layer_norm(x, 5, normal(5), normal(5)),
    "batch_norm": batch_norm,
    "concat": lambda x: paddle.concat([x, x, x], 2),
    "pad3d": lambda x: F.pad(x[None], [1, 2, 1, 0, 0, 1], "reflect", data_format="NCDHW"),
    "flip": lambda x: paddle.flip(x, [1, 3]),
    "multiply": lambda x: x * normal(5),
    "matmul": lambda x: x @ normal(5, 2),
    "conv2d": lambda x: F.conv2d(x, normal(2, 3, 3, 3)),
    "bilinear_interp": lambda x: F.interpolate(x, [6, 7], mode="bilinear"),
    "gather_nd": lambda x: paddle.gather_nd(x, paddle.to_tensor([[1, 2], [0, 0]])),
}


@pytest.fixture(scope="module")
def active(lowering):
    return mpsgen.activate(CALLS, lowering=lowering)


def with_gradient(name):
    x = normal(2, 3, 4, 5)
    y = CALLS[name](x)
    y.backward(normal(*y.shape))
    return y.numpy(), x.grad.numpy()


def concat(library, parts):
    expected = np.concatenate(parts, 1)
    out = np.zeros_like(expected)
    library.call("concat", "float32", [parts], [1], [out])
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("name", CALLS)
def test_a_kernel_and_its_gradient_each_wait_once(active, name):
    waits_after = []

    def see(call):
        waits_after.append(active.waits)

    [entry] = [each for each in active.entries if each.name == name]
    with active, listening(active.library, list(entry.kernels), see):
        got = with_gradient(name)
    assert waits_after == [1, 2] and active.launches >= 2
    for ours, cpu in zip(got, with_gradient(name), strict=True):
        np.testing.assert_allclose(ours, cpu, atol=1e-5)


@pytest.mark.linux
def test_launches_counts_what_metal_was_given(active):
    with active, active.library.emulator.counting() as counts:
        with_gradient("layer_norm")
        with_gradient("concat")
    assert active.launches == counts["dispatches"] > active.waits == counts["waits"] == 4


@pytest.mark.linux
@pytest.mark.parametrize("settings", [{"macos": 140}, {"declines_no_copy": 1}], ids=str)
@pytest.mark.parametrize("name", ["layer_norm", "concat", "pad3d"])
def test_staged_copies_carry_results_from_one_launch_to_the_next(active, name, settings):
    with active, active.library.emulating(**settings):
        got = with_gradient(name)
    for ours, cpu in zip(got, with_gradient(name), strict=True):
        np.testing.assert_allclose(ours, cpu, atol=1e-5)


def test_the_gpu_checks_indices_that_it_has_computed(active, lowering):
    x, out = np.arange(12, dtype="float32").reshape(3, 4), np.zeros(2, "float32")
    # The indices have gaps, so a first launch copies them.
    indices = np.array([[2, 99, -1], [0, 99, 1]])[:, ::2]
    with active:
        active.library.call("gather_nd", "float32", [x, indices], [], [out])
    # A gather's shader checks its own indices. A graph needs a shader before it.
    assert out.tolist() == [11, 1]
    assert (active.launches, active.waits) == ({"graph": 3, "shader": 2}[lowering], 1)

    indices[1, 1] = 4
    with pytest.raises(KernelError, match=r"index 4 is outside \[-4, 3\]"):
        active.library.call("gather_nd", "float32", [x, indices], [], [x[0, :2]])
    assert x[0].tolist() == [0, 1, 2, 3]
    # The error does not reach the next kernel.
    concat(active.library, [x, x])


@pytest.mark.linux
def test_a_kernel_that_declines_late_has_run_nothing():
    library = mpsgen.activate(["multiply"]).library
    x, y = np.ones((2, 50), "float32"), np.ones(50, "float32")
    dx, dy = np.zeros_like(x), np.zeros_like(y)
    # dx can be computed in pieces, but the sum for dy, which comes second, cannot.
    with library.emulating(limit=40), pytest.raises(KernelError, match="cannot reduce within"):
        library.call("multiply_grad", "float32", [x, y, x], [-1], [dx, dy])
    assert not dx.any() and not dy.any()


def test_a_very_long_kernel_waits_now_and_then(active):
    with active:
        # Each of these parts has gaps, and so needs a launch of its own.
        concat(active.library, [np.full((2, 4), i, "float32")[:, ::2] for i in range(300)])
    assert active.launches > 256 and 1 < active.waits <= 3


@pytest.mark.linux
def test_temporaries_are_reused_and_their_pool_is_bounded():
    library = mpsgen.activate(["concat"]).library
    library.clear_caches()
    with library.emulator.counting() as counts:
        # A graph writes each part into a temporary, since the part has gaps in the output.
        concat(library, [np.ones((2, 2), "float32")] * 100)
    assert counts["buffer_bytes_alive"] == 64 * 4096

    parts = [np.ones((2, 2**14), "float32")] * 2
    concat(library, parts)
    with library.emulator.counting() as counts:
        concat(library, parts)
    assert counts["buffers_allocated"] == 0


def test_each_thread_has_a_stream_of_its_own(active):
    def work(number):
        for width in range(2, 30):
            concat(active.library, [np.full((3, width), number + i, "float32") for i in range(3)])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(0, 40, 10)))


@pytest.mark.linux
def test_on_the_emulator_an_output_that_nothing_wrote_is_poisoned():
    active = mpsgen.activate(["flip"], lowering="shader")
    # A dispatch that is watched does not run.
    with active, active.library.emulator.watching(lambda dispatch: None):
        unwritten = paddle.flip(paddle.ones([7]), 0)
    assert unwritten.numpy().tobytes() == b"\x7b" * 28


@pytest.mark.linux
def test_a_shader_that_was_first_only_watched_runs_later():
    active = mpsgen.activate(["tril"], lowering="shader")
    with active:
        with active.library.emulator.watching(lambda dispatch: None):
            paddle.tril(paddle.ones([2, 2]))
        assert paddle.tril(paddle.ones([2, 2])).tolist() == [[1, 0], [1, 1]]
