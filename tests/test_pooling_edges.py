"""Pooling and convolution at the edges of what Paddle takes, against its CPU kernels."""

import mpsgen
import numpy as np
import pytest

OPS = ["pool2d", "max_pool2d_with_index", "conv2d", "depthwise_conv2d", "conv2d_transpose"]


@pytest.fixture
def same_as_cpu(paddle, lowering):
    """Checks that the generated kernels serve a call, with the CPU's result and gradient."""

    def check(function, image):
        def run():
            x = paddle.to_tensor(image, stop_gradient=False)
            out = function(x)
            out.backward(paddle.ones_like(out))
            return out.numpy(), x.grad.numpy()

        expected = run()
        with mpsgen.activate(OPS, lowering=lowering) as active:
            got = run()
        assert len(active.calls) == 2 and not active.declined
        for ours, cpu in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, cpu, rtol=1e-5, atol=1e-6, strict=True)
        return got[0]

    return check


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


# The larger image takes the shader that is compiled for its window.
@pytest.mark.parametrize("side", [5, 200])
@pytest.mark.parametrize("exclusive", [False, True])
def test_an_average_past_the_image_is_zero(paddle, same_as_cpu, side, exclusive):
    pool = paddle.nn.AvgPool2D(1, 3, ceil_mode=True, exclusive=exclusive)
    out = same_as_cpu(pool, random(1, 1, side, side))
    assert not out[..., -1].any() and not out[..., -1, :].any()


@pytest.mark.parametrize("side", [5, 201])
def test_a_maximum_is_never_below_the_lowest_finite_float(paddle, same_as_cpu, side):
    image = random(1, 1, side, side)
    image[..., 0, 0] = -np.inf
    out = same_as_cpu(paddle.nn.MaxPool2D(2, 2, 1, ceil_mode=True), image)
    assert out[0, 0, 0, 0] == out[0, 0, -1, -1] == np.finfo("float32").min


@pytest.mark.parametrize("size", [1, [3, 2], [9, 4]])
def test_adaptive_max_pooling_is_served(paddle, same_as_cpu, size):
    same_as_cpu(paddle.nn.AdaptiveMaxPool2D(size), random(2, 3, 7, 5))


@pytest.mark.parametrize("name", ["conv2d", "depthwise_conv2d", "conv2d_transpose"])
def test_ncdhw_means_channels_first(paddle, same_as_cpu, name):
    weight = paddle.to_tensor(random(3, 1, 2, 2))
    settings = {
        "conv2d": ("EXPLICIT", [1, 1], 3),
        "depthwise_conv2d": ("EXPLICIT", 3, [1, 1]),
        "conv2d_transpose": ([], [], "EXPLICIT", 3, [1, 1]),
    }[name]
    convolve = getattr(paddle._C_ops, name)
    same_as_cpu(
        lambda x: convolve(x, weight, [1, 1], [0, 0], *settings, "NCDHW"), random(2, 3, 4, 5)
    )


@pytest.mark.linux
@pytest.mark.parametrize("layer", ["MaxPool2D", "AvgPool2D"])
@pytest.mark.parametrize(("window", "graphs"), [((13, 1, 6), 0), ((3, 2, 1), 1)])
def test_a_graph_never_gathers_many_times_its_image(paddle, layer, window, graphs):
    pool, x = getattr(paddle.nn, layer)(*window), paddle.ones([1, 2, 20, 20])
    with mpsgen.activate(OPS, lowering="graph") as active:
        active.library.clear_caches()
        before = active.library.emulator.counts()["graphs_compiled"]
        assert (pool(x).numpy() == 1).all()
        assert active.library.emulator.counts()["graphs_compiled"] - before == graphs
    assert active.calls == {"pool2d": 1}
