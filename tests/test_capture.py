"""`active.capture`: one wait, the same bits, and never a stale answer."""

import collections
import copy
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import mpsgen
import pytest
from mpsgen.runtime.capture import captured, corrections
from mpsgen.runtime.tensors import import_paddle
from support import assert_same_bits, check_replay, normal

paddle = import_paddle()
nn, F = paddle.nn, paddle.nn.functional
pytestmark = pytest.mark.filterwarnings("error:mpsgen runs")


@pytest.fixture(scope="module")
def activation():
    return mpsgen.activate()


@pytest.fixture
def active(activation):
    paddle.seed(0)
    with activation:
        yield activation


def small_model():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4))


def with_a_mask(x, mask=None):
    with paddle.no_grad():
        scores = x * 2
    return scores if mask is None else scores + mask


FUNCTIONS = {
    "one op": paddle.tanh,
    "views": lambda x: x.transpose([1, 0])[1:, ::2].reshape([-1]).unsqueeze(0).exp(),
    "backwards": lambda x: x.flip(0) + x[:, ::-1],
    "joins": lambda x: paddle.concat([x, *paddle.split(x.sin(), 2, 1)], 1).sum(0),
    "shapes": lambda x: x.reshape([paddle.shape(x)[1] // 2, -1]) + paddle.arange(8.0),
    "in place": lambda x: paddle.zeros_like(x).add_(x).scale_(2.0),
    "nested results": lambda x: {"same": x, "both": [x + 1, (x > 0, None, 3)], "no": x[:0]},
    "other dtypes": lambda x: (x.astype("bfloat16") * 2, x.astype("int64").t(), x.argmax()),
    "indices": lambda x: paddle.index_select(x, x.argmax(0), 0),
    "numbers": lambda x: (x / 3, x.astype("int32") / 7, x.abs().astype("float16") ** 0.3),
    "a block and a mask": lambda x: with_a_mask(x, x.exp()),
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


def test_arguments_nest_and_may_be_the_same_tensor(active):
    def model(a, b, *, power=1):
        return (a - b["b"] if a is not b["b"] else a) ** power

    fast, x, y = active.capture(model), normal(2, 3), normal(3, 2, seed=1).t()
    calls = [(x, y, 1), (x, x, 1), (x, y, 2), (x[:1], y, 1), (x.astype("int32"),) * 2 + (1,)]
    for a, b, power in calls * 2:
        assert_same_bits(fast(a, {"b": b}, power=power), model(a, {"b": b}, power=power))
    assert fast.runs["replayed"] >= 5


def test_the_caller_sees_what_the_model_puts_in_an_argument(active):
    def step(x, cache):
        cache["keys"].append(x * 2)
        return paddle.concat(cache["keys"]).sum(), cache

    fast, cache = active.capture(step), collections.defaultdict(list, keys=[])
    for count in (1, 2, 3):
        total, returned = fast(paddle.ones([2]), cache)
        assert total.item() == 4 * count and returned is cache and len(cache["keys"]) == count


def test_results_are_new_tensors_with_no_gradient(active):
    model, x = nn.Linear(8, 8), normal(2, 8)
    x.stop_gradient = False
    fast = active.capture(lambda x: [x, x.detach(), model.weight, model(x), model(x)])
    results = fast(x) + fast(x)
    assert all(each.stop_gradient for each in results)
    assert len({each.data_ptr() for each in (x, model.weight, *results)}) == 12


def test_the_model_and_the_settings_of_to_static_stay_as_they_were(active):
    model = small_model()

    def state():
        layers = model.sublayers(include_self=True)
        names = [[*vars(each), *each._original_funcs] for each in layers]
        return names, os.environ.get("MIN_GRAPH_SIZE"), paddle.pir.Value.__truediv__

    before = state()
    active.capture(model)(normal(2, 8))
    assert state() == before


def test_the_calls_of_a_replay_are_counted(active):
    fast, x = active.capture(lambda x: x.exp().sin()), normal(4)
    fast(x)
    before = collections.Counter(active.calls)
    fast(x)
    assert collections.Counter(active.calls) - before == {"exp": 1, "sin": 1}


@pytest.mark.parametrize("whole_programs", [True, False])
def test_each_kind_of_model_waits_once_in_each_kind_of_block(tmp_path, whole_programs):
    model, path = small_model(), str(tmp_path / "model")
    paddle.jit.save(copy.deepcopy(model), path, [paddle.static.InputSpec([None, 8])])
    with mpsgen.activate(capture=whole_programs) as active:
        config = paddle.inference.Config(f"{path}.json", f"{path}.pdiparams")
        predictor = paddle.inference.create_predictor(config)
        for each in (
            model,
            paddle.jit.to_static(copy.deepcopy(model)),
            paddle.jit.to_static(copy.deepcopy(model), full_graph=True),
            paddle.jit.load(path),
            lambda *inputs: predictor.run(list(inputs)),
        ):
            check_replay(active, each, [normal(2, 8)], [normal(2, 8, seed=1)])


def test_two_threads_may_call_it(active):
    model = small_model()
    fast = active.capture(model)
    inputs = [normal(1 + seed % 3, 8, seed=seed) for seed in range(120)]
    with ThreadPoolExecutor(2) as pool:
        assert_same_bits(list(pool.map(fast, inputs)), [model(x) for x in inputs])
    assert fast.runs == {"recorded": 2, "replayed": 118}


def test_a_thread_that_starts_during_a_trace_is_in_eager_mode(active):
    modes = []

    @paddle.jit.marker.unified
    def start_a_thread(x):
        thread = threading.Thread(target=lambda: modes.append(paddle.in_dynamic_mode()))
        thread.start()
        thread.join()
        return x + 1

    active.capture(start_a_thread)(normal(2))
    assert len(modes) > 1 and all(modes)


def test_it_nests_and_outlives_its_block(activation):
    model, x = small_model(), normal(2, 8)
    inner = activation.capture(model)
    outer = activation.capture(lambda x: inner(x).exp())
    inner(x)
    outer(x)
    y = normal(2, 8, seed=1)
    got = outer(y)
    assert activation.waits == 1 and outer.runs == {"recorded": 1, "replayed": 1}
    with activation:
        assert_same_bits(got, model(y).exp())


def test_ever_new_widths_share_one_program(active):
    model = nn.Sequential(nn.Conv2D(3, 4, 3, 2), nn.Hardswish(), nn.Flatten(2), nn.Softmax())
    fast = active.capture(lambda x: model(x).reshape([x.shape[0], -1])[:, : x.shape[3] // 2])
    fast(normal(1, 3, 4, 8)), fast(normal(1, 3, 4, 9))
    for width in range(10, 10 + 2 * captured.MOST_TRACES):
        x, before = normal(1, 3, 4, width), active.waits
        got = fast(x)
        assert active.waits == before + 1
        assert_same_bits(got, fast.__wrapped__(x))
    assert fast.runs["recorded"] == 2


def test_a_model_that_never_settles_stops_being_traced(active, monkeypatch):
    monkeypatch.setattr(captured, "MOST_TRACES", 3)
    fast, x = active.capture(lambda x, factor: x * factor), paddle.ones([1])
    with pytest.warns(UserWarning, match="3 calls have differed"):
        assert [fast(x, factor).item() for factor in (1, 2, 3, 4, 5, 1)] == [1, 2, 3, 4, 5, 1]
    assert fast.runs == {"recorded": 3, "op by op": 2, "replayed": 1}


def test_a_read_on_the_host_costs_one_more_wait(active):
    def model(x):
        y = x.exp().sin()
        return (y if y.abs().sum() > 0 else -y).cos().exp()

    fast, x = active.capture(model), normal(4)
    fast(x)
    before = active.waits
    got = fast(x)
    assert active.waits == before + 2 and fast.runs == {"recorded": 1, "replayed": 1}
    assert_same_bits(got, model(x))


def test_the_callees_of_a_function_that_is_not_traced_keep_their_programs(active):
    def chain(x):
        return x.exp().sin().cos()

    def model(x):
        with warnings.catch_warnings():
            return [chain(each) for each in iter({x})]

    fast, x = active.capture(model), normal(4)
    with pytest.warns(UserWarning, match="it has a with block"):
        fast(x)
    before = active.waits
    for _ in range(2 * captured.MOST_TRACES):
        fast(x)
    assert active.waits == before + 2 * captured.MOST_TRACES


def in_a_block(x):
    with paddle.base.dygraph.guard():
        return x + 1


UNFIT = {
    "dropout": (lambda x: F.dropout(x), "dropout draws random numbers"),
    "random": (lambda x: x + paddle.rand([4]), "uniform draws random numbers"),
    "batch norm": (nn.BatchNorm1D(4), "batch_norm is in training mode"),
    "a block": (in_a_block, r"Paddle cannot trace line \d+ of .*test_capture.py"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_a_model_that_cannot_be_traced_runs_op_by_op_with_one_warning(active, name):
    model, cause = UNFIT[name]
    fast = active.capture(model)
    with pytest.warns(UserWarning, match=f"op by op, because {cause}") as seen:
        for seed in range(3):
            fast(normal(4, 4, seed=seed))
    [ours] = [each for each in seen if "mpsgen" in str(each.message)]
    assert ours.filename == __file__ and fast.runs == {"op by op": 3}


def test_a_program_that_differs_from_eager_mode_is_not_used(active, monkeypatch):
    others = [each for each in corrections._CORRECTIONS if each[1] != "__truediv__"]
    monkeypatch.setattr(corrections, "_CORRECTIONS", others)
    fast, x = active.capture(lambda x: x / 3), normal(100)
    with pytest.warns(UserWarning, match="gives other results than eager mode"):
        assert_same_bits([fast(x), fast(x)], [x / 3] * 2)
    assert fast.runs == {"op by op": 2}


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
    assert fast.runs == {"replayed": 2}


def test_what_is_no_model_is_named(active):
    with pytest.raises(mpsgen.MpsgenError, match="a str cannot be captured"):
        active.capture("model.json")


class Settings:
    """As the configuration classes of language models look up their keys."""

    factor = 3.0

    def __getattribute__(self, name):
        return super().__getattribute__("factor" if name == "alias" else name)


def with_casting_off(x):
    with paddle.amp.auto_cast(False):
        y = x.exp()
    return y + 1


def detached(x):
    y = x + 1
    y.stop_gradient = True
    return y * 2


def through_masks(x):
    y, whole = x * 2, x.astype("int64") + 9
    y[x > 0] = 0.1
    y[x[:, 0] > 0] = 3
    whole[x < 0] = 2.7
    return y + 1, whole


SETTINGS = Settings()
MODEL_IDIOMS = {
    "a configuration": lambda x: x.exp() * SETTINGS.alias,
    "auto_cast as a block": with_casting_off,
    "a union of types": lambda x: (x + 1) * (2 if isinstance([x], tuple | list) else 3),
    "a query for plugins": lambda x: (
        (x + 1) * (2 + len(paddle.device.get_all_custom_device_type()))
    ),
    "stop_gradient": detached,
    "a number assigned through a mask": through_masks,
}


@pytest.mark.parametrize("name", MODEL_IDIOMS)
def test_the_python_of_language_models_costs_no_wait(active, name):
    check_replay(active, MODEL_IDIOMS[name], [normal(4, 8)], [normal(4, 8, seed=1)])


def test_a_changed_configuration_is_seen(active):
    settings = Settings()
    fast = active.capture(lambda x: x * settings.alias)
    for factor in (3.0, 3.0, 5.0):
        settings.factor = factor
        assert_same_bits(fast(normal(4)), normal(4) * factor)


class Outputs(collections.OrderedDict):
    """As a language model returns its results."""

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        super().__setattr__(key, value)


def test_a_method_that_calls_super_is_not_traced_again_for_each_new_object(active):
    fast = active.capture(lambda x: Outputs(first=x + 1, second=x * 2))
    for seed in range(4):
        assert_same_bits(fast(normal(4, seed=seed))["second"], normal(4, seed=seed) * 2)
    assert fast.runs == {"recorded": 1, "replayed": 3}
