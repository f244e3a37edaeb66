"""What the support header asks of Metal, as the emulator counts it."""

import os
import subprocess

import mpsgen
import numpy as np
import pytest
from mpsgen.build import toolchain
from mpsgen.runtime.direct import KernelError

pytestmark = pytest.mark.linux
OPS = ["softplus", "add", "log_softmax", "cast", "floor_divide"]


@pytest.fixture(scope="module")
def graph():
    return mpsgen.activate(OPS).library


@pytest.fixture(scope="module")
def shader():
    return mpsgen.activate(OPS, lowering="shader").library


def counted(library, *call):
    with library.emulator.counting() as moved:
        library.call(*call)
    return moved


def page_aligned(count, offset=0):
    memory = np.ones(count + 2 * os.sysconf("SC_PAGESIZE"), "float32")
    start = -memory.ctypes.data % os.sysconf("SC_PAGESIZE") // 4 + offset
    return memory[start : start + count]


def test_new_shapes_and_attributes_reuse_the_graph(graph):
    graph.clear_caches()
    compiled = [
        counted(
            graph,
            "softplus",
            "float32",
            [np.ones((n, 3), "float32")],
            [n / 2, 20.0],
            [np.ones((n, 3), "float32")],
        )["graphs_compiled"]
        for n in range(1, 301)
    ]
    # Once at first, and once more when it has seen 256 shapes.
    assert np.flatnonzero(compiled).tolist() == [0, 256]


def test_the_cache_is_bounded(graph):
    alive = []
    for pattern in range(3**6):
        shapes = [[1 if pattern // 3**d % 3 == side else 2 for d in range(6)] for side in (1, 2)]
        for dtype in ("float32", "int64", "int8", "int16", "int32"):
            graph.call(
                "add",
                dtype,
                [np.ones(shape, dtype) for shape in shapes],
                [],
                [np.ones([2] * 6, dtype)],
            )
        alive.append(graph.emulator["objects_alive"])
    assert max(alive[600:]) < 1.1 * max(alive[:400])


@pytest.mark.parametrize(
    ("macos", "offset", "copied"), [(150, 0, 0), (150, 3, 0), (140, 0, 0), (140, 3, 4 * 2**15)]
)
def test_a_large_tensor_is_staged_only_where_it_must_be(graph, macos, offset, copied):
    x, out = page_aligned(2**15, offset), page_aligned(2**15)
    with graph.emulating(macos=macos):
        assert (
            counted(graph, "cast", "float32", [x], ["int32"], [out.view("int32")])["bytes_copied"]
            == copied
        )
    assert (out.view("int32") == 1).all()


@pytest.mark.parametrize(("op", "attrs"), [("softplus", [1.0, 20.0]), ("log_softmax", [0])])
def test_a_shader_in_place_at_an_offset_is_one_dispatch_and_no_copy(shader, op, attrs):
    x = page_aligned(101, 1)
    moved = counted(shader, op, "float32", [x], attrs, [x])
    assert (moved["dispatches"], moved["buffers_allocated"], moved["bytes_copied"]) == (1, 0, 0)
    assert x == pytest.approx(np.log1p(np.e) if op == "softplus" else -np.log(101))


def test_past_the_limit_a_graph_is_split_or_refused(graph):
    x = np.arange(100, dtype="float32").reshape(2, 50)
    out = np.empty_like(x)
    with graph.emulating(limit=40):
        assert counted(graph, "add", "float32", [x, x[0]], [], [out])["dispatches"] == 4
        with pytest.raises(KernelError, match=r"MPS kernel log_softmax.*cannot reduce within"):
            graph.call("log_softmax", "float32", [x], [1], [out.copy()])
        with pytest.raises(KernelError, match=r"MPS kernel add_grad.*cannot reduce within"):
            graph.call("add_grad", "float32", [x, x[0], x], [-1], [None, out[0].copy()])
    assert (out == x + x[0]).all()


def test_a_pipeline_with_small_threadgroups_still_serves_long_rows(shader):
    x = np.zeros((2, 8192), "float32")
    with shader.emulating(threadgroup_limit=64):
        shader.call("log_softmax", "float32", [x], [1], [x])
    assert x == pytest.approx(-np.log(8192))


def test_bfloat16_on_macos_13_goes_to_the_cpu_or_is_a_clear_error(paddle, lowering):
    x = paddle.to_tensor([1.0], "bfloat16")
    with mpsgen.activate(OPS, lowering=lowering) as active, active.library.emulating(macos=130):
        assert x.astype("float32").tolist() == [1]
        # The CPU has no such kernel.
        with pytest.raises(Exception, match="bfloat16 needs macOS 14"):
            paddle.nn.functional.softplus(x)
    assert active.declined == {"cast": 1}


def test_clean_under_address_and_undefined_behaviour_sanitizers(process, lowering):
    name = f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so"
    runtime = subprocess.check_output([toolchain.compiler(), name], text=True).strip()
    flags = "-fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan"
    environment = os.environ | {"MPSGEN_CXXFLAGS": flags}
    ops = [*OPS, "sum"]
    verify = ("-m", "mpsgen", "verify", *ops, "--lowering", lowering, "--timeout", 600)
    process(*verify, "--build-only", env=environment)
    # Python and Paddle keep memory at exit. The emulator counts our own objects.
    environment |= {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    # The sanitizer wraps dlopen, which then no longer searches beside Paddle's library.
    environment["LD_LIBRARY_PATH"] = str(toolchain.paddle_folder() / "libs")
    done = process(*verify, "--dtype", "float32", "--dtype", "int8", env=environment)
    assert f"{len(ops)} passed" in done.stdout
