"""Running statistics and optimizer state stay in the caller's tensors, in the caller's dtype."""

import mpsgen
import numpy as np
import pytest

OPS = ["batch_norm", "layer_norm", "sgd", "momentum", "adam", "adamw"]
BATCH = (np.arange(24, dtype="float32").reshape(4, 3, 2) % 7) / 2

pytestmark = pytest.mark.filterwarnings("ignore:When training", "ignore:Accumulating with")


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(OPS, lowering=lowering)


def values(tensor):
    return tensor.astype("float32").numpy()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_layer_cast_to_16_bits_updates_its_statistics(paddle, activation, dtype):
    norm = paddle.nn.BatchNorm1D(3, momentum=0.5).to(dtype=dtype)
    with activation:
        y = norm(paddle.to_tensor(BATCH).astype(dtype))
        y.backward(paddle.ones_like(y))
    state = (norm._mean, norm._variance, norm.weight.grad, norm.bias.grad)
    assert {each.dtype for each in state} == {getattr(paddle, dtype)}
    assert values(norm._mean) == pytest.approx(BATCH.mean((0, 2)) / 2, rel=0.01)
    assert values(norm._variance) == pytest.approx((1 + BATCH.var((0, 2))) / 2, rel=0.01)


def test_float32_weights_get_float32_gradients_from_a_float16_batch(paddle, activation):
    norm = paddle.nn.LayerNorm(2)
    with activation:
        y = norm(paddle.to_tensor(BATCH).astype("float16"))
        y.backward(paddle.full_like(y, 60000))
    assert norm.weight.grad.dtype == norm.bias.grad.dtype == paddle.float32
    # This sum is too large for float16.
    assert norm.bias.grad.tolist() == [12 * 60000] * 2


def test_momentum_in_16_bits_loads_its_own_checkpoint(paddle, activation):
    def build(start):
        with paddle.utils.unique_name.guard():
            weight = paddle.create_parameter([2], "float16", name="weight")
        weight.set_value(start)
        return weight, paddle.optimizer.Momentum(0.25, 0.5, [weight])

    def step(weight, optimizer):
        weight.grad = paddle.to_tensor([1, 2], "float16")
        with activation, paddle.utils.unique_name.guard():
            optimizer.step()

    weight, first = build(np.zeros(2, "float16"))
    step(weight, first)
    weight, second = build(weight.numpy())
    second.set_state_dict(first.state_dict())
    step(weight, second)
    assert weight.tolist() == [-0.625, -1.25]


@pytest.mark.parametrize("name", ["adam_", "adamw_"])
def test_adam_keeps_state_that_is_given_in_16_bits(paddle, activation, name):
    param, grad, first, second, power1, power2 = (
        paddle.full([1], value, "float16") for value in (1, 2, 1, 1, 0.5, 0.5)
    )
    tensors = (param, grad, paddle.full([1], 0.5), first, second, None, power1, power2, None, None)
    decay = (1.0, 0.0, False) if name == "adamw_" else ()
    with activation:
        getattr(paddle._C_ops, name)(*tensors, 0.5, 0.5, 0.1, *decay, False, 1, False, False, False)
    state = (first, second, power1, power2)
    assert {each.dtype for each in state} == {paddle.float16}
    assert [each.item() for each in state] == [1.5, 2.5, 0.25, 0.25]


@pytest.mark.parametrize("shape", [[0, 3, 2], [2, 3, 0]])
def test_an_empty_batch_leaves_the_statistics_alone(paddle, activation, shape):
    norm = paddle.nn.BatchNorm1D(3)
    with activation:
        assert norm(paddle.zeros(shape)).shape == shape
    assert activation.calls["batch_norm"]
    assert norm._mean.tolist() == [0] * 3 and norm._variance.tolist() == [1] * 3


@pytest.mark.parametrize("use_global_stats", [False, True])
def test_batch_norm_has_a_second_gradient(paddle, activation, use_global_stats):
    def second_gradient():
        x = paddle.to_tensor(BATCH, stop_gradient=False)
        y = paddle.nn.BatchNorm1D(3, use_global_stats=use_global_stats)(x)
        [first] = paddle.grad(paddle.sin(y).sum(), x, create_graph=True)
        return paddle.grad(first.square().sum(), x)[0].numpy()

    expected = second_gradient()
    with activation:
        got = second_gradient()
    assert activation.calls["batch_norm_grad"]
    np.testing.assert_allclose(got, expected, atol=1e-5)
