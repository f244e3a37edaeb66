"""Compares a captured model with a plain one, over a series of calls.

A scenario gives a model, and a function that is called with the step's number before each call.
That function may change the model's state, and returns whatever must be the same in both series.
"""

import collections
import contextlib
import dataclasses
import functools
import itertools
import math
import random
import types
import warnings

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.tensors import import_paddle
from support import normal

paddle = import_paddle()
nn, F = paddle.nn, paddle.nn.functional
pytestmark = pytest.mark.filterwarnings("error:mpsgen runs")


@pytest.fixture(scope="module")
def active():
    with mpsgen.activate() as activation:
        yield activation


SCENARIOS = {}


def scenario(make):
    SCENARIOS[make.__name__] = make
    return make


def write_to_the_input(x):
    x[0] = 1
    x[1:, :2].scale_(3.0)
    return F.relu_(x) + paddle.add(x, x, out=x)


def write_to_a_temporary(x):
    doubled, twin = x * 2, x * 2
    doubled[0] = 5
    doubled[:, 1] += x[:, 0]
    return doubled, twin


def write_through_a_view(x):
    doubled = x * 2
    doubled[1:][0] = 5
    return doubled


def write_behind_a_view(x):
    doubled = x * 2
    view = doubled.reshape([-1])
    doubled[0] = 5
    return view


def write_after_a_graph_break(x):
    doubled, twin = x * 2, x * 2
    view = doubled.t()
    x.sum().item()
    view.scale_(3.0)
    return doubled, twin


STATELESS = {
    "item": lambda x: x * x.max().item(),
    "numpy": lambda x: paddle.to_tensor(x.numpy() * 2),
    "size from values": lambda x: (paddle.arange((x > 0).sum()), x[x > 0]),
    "CPU kernel": lambda x: paddle.topk(x.exp(), 2)[0] + 1,
    "unused random numbers": lambda x: (paddle.randn([2]), F.dropout(x))[1],
    "NumPy's random numbers": lambda x: x + np.random.rand(),
    "Python's random numbers": lambda x: x + random.random() * random.choice([1, 2, 3]),
    "float64": lambda x: (x.astype("float64") * 0.1, paddle.to_tensor([0.1], "float64")),
    "a large integer": lambda x: (x * 9).astype("int64") * (2**31 + 1),
    "sizes as numbers": lambda x: (x / x.shape[1], x * x.shape[1] ** -0.5, math.sqrt(x.shape[1])),
    "a branch on a size": lambda x: x * 0.1 if x.shape[1] > 6 else x * 0.2,
    "sizes inside Paddle": lambda x: (
        x.var(1),
        F.scaled_dot_product_attention(*[x[None, None]] * 3),
    ),
    "strides": lambda x: (x.T.as_strided([2, 2], [1, 2]) * 1, x.is_contiguous()),
    "a bad shape": lambda x: x.reshape([2, 12]),
    **{
        each.__name__: each
        for each in (
            write_to_the_input,
            write_to_a_temporary,
            write_through_a_view,
            write_behind_a_view,
            write_after_a_graph_break,
        )
    },
}
SCENARIOS |= {name: lambda model=model: (model, one_by_one()) for name, model in STATELESS.items()}


def one_by_one(*changes):
    """Makes a change before each call but the first."""

    def change(step):
        if 0 < step <= len(changes):
            changes[step - 1]()

    return change


@scenario
def a_nonlocal_counter():
    count = 0

    def model(x):
        nonlocal count
        count += 1
        return x * count

    return model, lambda step: count


global_count = 0


@scenario
def a_global_counter():
    globals()["global_count"] = 0

    def model(x):
        global global_count
        global_count += 1
        return x * global_count

    return model, lambda step: global_count


@scenario
def a_closure_and_the_default_dtype():
    factor = 1

    def change(step):
        nonlocal factor
        factor = [1, True, 1.0, 2, 2, 2][step]
        paddle.set_default_dtype("float16" if step == 4 else "float32")

    return lambda x: (x.astype("int32") * factor, paddle.ones([2]) + 1), change


