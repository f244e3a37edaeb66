"""Whole models on the generated kernels, against Paddle's CPU kernels."""

import json
import re

import models
import mpsgen
import numpy as np
import pytest
from PIL import Image
from read_page import LINES
from support import PADDLES_OWN, run_lists


@pytest.fixture(scope="module")
def activation(lowering):
    return mpsgen.activate(lowering=lowering)


def static(paddle, name):
    x = models.example(name)
    spec = [paddle.static.InputSpec([None, *x.shape[1:]], x.dtype)]
    model = paddle.jit.to_static(models.build(name), spec, backend=None, full_graph=True)
    model.eval()
    return model


@pytest.mark.parametrize("name", models.NAMES)
def test_a_model_matches_the_cpu_in_every_mode(paddle, activation, census, tmp_path, name):
    eager, x = models.build(name), models.example(name)
    eager.eval()
    expected = eager(x)
    paddle.jit.save(static(paddle, name), str(tmp_path / name))
    for model in (eager, static(paddle, name), paddle.jit.load(str(tmp_path / name))):
        before = census.calls()
        with activation:
            got = model(x)
        stayed = {each for each in census.calls() - before if not each.endswith("[view]")}
        assert stayed <= PADDLES_OWN and not activation.declined
        assert models.distance(got, expected) < 1e-4


@pytest.mark.parametrize("name", ["shufflenet_v2_x0_25", "squeezenet1_1"])
def test_other_vision_models(activation, name):
    model, x = models.build(name), models.example(name)
    model.eval()
    with activation:
        got = model(x)
    assert models.distance(got, model(x)) < 1e-4 and activation.calls["concat"]


@pytest.fixture(scope="module")
def page_on_cpu(root):
    from read_page import RapidOCR, page

    return [[text, float(score)] for _, text, score in RapidOCR()(page())[0]]


def test_an_unchanged_ocr_script_reads_the_page(process, root, lowering, page_on_cpu):
    done = process("-m", "mpsgen", "run", "--lowering", lowering, root / "tests/read_page.py")
    found = json.loads(done.stdout.splitlines()[-1])
    assert found == [[text, pytest.approx(score, abs=1e-3)] for text, score in page_on_cpu]
    assert [text.replace(" ", "") for text, _ in found] == [each.replace(" ", "") for each in LINES]
    generated, stayed = run_lists(done.stderr)
    assert generated.keys() >= {"conv2d", "conv2d_transpose", "batch_norm_infer", "fc", "softmax"}
    assert stayed.keys() <= PADDLES_OWN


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
