"""The kernels as a program sees them, under `mpsgen.activate`."""

import gc
import json
import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.direct import KernelError
from mpsgen.runtime.tensors import without_views
from mpsgen.verify.sides import registered_dtypes
from support import PADDLES_OWN, fused

FIELD_CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "data").glob("*.jsonl"))
    for line in path.read_text().splitlines()
]


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


@pytest.fixture
def active(activation):
    with activation:
        yield activation


def numbers(nested):
    return [*map(numbers, nested)] if isinstance(nested, list) else float(nested)


def assert_matches(got, expected, case):
    if isinstance(got, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_matches(*pair, case)
    else:
        assert got.numpy().shape == np.shape(expected)
        np.testing.assert_allclose(got.numpy().astype(float), expected, case["rtol"], case["atol"])


@pytest.mark.parametrize("case", FIELD_CASES, ids=lambda case: case["id"])
def test_field_case(paddle, active, case):
    inputs = {
        name: paddle.to_tensor(np.array(numbers(each["data"]), each["dtype"]))
        for name, each in case["inputs"].items()
    }
    # A case that names no kernel is one that Paddle would serve with views.
    with without_views() if case.get("kernels") == [] else nullcontext():
        got = eval(case["expr"], {"paddle": paddle, "F": paddle.nn.functional, **inputs})
    assert active.calls and active.calls.keys() >= set(case.get("kernels", ()))
    assert_matches(got, numbers(case["expected"]), case)


def test_calls_are_counted_and_paddles_kernels_come_back_after_an_exception(paddle, lowering):
    x = paddle.to_tensor([-17.0])
    kernels = paddle.base.core._get_registered_phi_kernels
    before = {name: sorted(keys) for name, keys in kernels("function").items()}
    with (
        pytest.raises(ZeroDivisionError),
        mpsgen.activate(["softplus", "real"], lowering=lowering) as active,
    ):
        assert paddle.nn.functional.softplus(x).item() == pytest.approx(math.exp(-17))
        paddle.exp(x)
        raise ZeroDivisionError
    assert paddle.nn.functional.softplus(x).item() == 0
    assert active.calls == {"softplus": 1}
    assert {name: sorted(keys) for name, keys in kernels("function").items()} == before


def test_cpu_calls_has_paddles_kernels_of_the_block_alone(paddle):
    x = paddle.ones([2, 2])
    with mpsgen.activate(["cast", "elu"]) as active:
        paddle.nn.functional.elu(x.sin().sin())
        x.astype("float8_e4m3fn")
        x.t()
    x.sin()
    assert active.cpu_calls == {"sin": 2, "cast": 1, "transpose[view]": 1}


def test_enable_does_not_stack_and_disable_is_harmless(paddle):
    def is_generated():
        return paddle.nn.functional.softplus(paddle.to_tensor([-17.0])).item() > 0

    mpsgen.disable()
    try:
        first = mpsgen.enable(["softplus"])
        assert is_generated()
        second = mpsgen.enable(["softplus"], lowering="shader", capture=False)
        with pytest.raises(mpsgen.MpsgenError):
            mpsgen.enable(["rellu"])
        assert is_generated() and is_generated()
        assert "switched off" in repr(first) and second.place in repr(second)
    finally:
        mpsgen.disable()
    assert not is_generated()
    assert (first.calls, second.calls) == ({"softplus": 1}, {"softplus": 2})
    with first:
        mpsgen.disable()
        assert is_generated()


def test_a_process_ends_cleanly_while_enabled_and_warns_of_an_unused_activation(process, write):
    script = """
        import os, sys, mpsgen, paddle
        unused = mpsgen.activate(["softplus"])
        active = mpsgen.enable(["softplus"])
        def function(x):
            return paddle.nn.functional.softplus(x)
        paddle.jit.to_static(function, full_graph=True, backend=None)(paddle.ones([2]))
        if not os.fork():
            sys.exit()
        print(os.wait()[1], active.calls)
    """
    done = process("-W", "ignore::UserWarning", write(script, "a.py"))
    assert done.stdout == "0 {'softplus': 1}\n"
    assert done.stderr.count("a.py:2: RuntimeWarning") == 1
    assert "Exception" not in done.stderr and "Traceback" not in done.stderr


def warnings_after(use):
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        use(mpsgen.activate(["hypot"]))
        gc.collect()
    return [each for each in caught if "mpsgen" in str(each.message)]


def test_an_activation_that_is_never_used_warns_once_at_the_callers_line():
    [warning] = warnings_after(lambda active: (active.calls, active.cpu_calls, repr(active)))
    assert "mpsgen.enable()" in str(warning.message) and "with " in str(warning.message)
    line = Path(warning.filename).read_text().splitlines()[warning.lineno - 1]
    assert line.strip() == 'use(mpsgen.activate(["hypot"]))'


def test_an_activation_that_is_used_does_not_warn():
    def enter(active):
        with active:
            pass

    assert not warnings_after(enter)
    assert not warnings_after(lambda active: active.ops.hypot)
    assert not warnings_after(lambda active: active.capture(abs))


def small_classifier(paddle):
    paddle.seed(0)
    nn = paddle.nn
    model = nn.Sequential(
        *(nn.Conv2D(1, 4, 3), nn.BatchNorm2D(4), nn.Silu(), nn.AdaptiveAvgPool2D(2)),
        *(nn.Flatten(), nn.LayerNorm(16), nn.Linear(16, 4)),
    )
    return model, paddle.randn([8, 1, 8, 8]), paddle.arange(8) % 4


@pytest.mark.filterwarnings("ignore:.*makes no effect")
def test_auto_cast_does_nothing_on_the_stock_wheel(paddle, active):
    model, x, _ = small_classifier(paddle)
    model.eval()
    with paddle.amp.auto_cast(level="O2"):
        assert paddle.amp.decorate(model, level="O2")(x).dtype == paddle.float32
    assert not paddle.amp.GradScaler().is_enable()


def test_the_manuals_recipe_for_half_precision_inference(paddle, active):
    model, x, _ = small_classifier(paddle)
    model.eval()
    expected = model(x)
    model.to(dtype="float16")
    got = model(x.astype("float16"))
    assert got.dtype == paddle.float16 and not cpu_arithmetic(active)
    np.testing.assert_allclose(got.astype("float32").numpy(), expected.numpy(), atol=1e-2)


@pytest.mark.filterwarnings("ignore:When training")
def test_the_manuals_recipe_for_half_precision_training(paddle, active):
    def losses(dtype):
        model, x, labels = small_classifier(paddle)
        model.to(dtype=dtype)
        optimizer = paddle.optimizer.AdamW(
            0.02, parameters=model.parameters(), multi_precision=True
        )
        for _ in range(15):
            logits = model(x.astype(dtype))
            assert logits.dtype == getattr(paddle, dtype)
            loss = paddle.nn.functional.cross_entropy(logits.astype("float32"), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            yield loss.item()

    narrow, wide = list(losses("bfloat16")), list(losses("float32"))
    assert narrow == pytest.approx(wide, abs=0.03) and narrow[-1] < narrow[0] / 5
    assert not cpu_arithmetic(active)


def cpu_arithmetic(active):
    return {name for name in active.cpu_calls if not name.endswith("[view]")} - PADDLES_OWN


def test_blocks_nest(paddle):
    x = paddle.to_tensor([-17.0])
    with mpsgen.activate(["softplus"]) as outer:
        with mpsgen.activate(["softplus"], lowering="shader") as inner:
            paddle.nn.functional.softplus(x)
        paddle.nn.functional.softplus(paddle.nn.functional.softplus(x))
    assert (inner.calls, outer.calls) == ({"softplus": 1}, {"softplus": 2})


@pytest.mark.parametrize("second_lowering", ["graph", "shader"])
def test_blocks_may_overlap(paddle, second_lowering):
    def is_generated():
        return paddle.nn.functional.softplus(paddle.to_tensor([-17.0])).item() > 0

    first = mpsgen.activate(["softplus"])
    second = mpsgen.activate(["softplus"], lowering=second_lowering)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert is_generated()
    assert second.calls == {"softplus": 1}
    assert not is_generated()


@pytest.mark.parametrize("is_called_before", [False, True])
def test_a_static_function_has_the_kernels_only_inside_the_block(paddle, is_called_before):
    def softplus(x):
        return paddle.nn.functional.softplus(x)

    function = paddle.jit.to_static(softplus, full_graph=True, backend=None)
    x = paddle.to_tensor([-17.0])
    if is_called_before:
        assert function(x).item() == 0
    for _ in range(2):
        with mpsgen.activate(["softplus"]):
            assert function(x).item() == pytest.approx(math.exp(-17))
        assert function(x).item() == 0


def test_a_view_stays_a_view(paddle, active):
    z = paddle.to_tensor([1 + 2j, 3 + 4j])
    paddle.real(z)[0] = 9
    assert z.tolist() == [9 + 2j, 3 + 4j]


def test_a_call_that_the_gpu_cannot_serve_goes_to_the_cpu(paddle, active):
    narrow = paddle.to_tensor([0.75, -6.0]).astype("float8_e4m3fn")
    assert (active.calls, active.declined) == ({}, {"cast": 1})
    assert narrow.astype("float32").tolist() == [0.75, -6]


def test_dividing_by_a_number_runs_generated(paddle, active):
    assert (paddle.to_tensor([3.0]) / 2).tolist() == [1.5]
    assert active.calls == {"div_scale": 1}


def test_a_fused_op_refuses_a_second_gradient(paddle, active):
    x = paddle.to_tensor([3.0], stop_gradient=False)
    [slope] = paddle.grad(active.ops.hypot(x, 4.0) * x, x, create_graph=True)
    assert slope.item() == pytest.approx(5 + 9 / 5)
    with pytest.raises(Exception, match="hypot has no second gradient"):
        paddle.grad(slope, x)


def test_a_sum_of_a_constant_counts_the_row(paddle, write, lowering):
    axis = "  attrs: {axis: {type: int, default: -1}}\n"
    defs = write(fused("x / reduce_sum(1, axis)", more=axis))
    with mpsgen.activate(defs=defs, lowering=lowering) as active:
        assert active.ops.own(paddle.ones([2, 4])).tolist() == [[0.25] * 4] * 2


def test_bad_arguments():
    with pytest.raises(mpsgen.MpsgenError, match="'graph' or 'shader'"):
        mpsgen.activate(lowering="metal")
    with pytest.raises(mpsgen.MpsgenError, match="did you mean 'relu'"):
        mpsgen.activate(["rellu"])


def test_a_static_graph_runs_them(paddle, active):
    def function(x):
        return paddle.nn.functional.softplus(x, 2.0) * 3

    got = paddle.jit.to_static(function, full_graph=True, backend=None)(paddle.to_tensor([-10.0]))
    assert got.item() == pytest.approx(1.5 * math.exp(-20))
    assert active.calls.keys() >= {"softplus", "scale"}


def test_a_dtype_that_the_cpu_lacks(paddle, activation):
    assert "bfloat16" not in registered_dtypes("mish")
    with activation:
        assert paddle.nn.functional.mish(paddle.to_tensor([2.0], "bfloat16")).item() == 1.9453125


def test_eight_threads(paddle, active):
    functions = [
        (paddle.expm1, np.expm1),
        (paddle.asinh, np.arcsinh),
        (lambda t: paddle.fmax(t, t[0]), lambda a: np.fmax(a, a[0])),
    ]

    def work(seed):
        random = np.random.default_rng(seed)
        for step in range(90):
            ours, numpys = functions[(seed + step) % 3]
            x = random.normal(size=(random.integers(2, 9), 3000 if step % 9 == 0 else 7)).astype(
                "float32"
            )
            np.testing.assert_allclose(ours(paddle.to_tensor(x)).numpy(), numpys(x), 1e-6)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert active.calls == {"expm1": 240, "asinh": 240, "fmax": 240}


def test_fused_ops_do_not_overflow_and_have_gradients(paddle, active):
    big = paddle.to_tensor([1e20])
    assert active.ops.hypot(big, big).item() == pytest.approx(2**0.5 * 1e20)
    x = paddle.to_tensor([[3.0], [5.0]], stop_gradient=False)
    y = paddle.to_tensor(1000.0)
    (active.ops.hypot(x, 4.0) + active.ops.logaddexp(y, y=x)).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), [[3 / 5], [5 / 41**0.5]], 1e-6)
    with pytest.raises(TypeError, match="one dtype"):
        active.ops.hypot(big, big.astype("float16"))
    with pytest.raises(TypeError, match=r"hypot\(x, y\)"):
        active.ops.hypot(big)


