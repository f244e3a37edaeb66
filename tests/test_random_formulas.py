"""Seeded random formulas, generated, compiled and run, against Python's own reading of the text."""

import random

import mpsgen
import numpy as np
import pytest
import yaml

COUNT = 16
UNARY = {"sin": np.sin, "tanh": np.tanh, "atan": np.arctan, "abs": np.abs, "asinh": np.arcsinh}
BINARY = {"maximum": np.maximum, "fmin": np.fmin, "hypot": np.hypot}
NAMES = {**UNARY, **BINARY, "where": np.where, "exp": np.exp, "log1p": np.log1p, "expm1": np.expm1}


def expression(draw, depth, names):
    if depth == 0:
        return draw.choice([*names, *names, "0.5", "3", "-1.25"])
    a, b, c = (expression(draw, draw.randrange(depth // 2, depth), names) for _ in range(3))
    return draw.choice(
        [
            *(
                f"{a} + {b}",
                f"{a} - ({b})",
                f"{a} * {b} - {c}",
                f"-({a})",
                f"({a}) / (2 + sin({b}))",
            ),
            *(
                f"{draw.choice([*UNARY])}({a})",
                f"{draw.choice([*BINARY])}({a}, {b})",
                f"tanh({a}) ** 2",
            ),
            *(f"log1p(exp(-abs({a})))", f"expm1(sin({a}))", f"log1p(abs({a}))"),
            "where({} {} {}, {}, {})".format(*map(draw.choice, ("xy", "<>", ["0", "alpha"])), a, b),
        ]
    )


def formula(seed):
    draw = random.Random(seed)
    return (
        f"s = {expression(draw, 3, ['x', 'y', 'alpha'])}",
        f"s * x + ({expression(draw, 4, ['x', 'y', 's'])})",
    )


def evaluate(seed, x, y):
    step, result = formula(seed)
    scope = {**NAMES, "x": x, "y": y, "alpha": 0.75}
    exec(step, scope)
    return eval(result, scope) + 0 * y


@pytest.fixture(scope="module")
def ops(lowering, tmp_path_factory):
    attrs = {"alpha": {"type": "float", "default": 0.75}}
    entries = [
        {
            "op": f"random{seed}",
            "inputs": ["x", "y"],
            "attrs": attrs,
            "formula": "\n".join(formula(seed)),
        }
        for seed in range(COUNT)
    ]
    path = tmp_path_factory.mktemp("random") / "ops.yaml"
    path.write_text(yaml.safe_dump(entries))
    return mpsgen.activate(defs=path, lowering=lowering).ops


@pytest.mark.parametrize("seed", range(COUNT))
def test_value_and_gradient(paddle, ops, seed):
    x, y = np.random.default_rng(seed).uniform(-2, 2, (2, 203)).astype("float32").astype(float)
    tensor = paddle.to_tensor(x, "float32", stop_gradient=False)
    out = getattr(ops, f"random{seed}")(tensor, paddle.to_tensor(y, "float32"))
    np.testing.assert_allclose(
        out.numpy(), evaluate(seed, x, y), 2e-5, 2e-5, err_msg=str(formula(seed))
    )
    slope = (evaluate(seed, x + 1e-7, y) - evaluate(seed, x - 1e-7, y)) / 2e-7
    np.testing.assert_allclose(
        paddle.grad(out, tensor)[0].numpy(), slope, 1e-4, 1e-4, err_msg=str(formula(seed))
    )
