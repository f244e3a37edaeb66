"""Large calls of every kernel, at seeded shapes: none is far slower than its neighbours.

The dispatches are watched, and none runs. So this sees how work is shared among threads and
dispatches, but not a loop whose length depends on a tensor's values, as over equal indices.
"""

import math
import random
import re
import zlib
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import mpsgen
import numpy as np
import pytest
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.compile import load
from mpsgen.entries.shape_forms import attributes_for
from mpsgen.formula.primitive import Rejected
from mpsgen.runtime.direct import KernelError, Unallocated
from mpsgen.verify.tensor.draws import FORM, ParameterSpace

pytestmark = pytest.mark.linux

ELEMENTS = 2**22
# A dispatch with this much work must fill a GPU. Apple's largest has 80 cores.
LARGE = 2**20
FEWEST_THREADGROUPS = 64
MOST_PASSES = 4
# To be right at zeros, this gradient has several scans, which each read x.
STATED_PASSES = {"cumprod_grad": 7}
# This much at ELEMENTS takes seconds at the sizes that fit in memory, if it grows with them.
MOST_ELEMENTS_FOR_A_THREAD = 2**11

# The second half of a split reduction has the operands, but reads only the partial results.
COMBINING = ("split_combine", "split_finish", "reduction_combine")
EXTERN = ("per_element", "register_blocked", "reduction")
# These read only what their indices select.
SELECTING = r"typedef (Index|GatherSlices|Sample)Params Attributes"

ENTRIES = {entry.name: entry for entry in load()}


class Pattern(NamedTuple):
    rank: int
    # Which sizes are large, and where the op's axis is.
    grown: tuple[int, ...]
    axis: str
    is_odd: bool = False
    is_transposed: bool = False
    broadcasts: bool = False


PATTERNS = {
    "few long rows": Pattern(2, (-1,), "last"),
    "few long odd rows": Pattern(3, (-1,), "last", is_odd=True, broadcasts=True),
    "many short rows": Pattern(2, (0,), "last", is_odd=True),
    "few long columns": Pattern(2, (0,), "first", broadcasts=True),
    "many short columns": Pattern(2, (-1,), "first", is_odd=True),
    "a transposed square": Pattern(2, (0, -1), "last", is_transposed=True),
    "odd images": Pattern(4, (-2, -1), "middle", is_odd=True, broadcasts=True),
    "a large batch": Pattern(4, (0, 1), "middle", broadcasts=True),
}


class Pass(NamedTuple):
    """What one dispatch does."""

    function: str
    groups: int
    threads: int
    elements: int
    # For each of the call's inputs that it reads, the share that it reads.
    reads: dict[str, float]


@pytest.fixture(scope="module")
def library():
    return mpsgen.activate(lowering="shader").library


def iteration_size(dispatch, arguments):
    """The elements in the dispatch's Layout, which is read as the shader declares it."""
    declared = re.search(r"(?s)struct Layout \{(.*?)\};", dispatch.source)
    if not declared:
        # The runtime's own copies and checks have a thread for each element.
        return dispatch.groups * dispatch.group_size
    fields = re.findall(r"Index (\w+)", declared[1])
    (declaration, layout), *_ = (each for each in arguments if "Layout<" in each[0])
    words = np.frombuffer(layout, "u8" if "ulong" in declaration else "u4").tolist()
    if dispatch.function in COMBINING:
        return words[fields.index("count")] * words[-2]
    return math.prod(words[fields.index("shape") :][: words[fields.index("rank")]])


def describe(dispatch, inputs):
    listed = re.search(rf"(?s)kernel void {dispatch.function}\((.*?)\) {{", dispatch.source)[1]
    declarations = re.findall(r"([^,]+?) \[\[buffer", listed)
    # An encoder keeps the buffers that an earlier dispatch bound after these.
    arguments = list(zip(declarations, dispatch.arguments, strict=False))
    addresses = [bound[0] for declaration, bound in arguments if "device const" in declaration]
    read = {
        name: array.size
        for name, array in inputs.items()
        if any(0 <= address - array.ctypes.data < array.nbytes for address in addresses)
    }
    elements = iteration_size(dispatch, arguments)
    if dispatch.function in COMBINING:
        read = {}
    elif dispatch.function in EXTERN and not re.search(SELECTING, dispatch.source):
        # An extern kernel counts only its results, and most read their inputs whole.
        elements = max([elements, *read.values()])
    shares = {name: min(elements / size, 1) for name, size in read.items() if size >= LARGE}
    threads = dispatch.groups * dispatch.group_size
    return Pass(dispatch.function, dispatch.groups, threads, elements, shares)


