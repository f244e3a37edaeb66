"""A forked child runs Paddle's CPU kernels, and never touches Metal."""

import pytest

IN_CHILD = """
import gc, os, signal, sys, threading, traceback, warnings
import mpsgen, paddle

def in_child(work):
    if not (pid := os.fork()):
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0

def error_of(work):
    try:
        work()
    except Exception as error:
        return str(error)
"""


def test_a_child_runs_on_the_cpu_whatever_the_parents_threads_do(process, write):
    script = """
x = paddle.to_tensor([-1.0, 2.0])
expected = paddle.tanh(x).tolist()
active, other = mpsgen.activate(["tanh", "hypot"]), mpsgen.activate(["tanh"])
stop = threading.Event()

def compute():
    large = paddle.ones([200, 200])
    while not stop.is_set():
        with other:
            paddle.tanh(large)

def child():
    calls, waits = active.calls, active.waits
    with other:
        assert paddle.tanh(x).tolist() == expected
    assert paddle.tanh(x).tolist() == expected
    assert (active.calls, active.waits) == (calls, waits)

def thorough_child():
    global fast
    with warnings.catch_warnings(record=True) as warned:
        assert fast(x).tolist() == expected
    assert fast.runs["op by op"] == 1 and "forked" in str(warned[0].message)
    assert active.declined == {"tanh": 1}
    del fast
    gc.collect()
    assert "spawn" in error_of(lambda: active.ops.hypot(x, x))
    with mpsgen.activate(["tanh"]) as late:
        assert paddle.tanh(x).tolist() == expected
    assert not late.calls and late.place.startswith("CPU")

with active:
    fast = active.capture(paddle.tanh)
    fast(x), fast(x)
    in_child(thorough_child)
    thread = threading.Thread(target=compute, daemon=True)
    thread.start()
    for _ in range(8):
        in_child(child)
    stop.set()
    thread.join()
    before = active.calls["tanh"]
    paddle.tanh(x)
    assert active.calls["tanh"] == before + 1 and not active.declined
"""
    process(write(IN_CHILD + script, "a.py"))


@pytest.mark.linux
def test_the_emulator_refuses_metal_in_a_child(process, write):
    script = """
from mpsgen.runtime import forking
active = mpsgen.activate(["hypot"])
x = paddle.ones([2])
active.ops.hypot(x, x)

def child():
    # As if the runtime had not noticed the fork.
    forking.is_forked_child = lambda: False
    assert "Metal was used in a forked child" in error_of(lambda: active.ops.hypot(x, x))

in_child(child)
"""
    process(write(IN_CHILD + script, "a.py"))
