"""Calls of the indexing, resizing, movement and creation ops that `verify` cannot draw.

They have sizes, integers or programs of their own. Each is compared with Paddle's CPU kernel.
"""

from contextlib import contextmanager

import mpsgen
import numpy as np
import pytest

OPS = [
    *("gather", "gather_nd", "index_select", "embedding", "cross_entropy_with_softmax"),
    *("nearest_interp", "bilinear_interp", "pad3d", "slice", "strided_slice"),
    *("arange", "arange_tensor", "full", "full_like", "reshape", "flatten", "squeeze", "unsqueeze"),
]


@pytest.fixture
def compare(lowering):
    """Runs a function on the CPU and on our kernels, which must serve every call."""

    def check(function, *kernels, tolerance=0.0):
        expected = function()
        with mpsgen.activate(OPS, lowering=lowering) as active:
            got = function()
        assert all(active.calls.get(kernel) for kernel in kernels), active.calls
        assert not active.declined
        for ours, cpu in zip(got, expected, strict=True):
            ours, cpu = np.asarray(ours), np.asarray(cpu)
            assert (ours.shape, ours.dtype) == (cpu.shape, cpu.dtype)
            if tolerance:
                np.testing.assert_allclose(ours, cpu, rtol=0, atol=tolerance)
            else:
                np.testing.assert_array_equal(ours, cpu)

    return check


def small_integers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(0).integers(-4, 5, shape).astype("float32")


def with_gradient(paddle, function, array):
    x = paddle.to_tensor(array, stop_gradient=False)
    y = function(x)
    y.backward(paddle.to_tensor(small_integers(*y.shape)))
    return y, x.grad


@pytest.mark.parametrize("scale", [0.7, 1.1, 1 / 3, 2.3])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_a_fractional_scale_gives_the_cpus_size_and_pixels(paddle, compare, mode, scale):
    def resize():
        return [
            paddle.nn.functional.interpolate(
                paddle.to_tensor(small_integers(*shape)), scale_factor=scale, mode=mode
            )
            for shape in ((1, 1, 720, 10), (1, 1, 50, 720), (0, 1, 720, 10))
        ]

    compare(resize, f"{mode}_interp", tolerance=2e-6)


@pytest.mark.parametrize("size", [[1, 9], [9, 9], [7, 15]])
@pytest.mark.parametrize("align_mode", [0, 1])
def test_bilinear_resizing_has_the_cpus_infinities_and_nans(paddle, compare, size, align_mode):
    # Each channel has its infinity in another cell.
    array = np.where(np.eye(15), np.inf, 1).astype("float32").reshape(1, 15, 3, 5)
    x = paddle.to_tensor(array)
    resize = paddle.nn.Upsample(size, mode="bilinear", align_mode=align_mode)
    compare(lambda: [resize(x)], "bilinear_interp", tolerance=1e-6)


@pytest.mark.parametrize("layout", ["NCDHW", "NDHWC"])
def test_a_volume_is_resized_by_each_kind_of_size(paddle, compare, layout):
    sizes = paddle.to_tensor([5, 2, 7], "int32")
    for how in (
        {"scale_factor": [2, 0.7, 1.5]},
        {"size": [1, 9, 4]},
        {"size": sizes},
        {"size": [sizes[0], 3, sizes[2]]},
    ):
        resize = paddle.nn.Upsample(mode="nearest", data_format=layout, **how)
        compare(
            lambda resize=resize: with_gradient(paddle, resize, small_integers(2, 3, 4, 5, 3)),
            "nearest_interp",
            "nearest_interp_grad",
        )


def test_a_size_beside_a_scale_is_sampled_by_the_scale(paddle, compare):
    size = paddle.to_tensor([5, 7], "int32")

    def resize(x):
        options = ("NCHW", -1, -1, -1, [2.0, 2.0], "nearest", False, 1)
        return paddle._C_ops.nearest_interp(x, size, None, None, *options)

    compare(lambda: with_gradient(paddle, resize, small_integers(1, 2, 4, 4)), "nearest_interp")


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("amounts", [[-2, 1, 2, -1], [-1, -1, -1, 0], [-6, 3, 3, -5]])
def test_a_negative_padding_crops(paddle, compare, mode, amounts):
    pad = paddle.nn.Pad2D(amounts, mode, value=7.0)
    array = small_integers(2, 1, 4, 5)
    compare(lambda: with_gradient(paddle, pad, array), "pad3d", "pad3d_grad")


