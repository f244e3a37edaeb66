"""What the proxy times: kernel calls, and the large ones that are chosen by hand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import nearest_shapes

ELEMENTS = 2**26
SIDE = 2**13
ROW_LENGTHS = (128, 512, 1000, 2048, 4096, 8192, 16384, 32768)
ROWS = (ELEMENTS // 1024, 1024)
IMAGES = (64, 64, 128, 128)
HALF = (64, 32, 128, 128)
QUARTER = (64, 64, 64, 64)
FLAT, ONE, CHANNELS = (ELEMENTS,), (1,), (64,)
FEATURES, TOKENS = (32, 192, 56, 56), (24576, 768)

# The groups that the schedules were first tuned on. They are timed in float32, forward.
TUNED = ("contiguous", "broadcast", "softmax", "log_softmax", "tensor")
# Stands for the op of a Call that is several kernels in one launch.
FUSED = "fused"
OPTIMIZERS = ("adamw", "momentum")
# These leave their elements in order, so PyTorch only makes a view.
VIEWS = (
    *("reshape", "flatten", "squeeze", "unsqueeze", "assign", "assign_raw"),
    *("reshape_with_xshape", "flatten_with_xshape", "squeeze_with_xshape"),
)


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    # Where its values must lie, if the entry does not say.
    range: tuple[float, float] | None = None


class Call(NamedTuple):
    op: str
    is_gradient: bool
    dtype: str
    # By the kernel's names: a Tensor, a list of them, or None. Only the wanted outputs are here.
    inputs: dict
    attrs: dict
    outputs: dict
    # Whether the first output is in the memory of the last input, and so needs no copy.
    passes_on: bool = False

    @property
    def kernel(self) -> str:
        return f"{self.op}_grad" if self.is_gradient else self.op


class Step(NamedTuple):
    """One kernel of a fused Call. Values are numbered: the Call's inputs, then each result."""

    op: str
    arguments: tuple[int, ...]
    attrs: dict


class Workload(NamedTuple):
    group: str
    name: str
    call: Call
    # How often a model makes the call.
    times: int = 1


class Choice(NamedTuple):
    """A call that is chosen by hand. Its outputs' shapes are not known yet."""

    group: str
    name: str
    op: str
    # None for an absent input.
    shapes: list
    attrs: dict
    dtype: str = "float32"
    is_gradient: bool = False
    # What its indices stay below.
    bound: int = 0


def _tensor(name, op, shapes, **attrs):
    return Choice("tensor", name, op, shapes, attrs)


def _ordinary(name, op, shapes, **attrs):
    return Choice("ordinary", name, op, shapes, attrs)


