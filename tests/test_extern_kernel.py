"""An extern kernel may have several outputs, strided inputs and scratch memory."""

import numpy as np
import pytest
from mpsgen.build.compiler import build
from mpsgen.runtime.library import Library, all_launches, all_waits

pytestmark = pytest.mark.linux

VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "with gaps": lambda x: x[1::2, 2::3],
    "broadcast": lambda x: np.broadcast_to(x[3], x.shape),
}


@pytest.fixture(scope="module")
def library(root):
    source = root / "tests/native/extern_kernel.mm"
    return Library(build({"two_passes_kernel.mm": source.read_text()}))


def matrix():
    return np.arange(7 * 11, dtype="float32").reshape(7, 11)


def check(library, x, by_graph, twice):
    expected, odd = 2 * x, np.zeros(x.shape, "float32")
    library.call("two_passes", "float32", [x], [by_graph], [twice, odd])
    np.testing.assert_array_equal(twice, expected)
    np.testing.assert_array_equal(odd, expected + 1)


@pytest.mark.parametrize("by_graph", [False, True])
@pytest.mark.parametrize("name", VIEWS)
def test_it_reads_a_view_with_no_copy_and_waits_once(library, name, by_graph):
    x = VIEWS[name](matrix())
    launches, waits = all_launches(), all_waits()
    check(library, x, by_graph, np.zeros(x.shape, "float32"))
    assert (all_launches() - launches, all_waits() - waits) == (2, 1)


def test_an_input_that_runs_backward_is_copied_first(library):
    x = matrix()[::-1, ::-2]
    check(library, x, False, np.zeros(x.shape, "float32"))


def test_an_output_may_be_its_input(library):
    x = matrix()
    check(library, x, False, x)