def test_arange_counts_int64_exactly(paddle, compare):
    calls = [(2**60 + 1, 2**60 + 12, 2), (3 - 2**62, -(2**62) - 4, -3), (1, 2**55 + 2, 2**53)]
    compare(lambda: [paddle.arange(*call) for call in calls], "arange_tensor")


def test_a_catalogue_may_give_steps_between_lists_of_fractions(cli, write):
    catalogue = write("""
        - op: ramp
          inputs: [end: {host: true}]
          dtypes: [float32]
          formula: iota(steps_between(reals(end), reals(end), reals(end), dtype(end)))
          shapes: end = [1]
    """)
    assert "StepsBetween" in cli("show", "ramp", "--defs", catalogue)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("bool", [0.5, -0.0, np.nan, 2**32, 1e-50]),
        ("int32", [-2.5, 2**32 + 5, 3e9, np.inf, -np.inf, np.nan]),
        ("int64", [-2.5, 2**53 + 1, -np.inf]),
        ("int16", [-2.5, 70000]),
        ("uint8", [2.5, 300]),
    ],
)
def test_full_converts_its_value_as_the_cpu_does(paddle, compare, dtype, values):
    compare(lambda: [paddle.full([2], value, dtype) for value in values], "full")


def test_full_like_and_padding_convert_their_value_as_the_cpu_does(paddle, compare):
    x = paddle.to_tensor([[[[[1, 2]]]]], "int32")

    def fill():
        padded = paddle._C_ops.pad3d(x, [1, 0, 0, 0, 0, 0], "constant", -np.inf, "NCDHW")
        return padded, paddle.full_like(x, -np.inf), paddle.full_like(x, 0.25, "bool")

    compare(fill, "pad3d", "full_like")


@contextmanager
def old_ir_program(paddle):
    paddle.enable_static()
    try:
        with paddle.pir_utils.OldIrGuard():
            program = paddle.static.Program()
            with paddle.static.program_guard(program):
                yield program
    finally:
        paddle.disable_static()


@pytest.mark.parametrize(
    ("op", "arguments"),
    [("reshape", [[-1, 2]]), ("flatten", [1]), ("squeeze", [1]), ("unsqueeze", [2])],
)
def test_an_old_ir_gradient_takes_its_shape_from_dx(paddle, compare, op, arguments):
    array = small_integers(3, 1, 4)

    def gradient():
        with old_ir_program(paddle) as program:
            x = paddle.static.data("x", array.shape, "float32")
            x.stop_gradient = False
            y = getattr(paddle, op)(x, *arguments)
            dx = paddle.static.gradients(y * y, x)
            return paddle.static.Executor(paddle.CPUPlace()).run(program, {"x": array}, dx)

    compare(gradient, f"{op}_grad")


@pytest.mark.parametrize("index", [-1, -2, 0])
@pytest.mark.filterwarnings("ignore:Tensor do not have")
def test_a_static_graph_indexes_by_a_negative_tensor(paddle, compare, index):
    def pick(x, i):
        return x[i].sum() + x[:, i].sum() + x[i, i].sum() + x[i, 1:].sum()

    def run():
        static = paddle.jit.to_static(pick, full_graph=True, backend=None)
        i = paddle.to_tensor(index)
        return with_gradient(paddle, lambda x: static(x, i), small_integers(3, 4, 2))

    compare(run, "slice", "slice_grad")


@pytest.mark.parametrize("bad", [3, -4])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_bad_index_raises_the_cpus_type_of_error(paddle, lowering, bad, dtype):
    functional = paddle.nn.functional
    index, column = paddle.to_tensor([bad]), paddle.to_tensor([[0], [bad], [1]])
    calls = [
        (IndexError, lambda x: paddle.gather(x, index)),
        (IndexError, lambda x: paddle.gather(x, index, axis=1)),
        (IndexError, lambda x: functional.cross_entropy(x, column)),
        (ValueError, lambda x: paddle.gather_nd(x, column)),
        (ValueError, lambda x: paddle.index_select(x, index)),
        (ValueError, lambda x: paddle.index_select(x, index, axis=1)),
        (ValueError, lambda x: functional.embedding(index, x)),
    ]
    for error, call in calls:
        with pytest.raises(error):
            call(paddle.ones([3, 3]))
        x = paddle.ones([3, 3], dtype)
        with mpsgen.activate(OPS, lowering=lowering), pytest.raises(error, match="MPS kernel"):
            call(x)