def _depthwise(size, stride=1):
    return _ordinary(
        f"depthwise {size}x{size}, stride {stride}",
        "depthwise_conv2d",
        [FEATURES, (192, 1, size, size)],
        paddings=(size // 2,) * 2,
        strides=(stride,) * 2,
        groups=192,
    )


TENSOR = [
    _tensor("sum of all", "sum", [ROWS]),
    _tensor("sum of rows of 1,024", "sum", [ROWS], dims=(1,)),
    _tensor("sum of columns", "sum", [ROWS], dims=(0,)),
    _tensor("argmax along rows", "argmax", [ROWS]),
    _tensor("cumsum along rows", "cumsum", [ROWS]),
    _tensor("layer_norm", "layer_norm", [ROWS, ROWS[1:], ROWS[1:]]),
    _tensor("batch_norm at inference", "batch_norm_infer", [IMAGES, *[CHANNELS] * 4]),
    _tensor("2-D transpose", "transpose", [(SIDE, SIDE)], axis=(1, 0)),
    _tensor("concat of channels", "concat", [[HALF, HALF]], axis=1),
    _tensor("2x2 max pooling", "pool2d", [IMAGES]),
    _tensor("2x2 average pooling", "pool2d", [IMAGES], pooling_type="avg"),
    _tensor("nearest resize by 2", "nearest_interp", [QUARTER, *[None] * 3], scale=(2.0, 2.0)),
    _tensor(
        "depthwise 3x3 convolution",
        "depthwise_conv2d",
        [IMAGES, (64, 1, 3, 3)],
        paddings=(1, 1),
        groups=64,
    ),
    _tensor("adamw", "adamw", [FLAT, FLAT, ONE, FLAT, FLAT, None, ONE, ONE, None, None]),
]
# Each is timed forward and backward, in float32 and float16.
ORDINARY = [
    _ordinary("times a scalar tensor", "multiply", [FEATURES, ONE]),
    _ordinary("a convolution's bias", "add", [FEATURES, (1, 192, 1, 1)]),
    _ordinary("a linear layer's bias", "add", [TOKENS, (768,)]),
    _ordinary("batch_norm in training", "batch_norm", [FEATURES, *[(192,)] * 4]),
    _ordinary(
        "batch_norm, channels last",
        "batch_norm",
        [(32, 56, 56, 192), *[(192,)] * 4],
        data_layout="NHWC",
    ),
    _ordinary("layer_norm of 768", "layer_norm", [TOKENS, (768,), (768,)]),
    _ordinary("log_softmax of 8 rows", "log_softmax", [(8, 151936)]),
    _ordinary("softmax, rows of 6,625", "softmax", [(2560, 6625)]),
    _depthwise(3),
    _depthwise(5, stride=2),
    _depthwise(7),
    _ordinary("3x3 max pooling", "pool2d", [FEATURES], kernel_size=(3, 3), paddings=(1, 1)),
    _ordinary("gelu", "gelu", [TOKENS]),
    _ordinary("small softmax, rows of 81", "softmax", [(3, 8, 81, 81)]),
    _ordinary("small softmax, rows of 6,625", "softmax", [(3, 81, 6625)]),
    _ordinary("small concat of four", "concat", [[(1, 24, 184, 184)] * 4], axis=1),
]


def _document(name, op, shapes, bound=0, **attrs):
    return Choice("documents", f"{op}, {name}", op, shapes, attrs, bound=bound)


QUERIES, PAGE, HIDDEN = (1, 8400, 256), (1, 3, 712, 488), (1, 2048, 1024)
NO_SIZES = [None] * 3
# At the shapes of RT-DETR, UVDoc, PaddleOCR-VL and SmolLM2, and at larger ones.
DOCUMENTS = [
    _document("300 of 8,400", "topk", [QUERIES[:2]], k=300),
    _document("300 of 24,000", "topk", [(1, 24000)], k=300),
    _document("50 of 8 vocabularies", "topk", [(8, 49152)], k=50),
    _document("one row of 300", "argsort", [(1, 300)]),
    _document("rows of 1,000", "argsort", [(4096, 1000)]),
    _document("one row of 2^20", "argsort", [(2**20,)]),
    _document("rows of 1,024", "cumprod", [(16384, 1024)]),
    _document("300 queries", "take_along_axis", [QUERIES, (1, 300, 256)], 8400, axis=1),
    _document("along rows", "take_along_axis", [(2048, 1024)] * 2, 1024, axis=1),
    _document("16,384 tokens", "embedding", [(8, 2048), (49152, 576)], 49152),
    _document("the same in float16", "embedding", [(8, 2048), (49152, 576)], 49152)._replace(
        dtype="float16"
    ),
    _document("300 scores", "index_sample", [(1, 24000), (1, 300)], 24000),
    _document("tokens", "one_hot", [(2048,)], 50, num_classes=50)._replace(dtype="int64"),
    _document("key heads", "repeat_interleave", [(1, 3, 2048, 64)], repeats=3, axis=1),
    _document("windows", "roll", [(8, 56, 56, 96)], shifts=(-3, -3), axis=(1, 2)),
    _document("a page", "pad", [PAGE], paddings=(0, 0, 0, 0, 3, 3, 3, 3)),
    _document("300 rows", "index_add", [QUERIES[1:], (300,), (300, 256)], 8400),
    _document("16,384 rows", "index_add", [(49152, 576), (16384,), (16384, 576)], 49152),
    _document(
        "rows", "put_along_axis", [(4096, 1024), *[(4096, 64)] * 2], 1024, axis=1, reduce="add"
    ),
    _document("attention", "grid_sample", [(8, 32, 80, 80), (8, 300, 4, 2)], align_corners=False),
    _document("a page", "grid_sample", [PAGE, (1, *PAGE[2:], 2)]),
    _document(
        "a page's grid",
        "bilinear_interp",
        [(1, 2, 45, 31), *NO_SIZES],
        out_h=712,
        out_w=488,
        align_corners=True,
    ),
    _document("positions", "bicubic_interp", [(1, 1152, 27, 27), *NO_SIZES], out_h=54, out_w=54),
    _document("32 groups", "group_norm", [(8, 256, 80, 80), (256,), (256,)], groups=32),
    _document("images", "instance_norm", [(8, 64, 128, 128), (64,), (64,)]),
    _document("one token", "fused_rms_norm_ext", [(1, 1, 576), (576,)]),
    _document("a prompt", "fused_rms_norm_ext", [HIDDEN, HIDDEN[2:]]),
    _document("rows", "p_norm", [HIDDEN]),
    _document("scores", "sigmoid_cross_entropy_with_logits", [*[(8, 8400, 80)] * 2, None]),
]
# The others have ties, or a gradient that is a copy.
DIFFERENTIATED = ("take_along_axis", "grid_sample", "group_norm", "fused_rms_norm_ext")


def choices(entries: Iterable[Entry]) -> Iterator[Choice]:
    yield from TENSOR
    for choice in DOCUMENTS:
        yield choice
        if choice.op in DIFFERENTIATED:
            yield choice._replace(name=f"{choice.name}, backward", is_gradient=True)
    for choice in ORDINARY:
        for dtype in ("float32", "float16"):
            yield choice._replace(name=f"{choice.name}, forward, {dtype}", dtype=dtype)
            name = f"{choice.name}, backward, {dtype}"
            yield choice._replace(name=name, dtype=dtype, is_gradient=True)
    for entry in entries:
        op, count = entry.name, len(entry.op.inputs)
        if op in ("softmax", "log_softmax"):
            for length in ROW_LENGTHS:
                shapes = [(ELEMENTS // length, length)]
                yield Choice(op, f"{op}, rows of {length}", op, shapes, {})
        is_timed = "float32" in entry.op.dtypes and not entry.forward.dtype_attribute
        if not (is_timed and entry.forward.is_elementwise):
            continue
        shapes = [(ELEMENTS,)] * count
        if entry.shapes:
            shapes = nearest_shapes(entry, 0, shapes, entry.op.defaults)
        yield Choice("contiguous", op, op, shapes, {})
        if op in ("add", "fmax", "heaviside", "atan2", "remainder", "floor_divide"):
            for name, shape in (("row", (SIDE,)), ("column", (SIDE, 1))):
                yield Choice("broadcast", f"{op}, a {name}", op, [(SIDE, SIDE), shape], {})