def cliffs(passes, most_passes=MOST_PASSES):
    """By kind, what is wrong with one call."""
    found = {}
    for each in passes:
        work = f"{each.function} has {each.elements:,} elements for"
        if each.elements >= LARGE and each.groups < FEWEST_THREADGROUPS:
            found["few threadgroups"] = f"{work} {each.groups} threadgroups"
        if each.elements > MOST_ELEMENTS_FOR_A_THREAD * each.threads:
            found["serial work"] = f"{work} {each.threads} threads"
    for name, times in sum((Counter(each.reads) for each in passes), Counter()).items():
        if times > most_passes:
            found["many passes"] = f"{name} is read {times:.0f} times"
    return found


class Watched(NamedTuple):
    outputs: list
    passes: list[Pass]
    graphs: int


def watch(library, kernel, arrays, attrs, outputs):
    inputs = [
        Unallocated("float32") if array is None and not each.is_optional else array
        for each in kernel.inputs
        for array in [arrays.get(each.name)]
    ]
    named = {
        f"{each.name}[{index}]" if each.is_list else each.name: array
        for each in kernel.inputs
        for index, array in enumerate(each_array(arrays.get(each.name)))
    }
    values = [attrs.get(attr.name, attr.default) for attr in kernel.attrs]
    seen = []
    with library.emulator.counting() as counts, library.emulator.watching(seen.append):
        results = library.call(kernel.name, kernel.dtypes[0], inputs, values, outputs)
    # The emulator does not count a shader's dispatch while it is watched.
    return Watched(results, [describe(each, named) for each in seen], counts["dispatches"])


def untouched(array):
    """Zeros, whose pages cost nothing until they are used."""
    return np.zeros(array.shape, array.dtype)


def count_of_results(entry, shapes, attrs):
    if entry.name == "unbind":
        # It declines more than 64.
        return min(shapes["x"][attrs["axis"]], 65)
    first = next(iter(shapes.values()), ())
    return len(attrs.get("sections", ())) or attrs.get("num") or len(first or ())


def both_ways(library, entry, shapes, attrs, is_transposed=False):
    """Yields each kernel of the entry, and its call."""
    dtype, arrays = entry.op.dtypes[0], {}
    for tensor in entry.op.inputs:
        own = dtype if attrs.get(tensor.unless) else tensor.dtype or dtype
        order = "F" if is_transposed and not arrays else "C"
        # A size or a step of 0 would be refused.
        make = partial(np.ones if tensor.is_on_host else np.zeros, dtype=own, order=order)
        arrays[tensor.name] = mapped(make, shapes.get(tensor.name))
    attrs = attributes_for(entry.op, attrs, dtype)
    if entry.forward.is_elementwise:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        outputs = [np.zeros(shape, entry.forward.result_dtype(dtype, attrs))]
    else:
        parts = [Unallocated(dtype)] * count_of_results(entry, shapes, attrs)
        outputs = [parts if each.is_list else Unallocated(dtype) for each in entry.op.outputs]
    forward = watch(library, entry.forward, arrays, attrs, outputs)
    yield entry.forward, forward
    if not entry.gradient:
        return
    results = dict(zip((each.name for each in entry.op.outputs), forward.outputs, strict=True))
    dout = untouched(results.get(entry.op.grad.output, forward.outputs[0]))
    saved = {"out": forward.outputs[0], **results, **arrays, "dout": dout}
    gradients = [mapped(untouched, arrays[each.of]) for each in entry.gradient.outputs]
    yield entry.gradient, watch(library, entry.gradient, saved, attrs, gradients)


def draw_large(entry, pattern, generator):
    """The grown sizes rise until an input has about ELEMENTS. The others are 3 to 8."""
    space = ParameterSpace(entry)
    flags = [attr.name for attr in entry.op.attrs if attr.form in ("flag", "string")]
    choice = space.simplest(
        **{n: generator.choice(o) for n, o in space.factors.items() if n in (*flags, FORM)},
        **{n: pattern.axis for n in space.along("") if pattern.axis in space.factors[n]},
    )
    small = [generator.choice((3, 5, 7) if pattern.is_odd else (4, 8)) for _ in range(16)]
    seed, drawn = generator.random(), []

    def draw(size):
        def sizes(count):
            grown = {position % count for position in pattern.grown if count}
            drawn[:] = [size if index in grown else small[index] for index in range(count)]
            return drawn

        broadcasts = random.Random(seed) if pattern.broadcasts else None
        found = space.draw(choice, pattern.rank, sizes, broadcasts)
        # An output, as of a product, may have all the sizes though no input does.
        return found if found.fits(ELEMENTS) and math.prod(drawn) <= 8 * ELEMENTS else None

    size = 0
    for bit in range(22, 2, -1):
        if draw(size + 2**bit + pattern.is_odd):
            size += 2**bit
    return draw(size + pattern.is_odd) if size else None