def test_a_branch_not_taken_leaks_no_nan(paddle, write, lowering):
    defs = write(fused("where(x > 0, sqrt(x), 2 * x) + maximum(log(abs(x)), -1)"))
    x = paddle.to_tensor([-0.25, 0.0, 4.0, np.nan], stop_gradient=False)
    with mpsgen.activate(defs=defs, lowering=lowering) as active:
        active.ops.own(x).sum().backward()
    # maximum takes a NaN, so that one is no leak.
    np.testing.assert_array_equal(x.grad.numpy(), [2, 2, 0.5, np.nan])


def test_names_that_mean_something_in_cpp_or_metal(paddle, write, lowering):
    names = [
        "lambda",
        "float",
        "graph",
        "call",
        "id",
        "kernel",
        "half",
        "attrs",
        "dx",
        "x_value",
        "step",
        "dev_ctx",
    ]
    attrs = "  attrs:\n" + "".join(f"    {name}: {{type: float, default: 1}}\n" for name in names)
    formula = (
        f"|\n    NUMBER = self * ({' + '.join(names)})\n    nil = NUMBER + args\n    nil * nil"
    )
    with mpsgen.activate(
        defs=write(fused(formula, "self, args", attrs)), lowering=lowering
    ) as active:
        assert active.ops.own(paddle.to_tensor(2.0), 1.0, **{"lambda": 3}).item() == 29**2