@scenario
def a_list_that_grows():
    seen = []
    return lambda x: seen.append(x.sum()) or sum(seen), lambda step: list(seen)


@scenario
def a_list_that_gets_a_second_name():
    state = types.SimpleNamespace()

    def change(step):
        state.a = []
        state.b = state.a if step % 2 else []

    return lambda x: state.a.append(1) or x * len(state.b), change


@scenario
def a_running_total():
    total = paddle.zeros([1])
    return lambda x: total.add_(x.sum()) + 0, lambda step: total


@scenario
def attributes_that_appear():
    class Options:
        factor = 1

    options = Options()

    def model(x):
        return x * options.factor * getattr(options, "gain", 1) + hasattr(options, "shift")

    return model, one_by_one(
        lambda: setattr(options, "shift", 1),
        lambda: setattr(options, "gain", 3),
        lambda: setattr(Options, "factor", 2),
        lambda: delattr(options, "shift"),
        lambda: setattr(options, "factor", 5),
    )


@scenario
def slots_and_modules():
    options = dataclasses.make_dataclass("Options", ["factor"], slots=True)(1)
    settings = types.ModuleType("settings")

    def model(x):
        options.factor += 1
        return x * options.factor + settings.shift

    return model, lambda step: (setattr(settings, "shift", step // 2), options.factor)


@scenario
def default_arguments():
    def helper(x, factor=1, *, shift=1):
        return x * factor + shift

    return lambda x: helper(x), one_by_one(
        lambda: setattr(helper, "__defaults__", (3,)),
        lambda: helper.__kwdefaults__.update(shift=4),
    )


@scenario
def a_list_as_a_default():
    def model(x, calls=[]):  # noqa: B006
        calls.append(1)
        return x * len(calls)

    return model, one_by_one()


@scenario
def the_order_of_keys():
    factors = {"a": 1, "b": 2}
    return lambda x: [x * factor for factor in factors.values()], one_by_one(
        lambda: factors.update(a=factors.pop("a")), lambda: factors.update(c=factors.pop("b"))
    )


@scenario
def other_containers_and_iterators():
    members, queue, counter = set(), collections.deque([1], 3), itertools.count()

    def model(x):
        queue.append(queue[-1] + 1)
        return x * queue[0] + (3 in members) + next(counter)

    return model, members.add


@scenario
def a_function_with_a_cache():
    state = [1]
    cached = functools.cache(lambda: state[0])
    return lambda x: x * cached(), lambda step: state.insert(0, step + 2)


@scenario
def arrays():
    table = np.ones(1, "float32")

    def model(x):
        before = paddle.to_tensor(table)
        table[0] += 1
        return x * before + paddle.to_tensor(table / 3)

    return model, lambda step: table.copy()


@scenario
def tensors_as_attributes():
    sizes, limit = paddle.to_tensor([2, -1]), paddle.to_tensor([0.5])

    def change(step):
        sizes.set_value(np.array([2 ** (step % 3), -1]))
        limit.scale_(0.5)

    return lambda x: x.clip(max=limit).reshape(sizes), change


@scenario
def an_exception_between_side_effects():
    log = []

    def model(x):
        log.append("before")
        if x.shape[1] == 6:
            raise KeyError("six")
        log.append("after")
        return x * 2

    return model, lambda step: list(log)


@scenario
def a_bad_index_between_side_effects():
    log, ids = [], paddle.to_tensor([0])

    def model(x):
        log.append("before")
        rows = F.embedding(ids, x)
        log.append("after")
        return rows

    return model, lambda step: (ids.set_value(np.array([step])), list(log))


@scenario
def training_and_evaluation():
    layers = nn.Sequential(nn.BatchNorm1D(4), nn.Dropout(0.5))

    def change(step):
        layers.eval() if step % 3 else layers.train()
        return layers[0]._mean

    return lambda x: layers(x.t()), change


@scenario
def paddles_own_layer():
    conv = nn.Conv2D(1, 1, 2)
    return lambda x: conv(x[None, None]), one_by_one(
        lambda: conv._stride.__setitem__(0, 2),
        lambda: setattr(conv, "weight", conv.create_parameter([1, 1, 2, 2])),
        lambda: conv.register_forward_post_hook(lambda layer, given, result: result * 7),
        lambda: conv.register_forward_pre_hook(lambda layer, given: given[0] + 1),
        lambda: setattr(conv, "bias", None),
    )


@scenario
def a_hook_deep_in_paddles_own_layer():
    block, seen, handles = nn.TransformerEncoderLayer(4, 2, 8, 0.0), [], []

    def hook(layer, given, result):
        seen.append(result)
        return result * len(seen)

    def change(step):
        if step == 1:
            handles.append(block.linear1.register_forward_post_hook(hook))
        if step == 4:
            handles.pop().remove()
        return list(seen)

    return lambda x: block(x.t()[None]), change


@scenario
def a_sequence_of_layers():
    layers = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    return lambda x: layers(x.t()), one_by_one(
        lambda: layers.__setitem__(1, nn.Tanh()),
        lambda: layers[0].weight.t_(),
        lambda: layers.append(nn.Sigmoid()),
        lambda: layers.register_forward_pre_hook(lambda layer, given: given[0] * 2),
        lambda: setattr(layers[0], "forward", lambda x: x * 3),
    )


class Accumulator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.count, self.latest = 0, None
        self.register_buffer("total", paddle.zeros([1]))

    def forward(self, x):
        self.count += 1
        self.total, self.latest = self.total + x.sum(), x * 2
        return x * self.count + self.total


@scenario
def a_layer_with_a_memory():
    layer = Accumulator()
    return layer, lambda step: (layer.count, layer.total, layer.latest, list(layer.state_dict()))


class Base:
    def __call__(self, x):
        return x * self.factor()

    def factor(self):
        return 2

    @property
    def shift(self):
        return 1

    @classmethod
    def named(cls):
        return len(cls.__name__)


class Left(Base):
    def __call__(self, x):
        return super().__call__(x) + 1

    def factor(self):
        return 3


class Right(Base):
    def __call__(self, x):
        return super().__call__(x).exp()


class Both(Left, Right):
    pass


class OtherKinds(Base):
    def __call__(self, x):
        return x + super().shift + self.named()

    @classmethod
    def named(cls):
        return super().named() * 2


class Noting(nn.Layer):
    def __setattr__(self, name, value):
        return super(Noting, self).__setattr__(name, value)  # noqa: UP008

    def forward(self, x):
        # The block is not traced, so __setattr__ is traced on its own.
        with contextlib.nullcontext():
            self.latest = x * 2
        return self.latest + 1


class ReadsOnTheHost(nn.Layer):
    def forward(self, x):
        return x * x.max().item()


class AfterItsParent(ReadsOnTheHost):
    def forward(self, x):
        return super().forward(x + 1) * 2


for kind in (Left, Both, OtherKinds, Noting, AfterItsParent):
    SCENARIOS[f"super() in {kind.__name__}"] = lambda kind=kind: (kind(), one_by_one())


def described(value):
    if isinstance(value, list | tuple):
        return type(value), [*map(described, value)]
    if isinstance(value, paddle.Tensor):
        return "tensor", described(value.numpy())
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return type(value), value


def series(make, wrap):
    for generator in (paddle, np.random, random):
        generator.seed(0)
    model, change = make()
    model, seen = wrap(model), []
    for step, width in enumerate([5, 5, 5, 6, 7, 7]):
        # The third input has the shape of the first two, but other strides.
        x = normal(width, 4, seed=step).t() if step == 2 else normal(4, width, seed=step)
        state = described(change(step))
        try:
            result = described(model(x))
        except (KeyError, ValueError) as error:
            result = type(error)
        seen.append((state, result, described(x)))
    return seen


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_captured_model_does_what_the_plain_one_does(active, name):
    with warnings.catch_warnings(), paddle.no_grad():
        warnings.simplefilter("ignore")
        assert series(SCENARIOS[name], active.capture) == series(SCENARIOS[name], lambda m: m)
