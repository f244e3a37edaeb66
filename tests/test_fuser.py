"""Seeded random programs, fused, against the same programs op by op. The bits must be the same."""

import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.programs.log import logging_segments
from mpsgen.runtime.tensors import import_paddle
from support import assert_same_bits

paddle = import_paddle()
F = paddle.nn.functional

CHANNELS = 4
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 3e38, 65504.0]

# Each takes two earlier values of the program's shape, and its constants.
ELEMENTWISE = [
    lambda a, b, c: a + b,
    lambda a, b, c: a - c.channel,
    lambda a, b, c: a * b,
    lambda a, b, c: a * c.scalar,
    lambda a, b, c: a / (b * b + 1),
    lambda a, b, c: a * c.row,
    lambda a, b, c: a * 0.3 + 1.7,
    lambda a, b, c: F.hardswish(a),
    lambda a, b, c: F.leaky_relu(a, 0.1),
    lambda a, b, c: paddle.tanh(a),
    lambda a, b, c: paddle.maximum(a, b),
    lambda a, b, c: paddle.where(a > b, a, c.channel),
    lambda a, b, c: a.astype("float16").astype(a.dtype),
    lambda a, b, c: (a.astype("bfloat16") * 3).astype(a.dtype),
    lambda a, b, c: (a.clip(-9, 9).astype("int32") * 3).astype(a.dtype),
    lambda a, b, c: F.batch_norm(a, c.mean, c.variance, c.mean, c.variance),
]
OTHERS = [
    lambda a, b, c: a.reshape([-1]).reshape(a.shape),
    lambda a, b, c: a.transpose([0, 1, 3, 2]).reshape(a.shape),
    lambda a, b, c: a.flip([3]),
    lambda a, b, c: paddle.concat([a[:, :1], b[:, 1:]], 1),
    lambda a, b, c: a - b.mean([2, 3], keepdim=True),
    lambda a, b, c: a * F.sigmoid(F.adaptive_avg_pool2d(b, 1)),
    lambda a, b, c: F.softmax(a),
    lambda a, b, c: F.conv2d(a, c.depthwise, padding=1, groups=CHANNELS),
    lambda a, b, c: F.conv2d(a, c.filter),
    lambda a, b, c: F.max_pool2d(a, 3, 1, 1),
    lambda a, b, c: paddle.index_select(a, c.order, 1),
]


class RandomProgram(paddle.nn.Layer):
    """A graph of ops with shared values, dead values and several outputs."""

    def __init__(self, seed, shape, dtype):
        super().__init__()
        random = np.random.default_rng(seed)
        shapes = {
            "channel": [CHANNELS, 1, 1],
            "scalar": [1],
            "row": shape[-1:],
            "depthwise": [CHANNELS, 1, 3, 3],
            "filter": [CHANNELS, CHANNELS, 1, 1],
        }
        for name, size in shapes.items():
            self.register_buffer(name, paddle.to_tensor(random.normal(size=size), dtype))
        self.register_buffer("mean", paddle.to_tensor(random.normal(size=CHANNELS), "float32"))
        self.register_buffer("variance", self.mean.abs() + 0.5)
        self.register_buffer("order", paddle.to_tensor(random.permutation(CHANNELS)))
        self.steps = []
        for count in range(2, 2 + random.integers(4, 24)):
            kind = ELEMENTWISE if random.random() < 0.7 else OTHERS
            recent = max(count - random.geometric(0.7), 0)
            self.steps.append((kind[random.integers(len(kind))], recent, random.integers(count)))
        self.kept = [*random.integers(len(self.steps), size=random.integers(3)) + 2, -1]

    @paddle.jit.marker.unified(for_sot=False)
    def compute(self, x, y):
        values = [x, y]
        for step, a, b in self.steps:
            values.append(step(values[a], values[b], self))
        return [values[index] for index in self.kept]

    def forward(self, x, y):
        return self.compute(x, y)


def operand(random, shape, dtype, has_special):
    values = random.normal(size=shape).astype("float32")
    if has_special:
        values.flat[random.integers(values.size, size=len(SPECIAL))] = SPECIAL
    return paddle.to_tensor(values).astype(dtype)


@pytest.fixture(scope="module")
def whole(lowering):
    return mpsgen.activate(lowering=lowering)


@pytest.fixture(scope="module")
def op_by_op(lowering):
    return mpsgen.activate(lowering=lowering, capture=False)


def static(function):
    return paddle.jit.to_static(function, full_graph=True, backend=None)


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program_gives_the_same_bits(whole, op_by_op, seed):
    random = np.random.default_rng(seed)
    # One in six is large enough for the vectorized and the register-blocked schedules.
    shape = [2, CHANNELS, *((68, 64) if seed % 6 == 5 else random.integers(2, 9, 2).tolist())]
    dtype = "float16" if seed % 4 == 3 else "float32"
    has_gradient = seed % 3 == 0
    with op_by_op:
        program = static(RandomProgram(seed, shape, dtype))
        inputs = [operand(random, shape, dtype, seed % 2) for _ in range(2)]
    results = []
    for active in (op_by_op, whole):
        with active:
            leaves = [each.detach() for each in inputs]
            leaves[0].stop_gradient = not has_gradient
            outputs = program(*leaves)
            waits = active.waits
            if differentiable := [each for each in outputs if not each.stop_gradient]:
                ones = [inputs[1]] * len(differentiable)
                outputs += paddle.grad(differentiable, leaves[:1], ones, allow_unused=True)
        results.append((outputs, active.calls))
    assert_same_bits(*results)
    assert waits == 1 and whole.launches <= op_by_op.launches


def launches_of(active, function, *inputs):
    expected = function(*inputs)
    with logging_segments(active.library) as segments:
        assert_same_bits(static(function)(*inputs), expected)
    [segment] = segments
    return [" ".join(kernels) for kernels in segment.launches]


def test_a_chain_with_batch_norm_is_one_launch(whole):
    norm = paddle.nn.BatchNorm2D(3)
    norm.eval()

    def chain(x, y):
        return F.hardswish(norm(x) * y) + x

    with whole:
        found = launches_of(whole, chain, paddle.randn([2, 3, 4, 5]), paddle.randn([3, 1, 1]))
        assert found == ["batch_norm multiply hardswish add"]


@pytest.mark.parametrize("side", [5, 90], ids=["per element", "register blocked"])
def test_a_chain_joins_the_shader_before_it(whole, lowering, side):
    def block(x, weight, bias, gate):
        return F.relu(F.conv2d(x, weight, padding=1, groups=3) + bias) * gate + x

    shapes = [2, 3, side, side], [3, 1, 3, 3], [3, 1, 1], [2, 3, 1, 1]
    with whole:
        found = launches_of(whole, block, *map(paddle.randn, shapes))
    chain = "add relu multiply add"
    joined = {"graph": ["depthwise_conv2d", chain], "shader": [f"depthwise_conv2d {chain}"]}
    assert found == joined[lowering]


def test_a_reshape_costs_no_launch(whole):
    def flat(x):
        return x.reshape([4, 6]).exp().reshape([-1])

    with whole:
        assert launches_of(whole, flat, paddle.randn([2, 12])) == ["exp"]


def test_a_chain_is_cut_at_metals_limit_on_buffers(whole):
    def total(terms):
        result = terms[0]
        for term in terms[1:]:
            result = result + term
        return result

    with whole:
        assert len(launches_of(whole, total, [paddle.randn([6]) for _ in range(70)])) == 3
