"""What elementwise kernels need from LaunchPlan, beyond what other kernels do."""

import numpy as np
import pytest
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.runtime.entry_calls import call_forward, call_gradient, poisoned
from mpsgen.runtime.library import Library

ENTRIES = {entry.name: entry for entry in load(None, ["multiply", "cast", "remainder"])}
AXIS = [-1]


@pytest.fixture(scope="module")
def library(lowering):
    return Library(build_entries(list(ENTRIES.values()), lowering))


def floats(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype="float32").reshape(shape)


@pytest.mark.parametrize("shape", [(), (3,), (1, 3)])
def test_the_gradient_of_a_broadcast_over_nothing_is_zero(library, shape):
    arrays = {"x": floats(0, 3), "y": floats(*shape), "dout": floats(0, 3)}
    found = call_gradient(library, ENTRIES["multiply"], "float32", arrays, {})
    np.testing.assert_array_equal(found["y"], np.zeros(shape, "float32"), strict=True)


def test_dx_may_have_the_memory_of_dout(library):
    x, y, dout, dy = floats(2, 3), floats(3), floats(2, 3) + 1, poisoned((3,), "float32")
    expected = dout * y, (dout * x).sum(0)
    library.call("multiply_grad", "float32", [x, y, dout], AXIS, [dout, dy])
    np.testing.assert_array_equal(dout, expected[0])
    np.testing.assert_array_equal(dy, expected[1])


def test_an_output_with_gaps_keeps_what_lies_between(library):
    whole = floats(4, 6)
    expected = whole.copy()
    expected[:, ::2] *= floats(3)
    library.call("multiply", "float32", [whole[:, ::2], floats(3)], [], [whole[:, ::2]])
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("shape", [(), (2, 3), (0,)])
@pytest.mark.parametrize("dtype", ["float64", "complex64", "complex128"])
def test_the_host_finishes_a_cast_that_the_gpu_cannot(library, dtype, shape):
    x = floats(*shape)
    attrs = {ENTRIES["cast"].forward.dtype_attribute: dtype}
    out = call_forward(library, ENTRIES["cast"], "float32", [x], attrs)
    np.testing.assert_array_equal(out, x.astype(dtype), strict=True)


def test_a_zero_divisor_is_an_error_only_if_something_is_divided(library):
    def remainder(count):
        inputs = [np.ones(count, "int32"), np.zeros(1, "int32")]
        return call_forward(library, ENTRIES["remainder"], "int32", inputs, {})

    assert remainder(0).shape == (0,)
    with pytest.raises(Exception, match="division by zero"):
        remainder(2)


def test_a_formula_may_ask_whether_its_inputs_have_rank_0(write, lowering):
    path = write("""
        - op: blend
          inputs: [x, y]
          formula: where(is_0d, x + y, x * y)
    """)
    [entry] = load([path])
    library = Library(build_entries([entry], lowering))
    three = np.array(3, "float32")
    assert call_forward(library, entry, "float32", [three, three], {}) == 6
    assert call_forward(library, entry, "float32", [three, three.reshape(1)], {}) == [9]
