"""`active.capture`: one wait, the same bits, and never a stale answer."""

import dataclasses
import gc
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.capture import captured
from mpsgen.runtime.tensors import import_paddle
from support import assert_same_bits, check_replay

paddle = import_paddle()
F = paddle.nn.functional
pytestmark = pytest.mark.filterwarnings("error:mpsgen runs")


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


@pytest.fixture
def active(activation):
    paddle.seed(0)
    with activation:
        yield activation


def normal(*shape, seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).normal(size=shape).astype("float32"))


def small_model():
    return paddle.nn.Sequential(paddle.nn.Linear(8, 16), paddle.nn.ReLU(), paddle.nn.Linear(16, 4))


FUNCTIONS = {
    "views": lambda x: x.transpose([1, 0])[1:, ::2].reshape([-1]).unsqueeze(0).exp(),
    "backwards": lambda x: x.flip(0) + x[:, ::-1],
    "joins": lambda x: paddle.concat([x, *paddle.split(x.sin(), 2, 1)], 1).sum(0),
    "shapes": lambda x: x.reshape([paddle.shape(x)[1] // 2, -1]) + paddle.arange(8.0),
    "in place": lambda x: paddle.zeros_like(x).add_(x).scale_(2.0),
    "nested results": lambda x: {"same": x, "both": [x + 1, (x > 0, None, 3)], "no": x[:0]},
    "constant": lambda x: paddle.ones([3]),
    "other dtypes": lambda x: (x.astype("bfloat16") * 2, x.astype("int64").t(), x.argmax()),
    "indices": lambda x: paddle.index_select(x, x.argmax(0), 0),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_replay_is_one_wait_and_the_same_bits(active, name):
    check_replay(active, FUNCTIONS[name], [normal(4, 8, seed=1)], [normal(4, 8)])


@pytest.mark.linux
@pytest.mark.parametrize("settings", [{"macos": 140}, {"declines_no_copy": 1}], ids=str)
def test_other_systems_replay_too(active, settings):
    layers = small_model()

    def model(x):
        return paddle.concat([layers(x), layers(x[1:]).exp()])

    with active.library.emulating(**settings):
        fast = active.capture(model)
        fast(normal(4, 8))
        layers[0].weight.set_value(normal(8, 16))
        x, before = normal(4, 8, seed=1), active.waits
        got = fast(x)
        assert active.waits == before + 1
        assert_same_bits(got, model(x))


def test_arguments_of_every_kind_have_their_own_records(active):
    def model(a, b, *, power=1):
        return (a - b["b"] if a is not b["b"] else a) ** power

    fast, x, y = active.capture(model), normal(2, 3), normal(3, 2, seed=1).t()
    calls = [(x, y, 1), (x, x, 1), (x, y, 2), (x[:1], y, 1), (x.astype("int32"),) * 2 + (1,)]
    for a, b, power in calls * 2:
        assert_same_bits(fast(a, {"b": b}, power=power), model(a, {"b": b}, power=power))
    assert fast.runs == {"recorded": 5, "replayed": 5}


def test_a_replay_sees_weights_that_changed_in_place_and_leaves_old_results(active):
    model, x = small_model(), normal(2, 8)
    fast = active.capture(model)
    results = [fast(x), fast(x)]
    expected = model(x).numpy()
    model.set_state_dict(small_model().state_dict())
    model(x).sum().backward()
    paddle.optimizer.SGD(0.5, model.parameters()).step()
    assert_same_bits(fast(x), model(x))
    assert fast.runs == {"recorded": 1, "replayed": 2}
    assert all((each.numpy() == expected).all() for each in results)


class Tunable(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner = paddle.nn.Linear(8, 8)
        self.options = {"factor": 2.0}
        self.table = np.ones(8, "float32")
        self.sizes = paddle.to_tensor([2, 8])
        self.limit = paddle.to_tensor([0.5])
        self.turned = self.inner.weight.t()

    def forward(self, x):
        x = self.inner(x) * self.options["factor"] * float(self.inner.bias.numpy().sum() + 1)
        x = (x @ self.turned + paddle.to_tensor(self.table)).clip(max=self.limit) * self.limit
        return x.reshape(self.sizes)


CHANGES = {
    "an attribute": lambda model: model.options.update(factor=3.0),
    "an array": lambda model: model.table.fill(-1),
    "a shape": lambda model: model.sizes.set_value(paddle.to_tensor([4, 4])),
    "a number": lambda model: model.limit.set_value(paddle.to_tensor([0.1])),
    "a weight that the host reads": lambda model: model.inner.bias.set_value(normal(8)),
    "a weight behind a view": lambda model: model.inner.weight.set_value(normal(8, 8, seed=3)),
    "a new layer": lambda model: setattr(model, "inner", paddle.nn.Linear(8, 8)),
    "a hook": lambda model: model.register_forward_post_hook(lambda _, x, y: y + 1),
}


@pytest.mark.parametrize("name", CHANGES)
def test_no_change_to_the_model_gives_a_stale_answer(active, name):
    model, x = Tunable(), normal(2, 8)
    fast = active.capture(model)
    before = [fast(x), fast(x)][1].numpy()
    CHANGES[name](model)
    for _ in range(2):
        assert_same_bits(fast(x), model(x))
    assert not np.array_equal(before, model(x).numpy())
    assert fast.runs == {"recorded": 2, "replayed": 2}


def test_a_closure_and_the_default_dtype_are_followed(active):
    factor, x = 2, normal(4, 4)
    fast = active.capture(lambda x: x * factor + paddle.ones([4]))
    fast(x)
    factor = 3
    assert_same_bits(fast(x), x * 3 + 1)
    paddle.set_default_dtype("float16")
    try:
        fast(x)
    finally:
        paddle.set_default_dtype("float32")
    assert fast.runs == {"recorded": 3}


@dataclasses.dataclass(slots=True)
class Options:
    factor: int


def test_a_module_and_an_object_with_slots_are_followed(active):
    settings, options = types.ModuleType("settings"), Options(1)
    settings.shift = 0
    fast = active.capture(lambda x: x * options.factor + settings.shift)
    for options.factor, settings.shift in ((1, 0), (1, 0), (2, 0), (2, 5)):
        assert fast(paddle.ones([1])).item() == options.factor + settings.shift
    assert fast.runs == {"recorded": 3, "replayed": 1}


def write_through_a_view(x):
    doubled = x * 2
    doubled[1:, :2].scale_(3.0)
    return doubled


def write_on_the_cpu_through_a_view(x):
    doubled = x * 2
    doubled.t().digamma_()
    return doubled


UNFIT = {
    "branch": (lambda x: x if x.sum() > 0 else -x, "the host uses a result of greater_than"),
    "item": (lambda x: x * x.max().item(), "the host uses a result of max"),
    "numpy": (lambda x: paddle.to_tensor(x.numpy() * 2), "the host uses an input"),
    "size": (lambda x: paddle.ones([(x > 0).sum()]), "the host uses a result of sum"),
    "range": (lambda x: paddle.arange((x > 0).sum()), "arange.* reads a result of sum on the host"),
    "CPU kernel": (lambda x: paddle.topk(x, 2)[0], "topk runs on the CPU"),
    "declined": (lambda x: F.dropout(x), "dropout runs on the CPU"),
    "random": (lambda x: x + paddle.rand([4]), "uniform runs on the CPU"),
    "NumPy's random": (lambda x: x + np.random.rand(), "it draws random numbers"),
    "float64": (lambda x: x.astype("float64"), "cast finishes its result on the host"),
    "its input": (lambda x: x.scale_(2.0), "it changes an input in place"),
    "a view": (write_through_a_view, r"it changes a result of \w+ in place"),
    "a view, on the CPU": (write_on_the_cpu_through_a_view, "digamma runs on the CPU"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_a_model_that_cannot_be_replayed_runs_op_by_op_with_one_warning(active, name):
    model, cause = UNFIT[name]
    fast = active.capture(model)
    with pytest.warns(UserWarning, match=f"op by op, because {cause}") as seen:
        for seed in range(4):
            results = []
            for function in (fast, model):
                paddle.seed(seed)
                np.random.seed(seed)
                x = normal(4, 4, seed=seed)
                results.append([function(x), x])
            assert_same_bits(*results)
    assert len(seen) == 1 and seen[0].filename == __file__ and fast.runs == {"op by op": 4}


def test_a_model_with_a_memory_is_never_replayed(active):
    total, seen, steps = paddle.zeros([2]), [], [0]

    def count(x):
        steps[0] += 1
        return x * steps[0]

    for model, cause, third in (
        (lambda x: total.add_(x) + 0, "add writes into a tensor from outside", 3),
        (lambda x: seen.append(x + 1) or sum(seen), "it keeps a result of", 6),
        (count, "it changes its own state", 3),
    ):
        fast = active.capture(model)
        with pytest.warns(UserWarning, match=cause):
            assert [fast(paddle.ones([2])) for _ in range(3)][2].tolist() == [third] * 2


def test_a_model_that_fills_a_cache_is_replayed_afterwards(active):
    cache = {}
    fast = active.capture(lambda x: x + (cache or cache.update(a=paddle.ones([2])) or cache)["a"])
    assert [fast(paddle.ones([2])).tolist() for _ in range(3)] == [[2, 2]] * 3
    assert fast.runs == {"op by op": 1, "recorded": 1, "replayed": 1}


def test_training_mode_runs_op_by_op_until_it_ends(active):
    model, x = paddle.nn.BatchNorm1D(8), normal(4, 8)
    fast = active.capture(model)
    with pytest.warns(UserWarning, match="batch_norm writes into a tensor from outside"):
        fast(x)
    assert model._mean.abs().min() > 0
    model.eval()
    assert_same_bits([fast(x), fast(x)], [model(x)] * 2)
    assert fast.runs["replayed"] == 1


@pytest.mark.parametrize(
    ("model", "bad", "error", "message"),
    [
        (lambda ids: F.embedding(ids, paddle.ones([5, 2]).cumsum(0)), 5, ValueError, "index 5 is"),
        (lambda ids: paddle.gather(paddle.arange(5), ids - 1), 2**40, IndexError, "is outside"),
        (lambda ids: paddle.full([3], 7, "int64") // ids, 0, ValueError, "division by zero"),
    ],
)
def test_a_bad_value_raises_and_the_next_replay_works(active, model, bad, error, message):
    fast = active.capture(model)
    good, wrong = paddle.to_tensor([1, 4, 2]), paddle.to_tensor([1, bad, 2])
    for _ in range(2):
        with pytest.raises(error, match=message):
            fast(wrong)
        assert_same_bits(fast(good), model(good))
    assert fast.runs["replayed"] == 1


@pytest.mark.linux
def test_a_fault_of_the_gpu_raises_and_the_next_replay_works(active):
    fast, x = active.capture(paddle.exp), normal(4)
    fast(x)
    with active.library.emulating(gpu_fault=1), pytest.raises(mpsgen.MpsgenError, match="fault"):
        fast(x)
    assert_same_bits(fast(x), x.exp())


def test_two_threads_may_call_it(active):
    model = small_model()
    fast = active.capture(model)
    inputs = [normal(1 + seed % 3, 8, seed=seed) for seed in range(120)]
    with ThreadPoolExecutor(2) as pool:
        assert_same_bits(list(pool.map(fast, inputs)), [model(x) for x in inputs])
    assert fast.runs["replayed"] > 60


def test_it_nests_and_outlives_its_block(activation):
    model, x = small_model(), normal(2, 8)
    inner = activation.capture(model)
    outer = activation.capture(lambda x: inner(x).exp())
    inner(x)
    outer(x)
    y = normal(2, 8, seed=1)
    got = outer(y)
    with activation:
        assert_same_bits(got, model(y).exp())
    assert outer.runs["replayed"] == 1


@pytest.mark.linux
def test_ever_new_widths_keep_a_bounded_number_of_records(active, monkeypatch):
    emulator, held = active.library.emulator, []
    gc.collect()
    before = emulator["buffer_bytes_alive"]
    fast = active.capture(lambda x: x.exp().sum(1))
    for width in range(1000, 1000 - 3 * captured.MOST_RECORDS, -1):
        fast(paddle.ones([2, width]))
        held.append(emulator["buffer_bytes_alive"] - before)
    assert max(held) == held[captured.MOST_RECORDS - 1] > held[0]
    monkeypatch.setattr(captured, "MOST_BYTES", 1)
    fast(paddle.ones([2, 5]))
    assert len(fast.figures) == 1
    del fast
    assert emulator["buffer_bytes_alive"] == before


@pytest.mark.linux
def test_a_long_chain_needs_two_temporaries(active):
    def chain(x):
        for _ in range(20):
            x = x.sin()
        return x

    emulator, x, fast = active.library.emulator, normal(1024), active.capture(chain)
    gc.collect()
    with emulator.counting() as counts:
        fast(x)
    # With the input and the output.
    assert counts["buffer_bytes_alive"] == 4 * 4096
    assert fast.figures[0].temporary_bytes == fast.figures[0].most_alive_bytes == 2 * 4096


def test_what_is_no_model_or_no_tensor_is_named(active):
    with pytest.raises(mpsgen.MpsgenError, match="a str cannot be captured"):
        active.capture("model.json")
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assert active.capture(paddle.to_tensor)(np.ones(2)).tolist() == [1, 1]
    assert "it is given a value of type ndarray" in str(seen[0].message)
