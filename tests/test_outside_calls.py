"""`verify` on calls that an entry does not describe, given entries that are wrong only there."""

import os
import re
import signal

import mpsgen
import numpy as np
import pytest
from mpsgen.emit.host import HostWriter
from mpsgen.entries.compile import load
from mpsgen.verify.case import Case
from mpsgen.verify.outside import state
from mpsgen.verify.outside.calls import CASE
from mpsgen.verify.outside.compare import Waivers
from mpsgen.verify.outside.isolation import run_isolated
from mpsgen.verify.outside.strings import strings_for
from verifying import failures

HEAD = "- op: {0}\n  kernel: {1}Kernel\n  header: {0}_kernel.h\n  api: paddle._C_ops.{0}\n"

# By what the entry overlooks: its op and C++ name, the rest of it, and the line that makes it true.
WRONG = {
    "another rank": (
        ("dot", "Dot"),
        """
        inputs: [x, y]
        formula: reduce_sum(x * y, 0, keep=False)
        shapes: x = y = [k]
        """,
        "len(shape(x)) > 1",
    ),
    "a pinned axis": (
        ("log_softmax", "LogSoftmax"),
        """
        inputs: [x]
        attrs: {axis: {type: int, default: -1}}
        formula: x - log(reduce_sum(exp(x), axis))
        shapes: |
          x = [*rows, n]
          axis = -1
        grad: {takes: [out], formula: "dout - exp(out) * reduce_sum(dout, -1)"}
        """,
        "axis != -1",
    ),
    "a list's second item": (
        ("tile", "Tile"),
        """
        inputs: [x]
        attrs: {repeat_times: {type: IntArray, default: [2, 2]}}
        formula: tile(x, [repeat_times[0], repeat_times[0]])
        """,
        "repeat_times[0] != repeat_times[1]",
    ),
    "another string": (
        ("kldiv_loss", "KLDivLoss"),
        """
        inputs: [x, label: {range: [0.1, 1]}]
        attrs:
          reduction: {type: string, default: sum}
          log_target: {type: bool, default: false}
        declines: log_target or prod(shape(x)) == 0
        formula: reduce_sum(label * (log(label) - x), axes(x), keep=False)
        shapes: x = label = [*dims]
        """,
        'reduction != "sum"',
    ),
    "an infinite attribute": (
        ("p_norm", "PNorm"),
        """
        inputs: [x]
        attrs:
          porder: {type: float, default: 2}
          axis: {type: int, default: -1, axis_of: x}
          epsilon: {type: float, default: 0}
          keepdim: {type: bool, default: false}
          asvector: {type: bool, default: false}
        declines: asvector or porder <= 0 or prod(shape(x)) < 2
        formula: reduce_sum(abs(x) ** porder, axis, keep=keepdim) ** (1 / porder)
        """,
        "porder > ",
    ),
}


def catalogue(names, rest):
    return HEAD.format(*names) + re.sub(r"(?m)^ {6}", "", rest.strip("\n")).rstrip() + "\n"


@pytest.mark.parametrize(("names", "rest", "condition"), WRONG.values(), ids=WRONG)
def test_a_wrong_call_fails_and_the_advised_line_makes_it_pass(write, names, rest, condition):
    text = catalogue(names, rest)
    [failure] = failures(write(text), names[0], CASE)
    line = re.search("'(declines: .*)'$", failure.advice)[1]
    assert "Paddle takes this call" in failure.message and condition in line
    advised = re.sub("  declines: .*\n", "", text) + f"  {line}\n"
    assert not failures(write(advised), names[0], CASE)


def test_requires_may_not_refuse_what_paddle_takes(write):
    rest = """
        inputs: [x]
        attrs: {axis: {type: int, default: 0}}
        requires: axis >= 0
        formula: x - log(reduce_sum(exp(x), axis))
        """
    [failure] = failures(write(catalogue(("log_softmax", "LogSoftmax"), rest)), "log_softmax", CASE)
    assert "the kernel raises" in failure.message and "declines: axis < 0" in failure.advice


def test_an_output_that_paddle_writes_may_not_be_unused(write):
    rest = """
        inputs: [input, label]
        attrs: {delta: {type: float, default: 1}}
        outputs: [out, residual: {unused: true}]
        formula: |
          size = abs(label - input)
          out = where(size <= delta, 0.5 * size * size, delta * (size - 0.5 * delta))
        shapes: input = label = [*dims]
        """
    [failure] = failures(write(catalogue(("huber_loss", "HuberLoss"), rest)), "huber_loss", CASE)
    assert "residual" in failure.message and failure.got == "nothing"


def test_state_must_keep_the_callers_dtype(monkeypatch):
    monkeypatch.setattr(HostWriter, "dtype_of_input", lambda self, name: "DataType::FLOAT32")
    [failure] = failures(None, "momentum", state.CASE, ("float16",))
    assert "was float16, and the call made it float32" in failure.message


def test_a_call_that_crashes_or_hangs_costs_only_its_own_result():
    def hang():
        while True:
            pass

    crash = lambda: os.kill(os.getpid(), signal.SIGSEGV)  # noqa: E731
    results = run_isolated([lambda: 1, crash, lambda: 2, hang, lambda: 1 / 0, lambda: 3])
    assert results == [1, None, 2, None, None, 3]


def test_strings_come_from_paddles_own_code():
    assert {"reflect", "circular", "NDHWC"} <= set(strings_for("pad3d"))


def test_what_an_op_declines_its_gradient_declines_too(paddle, write):
    names, rest, _ = WRONG["a pinned axis"]
    path = write(catalogue(names, rest) + "  declines: axis != -1 or len(shape(x)) > 2\n")

    def gradient(shape, axis):
        x = paddle.arange(6, dtype="float32").reshape(shape) / 3
        x.stop_gradient = False
        (paddle.nn.functional.log_softmax(x, axis) * x.detach()).sum().backward()
        return x.grad.numpy()

    calls = [([2, 3], 0), ([1, 2, 3], -1), ([2, 3], -1)]
    expected = [gradient(*call) for call in calls]
    with mpsgen.activate(defs=path) as active:
        for call, right in zip(calls, expected, strict=True):
            np.testing.assert_allclose(gradient(*call), right, atol=1e-6)
    assert active.declined == {"log_softmax": 2, "log_softmax_grad": 2}
    assert active.calls == {"log_softmax": 1, "log_softmax_grad": 1}


def test_an_unknown_string_goes_to_the_cpu(paddle):
    x, slope = -paddle.ones([2, 3]), paddle.to_tensor([0.25])
    with mpsgen.activate(["prelu"]) as active:
        result = paddle._C_ops.prelu(x, slope, "no such layout", "all")
    assert result.tolist() == [[-0.25] * 3] * 2 and active.declined == {"prelu": 1}


def test_a_declared_region_covers_the_gradient_of_a_broadcast_input():
    """masked_fill declares the CPU's gradient for `value` wrong, and not the one for `x`."""
    x, value = np.ones((2, 3), "float32"), np.ones(3, "float32")
    case = Case("", "float32", {"x": x, "mask": value > 0, "value": value}, {})
    waivers = Waivers(load(None, ["masked_fill"])[0], case, {"out": x}, x)
    assert waivers.where("value", 0, 2 * value, 7 * value).all()
    assert not waivers.where("x", 0, 0 * x, 7 * x).any()
