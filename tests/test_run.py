"""`mpsgen run`: what it says ran where, and what --compare finds."""

import re

import pytest
from support import ELU, run_lists

RUN = ("-m", "mpsgen", "run")


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(int(sys.argv[1]))", 7), ("1 / 0", 1)])
def test_run_passes_on_the_status_and_says_what_ran_where(process, write, ending, status):
    script = f"import sys, paddle\npaddle.nn.functional.elu(paddle.ones([2])).sin()\n{ending}"
    done = process("-m", "mpsgen", "run", "--op", "elu", write(script, "a.py"), 7, status=status)
    assert "ran generated: elu (1)\n" in done.stderr
    assert re.search(r"stayed on the CPU: .*sin \(1\)", done.stderr)
    assert "runpy" not in done.stderr


def test_each_call_is_in_exactly_one_list_in_every_mode(process, write):
    script = """
        import paddle
        def function(x):
            return paddle.nn.functional.elu(x).sin()
        x = paddle.to_tensor([-1.0], stop_gradient=False)
        function(x).backward()
        paddle.jit.to_static(function, full_graph=True, backend=None)(x).backward()
        x.astype("float8_e4m3fn")
    """
    done = process(*RUN, "--op", "elu", "--op", "cast", write(script, "a.py"))
    generated, stayed = run_lists(done.stderr)
    assert generated == {"elu": 2, "elu_grad": 2}
    # The cast was declined.
    assert (stayed["sin"], stayed["sin_grad"], stayed["cast"]) == (2, 2, 1)
    assert not stayed.keys() & generated.keys() and "other processes" not in done.stderr


def test_it_runs_pytest_as_a_module_and_says_that_children_went_uncounted(process, write):
    test = """
        import subprocess, paddle
        def test_it():
            subprocess.run(["true"])
            assert paddle.nn.functional.softplus(paddle.to_tensor([-17.0])).item() > 0
    """
    done = process(*RUN, "--op", "softplus", "-m", "pytest", "-q", write(test, "test_a.py"))
    assert "1 passed" in done.stdout and run_lists(done.stderr)[0] == {"softplus": 1}
    assert "their kernel calls are not counted" in done.stderr
    assert "has no module 'nowhere'" in process(*RUN, "-m", "nowhere", status=2).stderr


def test_compare_names_the_kernel_that_spoils_a_model(process, write):
    script = "import paddle\npaddle.nn.functional.elu_(paddle.to_tensor([2.0, -1.0]))"
    defs = write(ELU.replace("alpha * expm1(x)", "alpha * x"))
    done = process(*RUN, "--compare", "--defs", defs, write(script, "a.py"), status=1)
    assert re.search(r"elu +1 .* UNDECLARED: in call 1 .*out\[1\] is -1, not -0.632", done.stderr)


def test_compare_names_a_declared_difference_as_such(process, write):
    script = "import paddle\npaddle.logsumexp(paddle.to_tensor([0.0, float('inf')]))"
    done = process(*RUN, "--compare", "--op", "logsumexp", write(script, "a.py"))
    assert "declared: The CPU subtracts an infinite maximum from itself" in done.stderr
    assert "logsumexp" not in run_lists(done.stderr)[1]
