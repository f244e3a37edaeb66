"""`mpsgen run`: what it says ran where, and what --compare finds."""

import json
import re

import pytest
from support import ELU, run_lists, unchanged

RUN = ("-m", "mpsgen", "run")


@pytest.fixture
def run(process, write, tmp_path):
    """Runs a script. Gives the process, and the JSON report."""

    def run_script(script, *options, status=0):
        done = process(*RUN, "--json", "run.json", *options, write(script, "a.py"), status=status)
        return done, json.loads((tmp_path / "run.json").read_text())

    return run_script


def only(*ops):
    return [f"--op={op}" for op in ops]


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(int(sys.argv[1]))", 7), ("1 / 0", 1)])
def test_run_passes_on_the_status_and_says_what_ran_where(process, write, ending, status):
    script = f"import sys, paddle\npaddle.nn.functional.elu(paddle.ones([2])).sin()\n{ending}"
    done = process("-m", "mpsgen", "run", "--op", "elu", write(script, "a.py"), 7, status=status)
    assert "ran generated: elu (1)\n" in done.stderr
    assert re.search(r"\n  sin +1 +[\d.]+ ms +not selected by --op\n", done.stderr)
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


def test_the_report_leads_with_the_slowest_cpu_kernel_and_gives_each_reason(run):
    script = """
        import paddle
        lstm = paddle.nn.LSTM(64, 256)
        lstm(paddle.ones([8, 200, 64]))
        x = paddle.ones([2, 2])
        for _ in range(3):
            x.sin()
        x.astype("float64").tanh()
        x.astype("float8_e4m3fn")
        paddle.nn.functional.elu(x.t())
    """
    done, report = run(script, *only("cast", "elu", "tanh"))
    rows = {(row["kernel"], row["calls"], row["reason"]) for row in report["cpu"]}
    assert rows >= {
        ("rnn", 1, "no entry"),
        ("sin", 3, "not selected by --op"),
        ("tanh", 1, "the GPU has no float64"),
        ("cast", 1, "declined because the GPU has no float8_e4m3fn"),
    }
    seconds = [row["seconds"] for row in report["cpu"]]
    assert seconds == sorted(seconds, reverse=True) and min(seconds) > 0
    lines = done.stderr[done.stderr.index("stayed on the CPU") :].splitlines()
    assert lines[2].split()[:2] == ["rnn", "1"]
    [setup] = [line for line in lines if "uniform" in line]
    assert "full (" in setup and "transpose[view] (" in setup
    assert f"waits for the GPU: {report['waits']}; launches: {report['launches']}" in lines
    assert report["waits"] == report["launches"] == sum(report["generated_calls"].values())
    assert "to_static" not in done.stderr


def test_a_dtype_that_only_the_entry_lacks(run, write):
    script = "import paddle\npaddle.nn.functional.elu(paddle.to_tensor([1.0]))"
    _, report = run(script, "--defs", write(ELU + "  dtypes: [float16]\n"))
    assert [row["reason"] for row in report["cpu"]] == ["its entry has no float32"]


def test_a_run_in_a_forked_child_says_so(process, write):
    write("import paddle\npaddle.nn.functional.elu(paddle.ones([2]))", "a.py")
    script = """
        import os, mpsgen, mpsgen.cli
        with mpsgen.activate(["elu"]):
            pass
        if not os.fork():
            mpsgen.cli.main(["run", "--op", "elu", "a.py"])
        assert os.wait()[1] == 0
    """
    assert re.search(r"elu +1 .* a forked child", process(write(script, "fork.py")).stderr)


