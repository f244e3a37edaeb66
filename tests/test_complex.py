"""Complex arithmetic: what the kernels give, and that `verify` fails what is wrong."""

import mpsgen
import numpy as np
import pytest
from support import fused

ARITHMETIC = ["add", "subtract", "multiply", "divide"]
COMPLEX = "  dtypes: [complex64]\n"


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(ARITHMETIC, lowering=lowering)


def normal(seed, shape, dtype="complex64"):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imaginary if dtype == "complex64" else real).astype(dtype)


def result_and_gradients(paddle, function, *arrays):
    tensors = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
    out = function(*tensors)
    dout = paddle.to_tensor(normal(9, out.shape, out.numpy().dtype.name))
    return [each.numpy() for each in (out, *paddle.grad([out], tensors, [dout]))]


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("x", "y", "quotient"),
    [
        (11 + 2j, 3 - 4j, 1 + 2j),
        (1e20 + 1e20j, 1e20 - 1e20j, 1j),
        (3e38 + 3e38j, 3e38 + 3e38j, 1),
        (1, 1e38j, 0),
        (3e-38 + 2e-38j, 2e-38 - 3e-38j, 1j),
        (1e-30, 1e-37 + 1e-37j, 5e6 - 5e6j),
        (1 + 1j, complex(np.inf, 1), 0),
        (1 + 2j, 0, complex(np.nan, np.nan)),
    ],
)
def test_a_quotient_is_right_at_any_size(paddle, activation, x, y, quotient):
    with activation:
        got = paddle.divide(*(paddle.to_tensor(np.complex64([each])) for each in (x, y)))
    np.testing.assert_allclose(got.numpy(), [quotient], rtol=3e-7, atol=2e-38)


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((4,), "complex64"), ((1500, 1), "complex64"), ((4,), "float32")]
)
def test_long_broadcasts_and_a_real_operand_follow_the_cpu(paddle, activation, op, shape, dtype):
    arrays = normal(0, (1500, 4)), normal(1, shape, dtype) + 4
    before = activation.calls.get(f"{op}_grad", 0)
    with activation:
        got = result_and_gradients(paddle, getattr(paddle, op), *arrays)
    assert activation.calls[f"{op}_grad"] == before + 1
    assert_same(got, result_and_gradients(paddle, getattr(paddle, op), *arrays))


FORMULAS = [
    "2 * x * conj(y) - x / 4 + 1",
    "1 / (x - 5) - -y",
    "where(real(x) > 0, x * y, imag(y))",
    "real(x * x / y) + imag(conj(x))",
    "complex(imag(y), 2) * real(x) / y",
]


@pytest.fixture(scope="module")
def own_ops(tmp_path_factory, lowering):
    path = tmp_path_factory.mktemp("complex") / "ops.yaml"
    entries = (fused(text, "x, y", COMPLEX) for text in FORMULAS)
    path.write_text("".join(each.replace("own", f"own{i}") for i, each in enumerate(entries)))
    return mpsgen.activate(defs=path, lowering=lowering).ops


@pytest.mark.parametrize("index", range(len(FORMULAS)), ids=FORMULAS)
def test_a_formula_and_its_derived_gradient(paddle, own_ops, index):
    names = {name: getattr(np, name) for name in ("real", "imag", "conj", "where")}
    names["complex"] = lambda real, imaginary: real + 1j * imaginary
    arrays = [normal(0, (50,)), normal(1, (50,)) + 4]
    out, *gradients = result_and_gradients(paddle, getattr(own_ops, f"own{index}"), *arrays)

    def value(name="x", step=0):
        inputs = dict(zip("xy", map(np.complex128, arrays), strict=True))
        return eval(FORMULAS[index], names | inputs | {name: inputs[name] + step})

    def slope(name, step):
        change = (value(name, step) - value(name, -step)) / (2 * abs(step))
        return (normal(9, out.shape, out.dtype.name).conj() * change).real

    np.testing.assert_allclose(out, value(), 1e-5, 1e-5)
    for name, gradient in zip("xy", gradients, strict=True):
        np.testing.assert_allclose(
            gradient, slope(name, 1e-6) + 1j * slope(name, 1e-6j), 1e-4, 1e-5
        )


@pytest.mark.parametrize("formula", ["x * conj(y)", "x + real(y)"])
def test_a_fused_op_passes_verify(cli, write, formula):
    assert "1 passed" in cli("verify", "--defs", write(fused(formula, "x, y", COMPLEX)))


FAULTS = {
    "an unscaled sum": ("divide_kernel", "0.25f", "1.0f"),
    "a flushed product": ("divide_kernel", "1099511600000.0f", "1.0f"),
    "the smaller part as the divisor": ("divide_kernel", "greaterThanWith", "lessThanWith"),
    "no conjugate": ("multiply_grad_kernel", "negativeWithTensor", "identityWithTensor"),
    "swapped parts": ("multiply_kernel", "imaginaryPartOfTensor:y", "realPartOfTensor:y"),
}


@pytest.mark.linux
@pytest.mark.parametrize(("kernel", "right", "wrong"), FAULTS.values(), ids=FAULTS)
def test_verify_catches(cli, tmp_path, kernel, right, wrong):
    op = kernel.split("_")[0]
    cli("generate", op)
    path = tmp_path / f"generated/{kernel}.mm"
    path.write_text(path.read_text().replace(right, wrong))
    output = cli("verify", op, "--kernels", "generated", "--dtype", "complex64", status=1)
    assert f"{kernel.removesuffix('_kernel')} (complex64" in output
    assert "ULP from the exact value" in output


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (fused("exp(x)", more=COMPLEX), "take real(z) or imag(z)"),
        (fused("x + (real(x) > 0)", more=COMPLEX), "a condition is used as a number"),
        (fused("x", more="  grad: {complex_formula: dout}\n"), "no dtype would use this formula"),
    ],
)
def test_a_mistake_is_explained(cli, write, entry, words):
    assert words in cli("generate", "--defs", write(entry), status=2)
