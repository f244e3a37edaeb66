"""The emulator against what is documented or reported of Apple's stack, fact by fact."""

import ctypes
import math
import re
from math import nan
from pathlib import Path

import numpy as np
import pytest
from mpsgen.build.compiler import build
from mpsgen.runtime.library import Library

pytestmark = pytest.mark.linux
FLOAT32, FLOAT16, INT32 = 268435488, 268435472, 536870944
SUBNORMAL = 2.0**-140


class Apple:
    """Each call gives a float, or the text of a refusal."""

    def __init__(self):
        parts = sorted((Path(__file__).parent / "native").glob("*facts.mm"))
        built = build({"facts.mm": "".join(part.read_text() for part in parts)})
        self.emulating = Library(built).emulating
        self.native = ctypes.CDLL(str(built.library))

    def call(self, function, text, *arguments):
        result = ctypes.c_float()
        getattr(self.native, function).restype = ctypes.c_char_p
        refusal = getattr(self.native, function)(text.encode(), *arguments, ctypes.byref(result))
        return refusal.decode() if refusal else result.value

    def operation(self, name, *operands, dtype=FLOAT32):
        selector = name + (
            "WithTensor:name:" if len(operands) == 1 else "WithPrimaryTensor:secondaryTensor:name:"
        )
        return self.call("Operation", selector, dtype, *map(ctypes.c_float, (*operands, 0)[:2]))

    def experiment(self, name):
        return self.call("Experiment", name)

    def shader(self, body, more="", threads=1, safe=True):
        parameters = f"device float* a [[buffer(0)]], {more}uint i [[thread_position_in_grid]]"
        source = "#include <metal_stdlib>\nusing namespace metal;\n"
        source += f"kernel void k({parameters}) {{ {body} }}"
        return self.call("Shader", source, threads, safe)


@pytest.fixture(scope="module")
def apple():
    return Apple()


def assert_is(got, expected):
    if isinstance(expected, str):
        assert re.search(expected, str(got))
    else:
        # By text, which tells -0 from 0 and lets NaN equal itself.
        assert repr(got) == repr(float(expected))


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        *(
            ("maximum", (nan, 1), 1),
            ("minimum", (1, nan), 1),
            ("reLU", (nan,), 0),
            ("sign", (nan,), 0),
        ),
        *(
            ("maximumWithNaNPropagation", (1, nan), nan),
            ("minimumWithNaNPropagation", (nan, 1), nan),
        ),
        *(
            ("notEqual", (nan, nan), 1),
            ("equal", (nan, nan), 0),
            ("lessThanOrEqualTo", (nan, 1), 0),
        ),
        *(
            ("round", (2.5,), 3),
            ("round", (-0.25,), 0),
            ("rint", (2.5,), 2),
            ("truncate", (-1.5,), -1),
        ),
        *(("modulo", (-7, 2), -1), ("modulo", (1e10, 3), 1), ("floorModulo", (-7, 2), 1)),
        *(("floorModulo", (1, 0), 0), ("divisionNoNaN", (1, 0), 0)),
        *(("atan", (-0.0,), 0), ("tanh", (-0.0,), 0), ("sign", (-0.0,), 0)),
        *(("multiplication", (-SUBNORMAL, 2.0**100), -0.0), ("multiplication", (1e-20, 1e-20), 0)),
        *(
            ("greaterThan", (SUBNORMAL, 0), 0),
            ("logarithm", (SUBNORMAL,), -math.inf),
            ("exponent", (-95,), 0),
        ),
        # As measured on Apple's hardware.
        *(("tanh", (nan,), 1), ("tanh", (1e-20,), 0), ("tanh", (math.inf,), 1)),
        *(("signbit", (-0.0,), 1), ("sin", (SUBNORMAL,), SUBNORMAL), ("reLU", (SUBNORMAL,), 0)),
        # Not measured, so as a textbook formula would have it.
        *(("sinh", (89,), math.inf), ("cosh", (89,), math.inf), ("asinh", (1e20,), math.inf)),
        *(("absolute", (-SUBNORMAL,), SUBNORMAL), ("identity", (SUBNORMAL,), SUBNORMAL)),
        *(("negative", (SUBNORMAL,), -SUBNORMAL), ("maximum", (SUBNORMAL, -1), SUBNORMAL)),
    ],
)
def test_float_operation(apple, name, operands, expected):
    assert_is(apple.operation(name, *operands), expected)


