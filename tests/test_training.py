"""Training steps on the generated kernels, against Paddle's CPU kernels."""

import runpy

import models
import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.listener import listening
from mpsgen.workflows.compare import Comparison
from support import PADDLES_OWN


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


def joined(tensors):
    return np.concatenate([each.astype("float32").numpy().ravel() for each in tensors])


def step(paddle, name, optimizer_name):
    """A function that takes one step. It gives the gradients, and how far the weights moved."""
    model, x = models.build(name), models.example(name, batch=4, side=32)
    shape = x.shape if name == "transformer" else [4]
    labels = paddle.to_tensor(np.random.default_rng(1).integers(0, 10, shape))
    weights = [each for each in model.parameters() if not each.stop_gradient]
    clip = paddle.nn.ClipGradByGlobalNorm(1.0)
    optimizer = getattr(paddle.optimizer, optimizer_name)(
        0.01, parameters=weights, weight_decay=0.01, grad_clip=clip
    )

    def take():
        # Dropout draws the same mask on both sides.
        paddle.seed(1)
        paddle.nn.functional.cross_entropy(model(x), labels).backward()
        gradients = joined(each.grad for each in weights if each.grad is not None)
        optimizer.step()
        return gradients, joined(model.parameters())

    return take


@pytest.mark.parametrize("optimizer", ["Momentum", "AdamW"])
@pytest.mark.parametrize("name", models.NAMES)
def test_a_step_matches_the_cpu_and_leaves_it_no_arithmetic(
    paddle, activation, call_counter, name, optimizer
):
    expected, take = step(paddle, name, optimizer)(), step(paddle, name, optimizer)
    before = call_counter.calls()
    with activation:
        got = take()
    stayed = {each for each in call_counter.calls() - before if not each.endswith("[view]")}
    assert stayed <= PADDLES_OWN | {"dropout"} and activation.declined.keys() <= {"dropout"}
    assert activation.calls[optimizer.lower()] and activation.calls["squared_l2_norm"]
    assert all(models.distance(*pair) < 1e-3 for pair in zip(got, expected, strict=True))


@pytest.mark.parametrize("name", ["mobilenet_v3_small", "transformer"])
def test_compare_is_clean(paddle, call_counter, name):
    active, take = mpsgen.activate(), step(paddle, name, "AdamW")
    comparison = Comparison(active.library, active.entries, call_counter)
    kernels = [kernel for entry in active.entries for kernel in entry.kernels]
    with active, listening(active.library, kernels, comparison.see):
        take()
    assert comparison.passed, "\n".join(comparison.lines())
    assert comparison.findings.keys() >= {"adamw", "matmul_grad", "cross_entropy_with_softmax_grad"}


@pytest.mark.linux
def test_the_example_learns_as_on_the_cpu_and_compiles_only_once(root, activation):
    losses = runpy.run_path(str(root / "examples/train.py"))["losses"]
    on_cpu = list(losses())
    assert len(on_cpu) == 100 and max(on_cpu[-5:]) < on_cpu[0] / 4

    def compiled():
        counts = activation.library.emulator.counts()
        return [counts[name] for name in ("graphs_compiled", "shaders_compiled", "pipelines_made")]

    with activation:
        steps = losses()
        ours = [next(steps)]
        after_one = compiled()
        ours += steps
    assert ours == pytest.approx(on_cpu, abs=1e-4) and compiled() == after_one
    assert activation.calls["conv2d_grad"] == 200 and not activation.declined


def test_repeated_indices_give_the_same_bits_on_every_run(paddle, activation):
    random = np.random.default_rng(0)
    ids = paddle.to_tensor(random.integers(0, 3, 500))
    dout = paddle.to_tensor(random.normal(size=(500, 4)).astype("float32"))
    table = paddle.to_tensor(np.ones((3, 4), "float32"), stop_gradient=False)
    with activation:
        runs = [paddle.grad(paddle.nn.functional.embedding(ids, table), table, dout) for _ in "abc"]
    assert len({each.numpy().tobytes() for [each] in runs}) == 1
    assert activation.calls["embedding_grad"] == 3


@pytest.mark.parametrize("optimizer", ["Momentum", "Adam", "AdamW"])
def test_float16_weights_follow_float32_ones_through_a_master(paddle, activation, optimizer):
    """The CPU has no master weights, so its float32 run is the witness."""

    def trained(dtype):
        weight = paddle.create_parameter([8], dtype, attr=paddle.nn.initializer.Constant(1))
        made = getattr(paddle.optimizer, optimizer)(
            1e-5, parameters=[weight], weight_decay=0.125, multi_precision=dtype == "float16"
        )
        # Each step is too small for float16 to hold.
        for _ in range(60):
            (weight * paddle.arange(1, 9).astype(dtype)).sum().backward()
            made.step()
            made.clear_grad()
        return weight.numpy()

    expected = trained("float32").astype("float16")
    with activation:
        got = trained("float16")
    assert (expected < 1).all() and (got == expected).all()


def test_a_sum_of_sparse_gradients_is_left_to_paddle(paddle, activation):
    ids = paddle.to_tensor([0, 2])
    table = paddle.nn.Embedding(3, 2, sparse=True)
    table(ids).sum().backward()
    with activation, paddle.no_grad():
        total = paddle.add_n([table.weight.grad, paddle.ones([3, 2])])
    assert total.tolist() == [[2, 2], [1, 1], [2, 2]] and activation.declined == {"add_n": 1}


@pytest.mark.parametrize("optimizer", ["Adam", "AdamW"])
def test_a_tiny_epsilon_still_guards_a_zero_gradient(paddle, activation, optimizer):
    weight = paddle.create_parameter([2], "float32", attr=paddle.nn.initializer.Constant(1))
    made = getattr(paddle.optimizer, optimizer)(
        epsilon=1e-37, parameters=[weight], weight_decay=0.0
    )
    weight.grad = paddle.zeros([2])
    with activation:
        made.step()
    assert weight.tolist() == [1, 1] and activation.declined[optimizer.lower()]


def test_a_step_of_size_0_ignores_the_gradient(paddle, activation):
    weight = paddle.create_parameter([2], "float32", attr=paddle.nn.initializer.Constant(1))
    weight.grad = paddle.to_tensor([np.inf, np.nan], "float32")
    with activation:
        paddle.optimizer.SGD(0.0, [weight]).step()
    assert weight.tolist() == [1, 1] and activation.calls["sgd"]
