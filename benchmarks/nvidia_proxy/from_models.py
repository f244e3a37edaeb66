"""The kernel calls that real models make, and the launches that the fuser makes of PP-OCRv4's."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import chains
import mpsgen
import paddle
from mpsgen.arrays import each_array, mapped
from mpsgen.runtime.listener import listening
from mpsgen.runtime.programs.log import logging_segments
from mpsgen.runtime.tensors import without_views
from paddle import nn
from workloads import FUSED, OPTIMIZERS, VIEWS, Call, Tensor, Workload

IMAGES, CLASSES = (32, 3, 224, 224), 1000
BATCH, LENGTH, WIDTH, HEADS, LAYERS, WORDS = 16, 256, 512, 8, 6, 32000


class Transformer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Embedding(LENGTH, WIDTH)
        block = nn.TransformerEncoderLayer(
            WIDTH, HEADS, 4 * WIDTH, 0.1, "gelu", attn_dropout=0, normalize_before=True
        )
        self.blocks = nn.TransformerEncoder(block, LAYERS, nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, WORDS)
        self.positions = paddle.arange(LENGTH)
        self.future = paddle.triu(paddle.full([LENGTH, LENGTH], -1e9), 1)

    def forward(self, ids):
        return self.head(self.blocks(self.words(ids) + self.places(self.positions), self.future))


class Seen(NamedTuple):
    call: Call
    # Of the inputs and the outputs that are present, in order.
    read: list[int]
    written: list[int]


def _calls(trace: list[Seen]) -> list[Call]:
    """Other work in place is timed with memory of its own, as PyTorch's is."""

    def passes_on(seen: Seen) -> bool:
        is_copy = seen.call.kernel == "add_grad" or seen.call.op in VIEWS
        return is_copy and seen.written[0] == seen.read[-1]

    return [seen.call._replace(passes_on=passes_on(seen)) for seen in trace]


@contextmanager
def _tracing(active) -> Iterator[list[Seen]]:
    """No tensor is copied, so the calls may be of any size."""
    trace = []

    def placed(array):
        if not array.dtype:
            return None
        return Tensor(tuple(array.shape[: array.rank]), array.dtype.decode()), array.data

    def see(seen):
        kernel, sides = seen.kernel, (seen.inputs, seen.outputs)
        inputs, outputs = ({n: mapped(lambda p: p[0], t) for n, t in s.items()} for s in sides)
        if "ids" in inputs:
            inputs["ids"] = inputs["ids"]._replace(range=(0, inputs["weight"].shape[0]))
        if "label" in inputs:
            classes = (inputs | outputs)["softmax"].shape[-1]
            inputs["label"] = inputs["label"]._replace(range=(0, classes))
        attrs = kernel.op.defaults | seen.attrs
        call = Call(kernel.op.name, kernel.is_gradient, seen.dtype, inputs, attrs, outputs)
        trace.append(Seen(call, *([p[1] for p in each_array(*s.values())] for s in sides)))

    kernels = [kernel for entry in active.entries for kernel in entry.kernels]
    with listening(active.library, kernels, see, placed):
        yield trace


def _training_step(name: str) -> list[Seen]:
    """While the emulator is watched it computes nothing, and no shape here depends on a value."""
    if name == "transformer":
        model, x = Transformer(), paddle.zeros([BATCH, LENGTH], "int64")
        optimizer, labels = paddle.optimizer.AdamW(parameters=model.parameters()), x
    else:
        model, x = getattr(paddle.vision.models, name)(num_classes=CLASSES), paddle.zeros(IMAGES)
        optimizer = paddle.optimizer.Momentum(0.1, parameters=model.parameters())
        labels = paddle.zeros(IMAGES[:1], "int64")
    # The optimizer makes its state in its first step, which is then no ordinary one.
    sum(each.sum() for each in model.parameters()).backward()
    optimizer.step()
    optimizer.clear_grad(set_to_zero=False)
    with (
        mpsgen.activate(lowering="shader", capture=False) as active,
        without_views(),
        active.library.emulator.watching(lambda dispatch: None),
        _tracing(active) as trace,
    ):
        nn.functional.cross_entropy(model(x), labels).backward()
        optimizer.step()
    return trace