@pytest.mark.parametrize(
    ("name", "operands", "dtype", "expected"),
    [
        ("maximumWithNaNPropagation", (1, 2), INT32, "not known to work"),
        ("floor", (1,), INT32, "not known to work"),
        ("addition", (2048, 1), FLOAT16, 2048),
        ("modulo", (-7, 2), INT32, "unknown"),
        ("division", (1, 0), INT32, "divided by zero"),
        ("identity", (nan,), INT32, 0),
        ("identity", (nan,), FLOAT16, "lose NaN"),
    ],
)
def test_other_types(apple, name, operands, dtype, expected):
    assert_is(apple.operation(name, *operands, dtype=dtype), expected)


EXPERIMENTS = {
    "aligned no-copy": 1,
    "no-copy off a page": 0,
    "no-copy of part of a page": 0,
    "two buffers side by side": -0.0,
    "two buffers over one page": "two buffers of a command buffer lie over one range",
    "freed after the wait": -3,
    "freed before the wait": "freed before the work was done",
    "fresh buffer": r"1\.3\d+e\+36",
    "not waited for": 7,
    "short buffer": "too short",
    "tiny buffer": "under 64 bytes",
    "signbit as a condition": "not known to work",
    "empty": "empty",
    "complex parts of two shapes": "not known to broadcast",
    "rank 17": "above 16",
    "2^31 elements": "too many elements",
    "2^32 bytes": "too many bytes",
    "wrong type": "data type differs",
    "wrong rank": "rank differs",
    "wrong shape": "wrong shape",
    "partial overlap": "partly overlaps",
    "padded rows": "may be padded",
    "level 1": "may leave the GPU",
    "bfloat16": 256,
    "float16": 2048,
    "subnormal float16": 2.0**-24,
    "clamp": 2,
    "row maximum": 2,
    # Apple promises no order, so the same terms are added in two ways.
    "sum of four": 0,
    "sum of six": 2,
    "sum outside the last four axes": "last four",
    "sum of float16": "only known to work on",
    "broadcast to an unequal extent": "fills with zeros",
    "broadcast to nothing": "empty",
    "transpose out of range": "writes nothing",
    "adding 0": 0,
    "NaN scalar": "does not say",
    "multiply-add": 0,
    "product": 30,
    "product of integers": "only known to work on float32",
    "long product": "reads past its operands",
    "wide product": 32769,
    "product of rank 5": "one rank from 2 to 4",
    "convolution rounds down": 8,
    "many channels": "65,536 channels",
    "long filter": "256 or more",
    "channel mismatch": "aborts",
    "depthwise transposed": 8,
    "depthwise output padding": "aborts",
    "weights gradient": 24,
    "weights gradient of a huge batch": "65,536 or more",
    "strided slice gradient": "aborts",
    "tile gradient": "reads past its buffer",
    "deep pad gradient": "all zeros",
    "gather": 3,
    "gather out of range": "out of range",
    "gather of integers": "through float32",
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiment(apple, name):
    assert_is(apple.experiment(name), EXPERIMENTS[name])


@pytest.mark.parametrize(
    ("macos", "experiment", "needs"),
    [(120, "clamp", "12.3"), (130, "bfloat16", "14.0"), (140, "padded rows", "15.0")],
)
def test_an_older_system_refuses_a_newer_call(apple, macos, experiment, needs):
    with apple.emulating(macos=macos):
        assert f"needs macOS {needs}" in apple.experiment(experiment)
    with apple.emulating(macos=123):
        assert "needs macOS 13.0" in apple.operation("truncate", 1)


@pytest.mark.parametrize(
    ("name", "function", "bound"),
    [("exponent", math.exp, 4), ("atan", math.atan, 5), ("squareRoot", math.sqrt, 0.5)],
)
def test_harsh_mode_goes_to_the_edge_of_the_bound_and_no_further(apple, name, function, bound):
    with apple.emulating(harsh=1):
        errors = [
            abs(apple.operation(name, x) - function(x)) / float(np.spacing(np.float32(function(x))))
            for x in np.linspace(0.1, 3, 300, dtype="float32").tolist()
        ]
    assert bound - 0.2 < max(errors) <= bound


def test_an_older_system_multiplies_only_smaller_matrices(apple):
    with apple.emulating(macos=143):
        assert "wrong values" in apple.experiment("wide product")


def test_a_graphs_fault_does_not_show_in_the_last_command_buffer(apple):
    with apple.emulating(gpu_fault=1):
        assert apple.experiment("status of the last buffer") == 1


def test_harsh_mode_fuses_and_floors(apple):
    with apple.emulating(harsh=1):
        assert apple.experiment("multiply-add") == 1
        assert apple.operation("division", -7, 2, dtype=INT32) == -4
    assert apple.operation("division", -7, 2, dtype=INT32) == -3


BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
SHADERS = {
    "flushes": ("a[0] = (a[1] + 1e-20f) * 1e-20f;", {}, 0),
    "shuffles": (
        "float other = simd_shuffle_xor(float(i), 5); if (i == 0) a[0] = other;",
        {"threads": 32},
        5,
    ),
    "waits at a barrier": (f"a[i] = i; {BARRIER} if (i == 63) a[0] = a[40];", {"threads": 64}, 40),
    "half a barrier": (f"if (i < 8) {BARRIER}", {"threads": 16}, "only part of a threadgroup"),
    "one SIMD group runs ahead of the next": (
        f"a[1] = 1; {BARRIER} float seen = a[1]; simd_shuffle_xor(seen, 1);"
        "if (i == 0) a[1] = 2; if (i == 63) a[0] = seen;",
        {"threads": 64},
        2,
    ),
    "exchanges atomically": (
        "device atomic_int* n = reinterpret_cast<device atomic_int*>(a + 1);"
        f"if (i == 0) atomic_store_explicit(n, 7, memory_order_relaxed); {BARRIER}"
        "if (atomic_exchange_explicit(n, 9, memory_order_relaxed) == 7) a[0] += 1;",
        {"threads": 64},
        1,
    ),
    "plain access to an atomic": ("atomic_int n; a[0] = n;", {}, "incompatible type"),
    "misaligned struct": (
        "struct alignas(16) P { float v[4]; }; P p = *reinterpret_cast<device P*>(a + 1);",
        {},
        "misaligned",
    ),
    "reads past the end": ("a[0] = a[64];", {}, "reads outside"),
    "writes before the start": ("a[int(i) - 1] = 1;", {}, "writes outside"),
    "unbound buffer": ("", {"more": "device float* b [[buffer(1)]], "}, "not bound"),
    "unsized memory": ("", {"more": "threadgroup float* b [[threadgroup(0)]], "}, "has no length"),
    "too many threads": ("", {"threads": 1025}, "larger than its pipeline allows"),
    "fast math": ("", {"safe": False}, "fast math"),
    "double": ("double d = 1;", {}, "poisoned"),
    "bfloat before 3.1": ("bfloat b;", {}, "bfloat.*did you mean .float"),
    **{
        name: (f"a[0] = {name}(a[0]);", {}, "undeclared")
        for name in ("expm1", "log1p", "erf", "hypot")
    },
}


@pytest.mark.parametrize(("body", "options", "expected"), SHADERS.values(), ids=SHADERS)
def test_shader(apple, body, options, expected):
    assert_is(apple.shader(body, **options), expected)