def large_calls(library, entry):
    generator = random.Random(zlib.crc32(entry.name.encode()))
    for name, pattern in PATTERNS.items():
        # Not every draw is a call that the kernel takes.
        with suppress(Rejected, KernelError):
            if draw := draw_large(entry, pattern, generator):
                attrs = {n: v for n, v in draw.attrs.items() if v != entry.op.defaults[n]}
                calls = both_ways(library, entry, draw.shapes, draw.attrs, pattern.is_transposed)
                for kernel, watched in calls:
                    yield kernel.name, f"{name}: {draw.shapes} {attrs}", watched


@pytest.mark.parametrize("op", ENTRIES)
def test_no_large_call_falls_off_a_cliff(library, op):
    entry, found, called = ENTRIES[op], [], set()
    for kernel, call, watched in large_calls(library, entry):
        called.add(kernel)
        kinds = cliffs(watched.passes, STATED_PASSES.get(kernel, MOST_PASSES))
        found += [f"{kernel}: {kind}: {why}; {call}" for kind, why in kinds.items()]
    assert called == {kernel.name for kernel in entry.kernels}
    assert not found, "\n".join(found)


IMAGES, TOKENS = (16, 48, 57, 57), (8, 500, 768)
LAST = (16, 57, 57, 48)
STATISTICS = dict.fromkeys(("mean", "variance", "scale", "bias"), (48,))
AFFINE = dict.fromkeys(("scale", "bias"), (768,))
# By name: the most launches of its gradient, then the op, its shapes and its attributes.
GRADIENTS = {
    "conv2d": (3, "conv2d", {"input": IMAGES, "filter": (32, 48, 3, 3)}, {"paddings": (1, 1)}),
    "conv2d, strided": (
        3,
        "conv2d",
        {"input": IMAGES, "filter": (8, 48, 1, 1)},
        {"strides": (2, 2)},
    ),
    "matmul": (2, "matmul", {"x": TOKENS, "y": (768, 96)}, {}),
    "matmul, batched": (2, "matmul", {"x": TOKENS, "y": TOKENS}, {"transpose_y": True}),
    "a convolution's bias": (3, "add", {"x": IMAGES, "y": (1, 48, 1, 1)}, {}),
    "a linear layer's bias": (3, "add", {"x": TOKENS, "y": (768,)}, {}),
    "max pooling": (2, "pool2d", {"x": IMAGES}, {}),
    "max pooling, overlapping": (2, "pool2d", {"x": IMAGES}, {"kernel_size": (3, 3)}),
    "layer_norm": (4, "layer_norm", {"x": TOKENS, **AFFINE}, {"begin_norm_axis": 2}),
    "batch_norm": (4, "batch_norm", {"x": IMAGES, **STATISTICS}, {}),
    "batch_norm, NHWC": (4, "batch_norm", {"x": LAST, **STATISTICS}, {"data_layout": "NHWC"}),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_a_gradient_takes_few_launches(library, name):
    most, op, shapes, attrs = GRADIENTS[name]
    entry = ENTRIES[op]
    _, (_, gradient) = both_ways(library, entry, shapes, entry.op.defaults | attrs)
    launches = [each.function for each in gradient.passes] + ["a graph"] * gradient.graphs
    assert 0 < len(launches) <= most, " ".join(launches)


def test_each_kind_of_cliff_is_noticed(library):
    (_, relu), _ = both_ways(library, ENTRIES["relu"], {"x": (ELEMENTS,)}, {})
    (sound,) = relu.passes
    assert (sound.elements, sound.reads) == (ELEMENTS, {"x": 1})
    assert not cliffs([sound])
    assert cliffs([sound._replace(groups=8)]).keys() == {"few threadgroups"}
    assert cliffs([sound._replace(threads=1024)]).keys() == {"serial work"}
    assert cliffs([sound] * (MOST_PASSES + 1)).keys() == {"many passes"}