def _page() -> tuple[list[Seen], list[list[str]]]:
    """The calls op by op, and the kernels of each launch in a whole program.

    These do run, since the lines that are found decide the later shapes.
    """
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    from read_page import RapidOCR, page

    with mpsgen.activate(lowering="shader", capture=False) as active:
        read = RapidOCR()
        with _tracing(active) as trace:
            read(page())
    with mpsgen.activate(lowering="shader") as active:
        read = RapidOCR()
        with logging_segments(active.library) as segments:
            read(page())
    return trace, [launch for segment in segments for launch in segment.launches]


def _in_float16(entries: dict, call: Call) -> Call:
    """Paddle's CPU cannot run these models in float16. Statistics stay as their entries say."""
    if call.op == FUSED:
        fixed = chains.float32_inputs(call)
        inputs = [t if i in fixed else _halved(t) for i, t in enumerate(call.inputs["x"])]
        outputs = {"out": [*map(_halved, call.outputs["out"])]}
        return call._replace(dtype="float16", inputs={"x": inputs}, outputs=outputs)
    op = entries[call.op].op
    fixed = {each.name for each in (*op.inputs, *op.outputs) if each.dtype}
    fixed |= {each.name for each in op.outputs if each.updates in fixed}
    fixed |= {f"d{name}" for name in fixed}
    inputs, outputs = (
        {name: each if name in fixed else mapped(_halved, each) for name, each in side.items()}
        for side in (call.inputs, call.outputs)
    )
    attrs = {name: "float16" if each == "float32" else each for name, each in call.attrs.items()}
    return call._replace(dtype="float16", inputs=inputs, attrs=attrs, outputs=outputs)


def _halved(tensor: Tensor) -> Tensor:
    return tensor._replace(dtype="float16") if tensor.dtype == "float32" else tensor


def _name(call: Call) -> str:
    tensors = each_array(*call.inputs.values()) or each_array(*call.outputs.values())
    shapes = list(dict.fromkeys("x".join(map(str, each.shape)) or "scalar" for each in tensors))
    title = "+".join(step.op for step in call.attrs["steps"]) if call.op == FUSED else call.kernel
    return f"{title} {' '.join(shapes[:3])}, {call.dtype}"


def _counted(entries: dict, group: str, calls: list[Call]) -> Iterator[Workload]:
    """Calls on integers, which compute shapes, are left out. Optimizers keep float32 weights."""
    distinct = {repr(call): call for call in calls if call.dtype == "float32"}
    times = Counter(map(repr, calls))
    for key, call in distinct.items():
        for each in [call] if call.op in OPTIMIZERS else [call, _in_float16(entries, call)]:
            yield Workload(f"{group}, {each.dtype}", _name(each), each, times[key])


def model_workloads(entries: dict) -> Iterator[Workload]:
    for name in ("resnet18", "mobilenet_v3_small", "transformer"):
        yield from _counted(entries, name, _calls(_training_step(name)))
    trace, launches = _page()
    yield from _counted(entries, "PP-OCRv4", _calls(trace))
    fused = list(chains.found_in(trace, launches))
    total = sum(len(each) > 1 for each in launches)
    print(f"{len(fused)} of PP-OCRv4's {total} fused launches are timed; chains.py says which")
    yield from _counted(entries, "PP-OCRv4 fused", fused)
    by_size = sorted(fused, key=lambda call: math.prod(call.outputs["out"][0].shape))
    largest = {tuple(step.op for step in call.attrs["steps"]): call for call in by_size}
    yield from _counted(entries, "large fused", [*map(chains.enlarged, largest.values())])