def test_a_result_that_ignores_an_input_still_has_the_common_shape(paddle, write, lowering):
    with mpsgen.activate(defs=write(fused("x + 1", "x, y")), lowering=lowering) as active:
        assert active.ops.own(paddle.ones([2]), paddle.ones([3, 1])).tolist() == [[2, 2]] * 3


def test_an_expanded_view_is_read_in_full(activation):
    out = np.zeros((2, 3), "float32")
    activation.library.call("exp", "float32", [np.broadcast_to(np.float32(0), (2, 3))], [], [out])
    assert out.tolist() == [[1] * 3] * 2
    with pytest.raises(KernelError, match="share memory"):
        activation.library.call("exp", "float32", [out], [], [np.broadcast_to(out[0], (2, 3))])


def test_shapes_that_do_not_broadcast_are_refused(activation):
    x, y = np.ones(3, "float32"), np.ones(4, "float32")
    with pytest.raises(KernelError, match="does not fit"):
        activation.library.call("add", "float32", [x, y], [], [y.copy()])


def test_a_gradient_may_overwrite_dout(paddle, active):
    x, y = (paddle.full(shape, 2.0) for shape in ([3], [2, 3]))
    x.stop_gradient = y.stop_gradient = False
    ((x - y) * 3).sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([6] * 3, [[-3] * 3] * 2)


@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 32768), 1), ((1, 40004), 1), ((3, 5000), 0), ((2, 300, 33), 1)]
)
def test_long_rows_and_inner_axes(paddle, active, shape, axis):
    x = np.random.default_rng(0).normal(size=shape).astype("float32")
    exact = x - np.log(np.exp(x.astype(float)).sum(axis, keepdims=True))
    np.testing.assert_allclose(
        paddle.nn.functional.log_softmax(paddle.to_tensor(x), axis).numpy(), exact, 3e-7, 3e-7
    )
