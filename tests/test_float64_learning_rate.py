"""Paddle after 3.3 gives optimizers a float64 learning rate, which the GPU cannot read."""

import mpsgen
import numpy as np
import pytest
from mpsgen.entries.compile import load

OPS = ["sgd", "momentum", "adam", "adamw"]


@pytest.fixture(scope="module")
def activation(lowering):
    # The same ops as in test_updated_state.py, so that the two files share a library.
    return mpsgen.activate(["batch_norm", "layer_norm", *OPS], lowering=lowering)


def stepped(paddle, name, rate):
    """The parameter after one step."""
    [entry] = load(names=[name])
    tensors = {
        "param": paddle.to_tensor([1.0, -2.0, 3.0]),
        "learning_rate": rate,
        "beta1_pow": paddle.to_tensor([0.9]),
        "beta2_pow": paddle.to_tensor([0.99]),
    }
    inputs = [
        None if each.is_optional else tensors.get(each.name, paddle.to_tensor([0.5, 1.0, 2.0]))
        for each in entry.op.inputs
    ]
    getattr(paddle._C_ops, f"{name}_")(*inputs, *entry.op.defaults.values())
    return tensors["param"].numpy()


@pytest.mark.parametrize("name", OPS)
def test_a_step_is_that_of_the_rate_in_float32(paddle, activation, name):
    on_cpu = stepped(paddle, name, paddle.to_tensor([0.1]))
    rates = paddle.to_tensor([7.0, 0.1], "float64")
    for rate in (paddle.to_tensor(0.1, "float64"), rates[1:]):
        with activation:
            found = stepped(paddle, name, rate)
        assert activation.calls == {name: 1} and not activation.declined
        np.testing.assert_allclose(found, on_cpu, rtol=1e-6)


def test_only_a_float32_input_may_accept_float64(cli, write):
    path = write("- {op: twice, inputs: [x: {accepts_float64: true}], formula: 2 * x}")
    output = cli("show", "twice", "--defs", path, status=2)
    assert "only a single float32 tensor can accept float64" in output
