"""The operands that `verify` gives a kernel, for Paddle's API and for a direct call."""

import numpy as np
import pytest
from mpsgen.runtime.tensors import to_array
from mpsgen.verify.layouts import Operands, StrayWrite

X = np.arange(2, 26, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("layout", ["dense", "offset", "transposed", "in place"])
def test_arrays_and_tensors_hold_the_same_values(paddle, layout):
    arrays, tensors = Operands({"x": X}, layout), Operands({"x": X}, layout, "cpu")
    for operands, got in ((arrays, arrays.inputs["x"]), (tensors, to_array(tensors.inputs["x"]))):
        np.testing.assert_array_equal(got, X)
        operands.check_writes(())
    assert arrays.inputs["x"].flags.c_contiguous == (layout != "transposed")


def test_strided_inputs_have_gaps_and_the_first_is_reversed():
    x, y = Operands({"x": X, "y": X}, "strided").inputs.values()
    np.testing.assert_array_equal([x, y], [X, X])
    assert (x.strides, y.strides) == ((-96, 32, 8), (96, 32, 8))


def test_adjacent_inputs_touch_and_are_aligned():
    flags = np.array([True, False, True])
    inputs = Operands({"flags": flags, "x": X, "y": -X}, "adjacent").inputs
    np.testing.assert_array_equal([inputs["x"], inputs["y"]], [X, -X])
    starts = [array.ctypes.data for array in inputs.values()]
    assert np.diff(starts).tolist() == [4, X.nbytes]


def test_only_the_same_layout_passes_one_array_twice():
    for layout in ("same", "dense"):
        x, y = Operands({"x": X, "y": X}, layout).inputs.values()
        assert (x is y) == (layout == "same")


@pytest.mark.parametrize("layout", ["dense", "offset", "transposed", "strided", "adjacent"])
def test_a_write_into_an_input_is_seen(layout):
    operands = Operands({"x": X}, layout)
    operands.inputs["x"][1, 2, 3] = 0
    operands.check_writes({"x"})
    with pytest.raises(StrayWrite, match="into its input x"):
        operands.check_writes(())


@pytest.mark.parametrize("index", [0, -1])
def test_a_write_beside_a_writable_operand_is_seen(index):
    operands = Operands({"x": X}, "in place")
    operands.inputs["x"].base[index] = 0
    with pytest.raises(StrayWrite, match="outside its output"):
        operands.check_writes({"x"})
