"""Whole models on the generated kernels, against Paddle's CPU kernels."""

import json
import re

import models
import mpsgen
import numpy as np
import pytest
from mpsgen.runtime.programs.log import logging_segments
from mpsgen.workflows.exported_model import ExportedModel
from mpsgen.workflows.model_bench import ModelBench
from PIL import Image
from read_page import LINES, RapidOCR, page
from support import PADDLES_OWN, assert_same_bits, check_replay, run_lists


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


@pytest.fixture(scope="module")
def op_by_op(lowering):
    return mpsgen.activate(lowering=lowering, capture=False)


def static(paddle, name):
    x = models.example(name)
    spec = [paddle.static.InputSpec([None, *x.shape[1:]], x.dtype)]
    model = paddle.jit.to_static(models.build(name), spec, backend=None, full_graph=True)
    model.eval()
    return model


@pytest.mark.parametrize("name", models.NAMES)
def test_a_model_matches_the_cpu_in_every_mode(paddle, activation, call_counter, tmp_path, name):
    eager, x = models.build(name), models.example(name)
    eager.eval()
    expected = eager(x)
    paddle.jit.save(static(paddle, name), str(tmp_path / name))
    for model in (eager, static(paddle, name), paddle.jit.load(str(tmp_path / name))):
        before = call_counter.calls()
        with activation:
            got = model(x)
        stayed = {each for each in call_counter.calls() - before if not each.endswith("[view]")}
        assert stayed <= PADDLES_OWN and not activation.declined
        assert models.distance(got, expected) < 1e-4


@pytest.mark.parametrize("name", models.NAMES)
def test_a_captured_model_waits_once_in_every_mode(paddle, activation, tmp_path, name):
    eager = models.build(name)
    eager.eval()
    paddle.jit.save(static(paddle, name), str(tmp_path / name))
    calls = [[models.example(name, seed, batch=1)] for seed in (1, 2)]
    with activation:
        for model in (eager, static(paddle, name), paddle.jit.load(str(tmp_path / name))):
            check_replay(activation, model, *calls)


def measured(active, make_run):
    """The results of a warm call, then its waits, its launches and its segments."""
    with active:
        run = make_run()
        run()
        waits, launches = active.waits, active.launches
        with logging_segments(active.library) as segments:
            results = run()
    return results, active.waits - waits, active.launches - launches, segments


def assert_tight(segments):
    assert all(each.temporary_bytes <= 1.5 * each.most_alive_bytes + 256 for each in segments)


@pytest.mark.parametrize("name", models.NAMES)
def test_a_static_model_waits_once_and_trains_with_three(paddle, activation, op_by_op, name):
    x = models.example(name, side=32)

    def inference():
        model = static(paddle, name)
        return lambda: model(x)

    def training():
        model = static(paddle, name)
        model.train()

        def step():
            model.clear_gradients(False)
            model(x).backward()
            return [[each.grad for each in model.parameters()], model.state_dict()]

        return step

    for make_run, most_waits in ((inference, 1), (training, 3)):
        got, waits, _, segments = measured(activation, make_run)
        assert_same_bits(got, measured(op_by_op, make_run)[0])
        assert 1 <= waits <= most_waits
        assert_tight(segments)


@pytest.mark.parametrize(
    ("part", "shape"), [("det", (1, 3, 64, 96)), ("cls", (2, 3, 48, 64)), ("rec", (1, 3, 48, 40))]
)
def test_an_ocr_model_waits_once_with_the_same_bits(paddle, activation, op_by_op, part, shape):
    x = paddle.rand(shape)

    def make_run():
        stage = getattr(RapidOCR(), f"text_{part}")
        predictor = (stage.session if part == "rec" else stage.infer).predictor
        return lambda: predictor.run([x])

    got, waits, launches, segments = measured(activation, make_run)
    expected, _, unfused_launches, _ = measured(op_by_op, make_run)
    assert_same_bits(got, expected)
    assert waits == 1 and launches <= unfused_launches * (0.75 if part == "cls" else 0.5)
    assert_tight(segments)


@pytest.mark.parametrize("name", ["shufflenet_v2_x0_25", "squeezenet1_1"])
def test_other_vision_models(activation, name):
    model, x = models.build(name), models.example(name)
    model.eval()
    with activation:
        got = model(x)
    assert models.distance(got, model(x)) < 1e-4 and activation.calls["concat"]


