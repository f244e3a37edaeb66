"""A script cannot tell `mpsgen run` from `python`."""

import pytest
from support import run_lists

RUN = ("-m", "mpsgen", "run", "--op", "tanh")
LOOK_AROUND = """
    import os, sys
    def typed(x: int): pass
    print(__file__, __name__, __package__, __spec__ and __spec__.name, type(__loader__))
    print(sorted(globals()), type(__builtins__), typed.__annotations__, sys.argv, sys.path)
    sys.excepthook = lambda kind, error, frames: print("hook", kind)
    os.chdir("/")
    raise KeyError
"""


@pytest.mark.parametrize("target", [["./tool/__main__.py"], ["tool"], ["-m", "tool"]], ids=" ".join)
def test_a_script_sees_what_python_would_show_it(process, write, target):
    write(LOOK_AROUND, "tool/__main__.py")
    ours, pythons = (process(*start, *target, "--op", "x", status=1) for start in (RUN, ()))
    assert ours.stdout == pythons.stdout and "hook" in ours.stdout


def test_threads_and_exit_handlers_end_first_and_a_forked_child_reports_nothing(process, write):
    script = """
        import atexit, concurrent.futures, os, pickle, sys, threading, paddle
        class Job: pass
        def work(name):
            pickle.dumps(Job())
            paddle.tanh(paddle.ones([2]))
            print(name, flush=True)
        def late():
            threading.main_thread().join()
            work("thread")
        if not os.fork():
            sys.exit()
        assert os.wait()[1] == 0
        pool = concurrent.futures.ThreadPoolExecutor()
        pool.submit(work, "pool").result()
        atexit.register(sys.stdout.close)
        atexit.register(work, "handler")
        threading.Thread(target=late).start()
        sys.exit("goodbye")
    """
    done = process(*RUN, "--compare", write(script, "a.py"), status=1)
    assert done.stdout.split() == ["pool", "thread", "handler"]
    assert run_lists(done.stderr)[0] == {"tanh": 3} and done.stderr.count("ran on:") == 1
    assert done.stderr.count("goodbye") == 1 and "Traceback" not in done.stderr