def test_timed_kernels_get_all_their_arguments_and_may_raise(process, run):
    # These kernels take more arguments than there are registers: flags, integers and floats.
    script = """
        import paddle
        paddle.seed(0)
        x = paddle.randn([2, 3, 4, 4])
        norm, lstm = paddle.nn.BatchNorm2D(3), paddle.nn.LSTM(36, 2, 2, direction="bidirect")
        weights = [*norm.parameters(), *lstm.parameters()]
        optimizer = paddle.optimizer.AdamW(0.1, 0.7, 0.8, parameters=weights, amsgrad=True)
        for _ in range(2):
            y = paddle.nn.functional.interpolate(norm(x), [6, 6], None, "bicubic", True)
            lstm(y.flatten(2))[0].sum().backward()
            optimizer.step()
        print([each.tolist() for each in weights])
        try:
            paddle.linalg.cholesky(paddle.to_tensor([[-1.0]]))
        except Exception as error:
            print(type(error), error)
    """
    done, report = run(script, *only("elu"))
    assert done.stdout == process("a.py").stdout and "Cholesky" in done.stdout
    timed = {row["kernel"] for row in report["cpu"] if row["seconds"] > 0}
    assert timed >= {"adamw", "batch_norm_grad", "bicubic_interp", "rnn_grad", "cholesky"}


def test_a_whole_program_keeps_waits_and_host_arithmetic_apart(run):
    script = """
        import time, paddle
        def function(x):
            for _ in range(20):
                x = paddle.tanh(x)
            rows = paddle.shape(x)[0] * 2
            return paddle.topk(x.reshape([rows, -1]).sum(), 1)
        spec = [paddle.static.InputSpec([None, 1000])]
        static = paddle.jit.to_static(function, spec, full_graph=True, backend=None)
        x = paddle.ones([1000, 1000])
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            static(x)
            seconds.append(time.perf_counter() - start)
        print(min(seconds))
    """
    done, report = run(script, *only("tanh", "scale", "slice", "reshape", "stack", "sum"))
    assert report["waits"] == 3 and report["generated_calls"]["tanh"] == 60
    [topk] = [row for row in report["cpu"] if row["kernel"] == "topk"]
    # Each call of topk brings on the wait, which is nearly all of the function's time.
    assert 0 < topk["seconds"] < float(done.stdout) / 2
    assert report["host_calls"]["scale"] == 3 and "scale" not in report["generated_calls"]
    assert re.search(r"computed on the host: .*scale \(3\)", done.stderr)


@pytest.mark.parametrize(
    ("is_static", "options", "waits"),
    [(False, [], 30), (True, ["--capture"], 1), (True, ["--no-capture"], 30)],
)
def test_only_an_eager_model_is_pointed_to_whole_programs(run, is_static, options, waits):
    script = f"""
        import paddle
        def model(x):
            for _ in range(30):
                x = paddle.nn.functional.elu(x)
            return x
        static = paddle.jit.to_static(model, full_graph=True, backend=None)
        (static if {is_static} else model)(paddle.ones([2, 2]))
    """
    done, report = run(script, *only("elu"), *options)
    assert report["waits"] == waits
    assert ("to_static, or active.capture" in done.stderr) == (not is_static)


def test_the_json_report_is_written_when_the_script_fails_in_another_folder(run):
    script = """
        import os, paddle
        paddle.nn.functional.elu(paddle.ones([2]))
        os.mkdir("inner"), os.chdir("inner")
        1 / 0
    """
    _, report = run(script, *only("elu"), "--compare", status=1)
    assert (report["format"], report["script_status"]) == (1, 1) and "Paddle" in report["ran_on"]
    assert report["generated_calls"] == {"elu": 1}
    assert report["compare"] == {"elu": {"calls": 1, "worst_difference": 0, "verdict": "same"}}


@pytest.mark.parametrize("target", ["a.py", "settings.json", "notes.txt"])
def test_json_replaces_no_input_and_no_other_file(cli, write, tmp_path, target):
    write("open('ran', 'w')", "a.py"), write("{}", "settings.json"), write("mine", "notes.txt")
    with unchanged(tmp_path):
        assert target in cli("run", "--json", target, "a.py", "settings.json", status=2)