@pytest.fixture(scope="module")
def page_on_cpu(root):
    return [[text, float(score)] for _, text, score in RapidOCR()(page())[0]]


def test_an_unchanged_ocr_script_reads_the_page(process, root, lowering, page_on_cpu):
    done = process("-m", "mpsgen", "run", "--lowering", lowering, root / "tests/read_page.py")
    found = json.loads(done.stdout.splitlines()[-1])
    assert found == [[text, pytest.approx(score, abs=1e-3)] for text, score in page_on_cpu]
    assert [text.replace(" ", "") for text, _ in found] == [each.replace(" ", "") for each in LINES]
    generated, stayed = run_lists(done.stderr)
    assert generated.keys() >= {"conv2d", "conv2d_transpose", "batch_norm_infer", "fc", "softmax"}
    assert stayed.keys() <= PADDLES_OWN


@pytest.fixture(scope="module")
def exported(paddle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    paddle.jit.save(static(paddle, "transformer"), str(folder / "inference"))
    return folder


@pytest.mark.linux
def test_bench_counts_a_models_work(cli, exported, tmp_path):
    output = cli("bench", "--model", exported, "--shape", "3,12", "--json", "a.json")
    assert re.search(r"(?m)^waits +\d\d +1 +\d\d +1$", output) and "not an Apple GPU" in output
    [figures] = json.loads((tmp_path / "a.json").read_text())["figures"].values()
    for lowering in ("graph", "shader"):
        captured = figures[f"{lowering}, captured"]
        assert captured["buffers_made"] == captured["buffers_mapped"] == captured["compiled"] == 0
        assert captured["difference_from_cpu"] < 1e-4
    assert "1.00" in cli("bench", "--compare", "a.json", "a.json")


def test_on_a_mac_bench_gives_mapping_and_the_first_call_apart(activation, exported):
    runs = ModelBench(ExportedModel(exported, []), budget=0)
    assert runs.cpu_times()["cpu"].keys() == {"warm_call_ms", "first_call_extra_ms"}
    figures = runs.figures(activation, times=True)
    assert figures.keys() >= {"warm_call_ms", "first_call_extra_ms", "mapping_ms"}


def test_show_prints_a_models_segments_and_what_was_fused(cli, exported):
    output = cli("show", "--model", exported, "--shape", "3,12")
    assert re.search(r"(?m)^segment 1, until the program ends: \d+ launches", output)
    assert "     2  add + gelu\n" in output and output.endswith("launches, 1 wait\n")
    for arguments in ([], ["relu", "--model", exported], ["relu", "--shape", "1"]):
        assert "either an OP or --model" in cli("show", *arguments, status=2)


def test_bench_says_what_is_wrong_with_a_model(cli, exported, write):
    write("{", "broken/a.json"), write("", "broken/a.pdiparams")
    for arguments, message in (
        (["."], "does not hold exactly one exported model"),
        (["broken"], "export it again"),
        ([exported, "--shape", "1,-2"], "no list of sizes"),
        ([exported, "--shape", "1,12", "--shape", "1"], "1 inputs, and 2 shapes"),
        ([exported, "--shape", "1,13"], "give --shape for each input"),
        ([exported, "relu"], "takes no op"),
    ):
        assert message in cli("bench", "--model", *arguments, status=2)


def test_the_example_classifies_with_a_model_exported_as_json(paddle, process, root, tmp_path):
    paddle.jit.save(static(paddle, "resnet18"), str(tmp_path / "model/inference"))
    assert (tmp_path / "model/inference.json").exists()
    pixels = np.random.default_rng(0).integers(0, 256, (80, 90, 3), "uint8")
    Image.fromarray(pixels).save(tmp_path / "noise.png")
    command = (root / "examples/classify.py", "model", "noise.png", "--side", 64)
    ours, cpu = process("-m", "mpsgen", "run", "--compare", *command), process(*command)
    got, expected = (re.search(r"class (\d+), score (\S+)", each.stdout) for each in (ours, cpu))
    assert got[1] == expected[1] and float(got[2]) == pytest.approx(float(expected[2]), 1e-4)
    generated, stayed = run_lists(ours.stderr)
    assert generated["conv2d"] == 20 and stayed.keys() <= PADDLES_OWN
