"""A primitive has no default meaning, lowering or gradient. Here a missing piece fails."""

from dataclasses import replace

import pytest
from mpsgen import paths
from mpsgen.families import FAMILY_OF, gathered
from mpsgen.formula.primitive import (
    PRIMITIVES,
    Composite,
    ExternKernel,
    Host,
    Pointwise,
    Reduction,
    View,
)
from mpsgen.lowerings import LOWERINGS, target

HEADERS = "".join(path.read_text() for path in paths.PADDLE_PATCH.rglob("*.h"))
NUMBERS = ("Number", "Complex", "NumberOrComplex", "Tensor", "Tensors")


def has_cpp(text):
    """Whether the support headers have each function that the C++ text calls."""
    names = [piece.partition("(")[0] for piece in text.split("mpsgen::")[1:] if "(" in piece]
    return all(f" {name}(" in HEADERS or f" {name} =" in HEADERS for name in names)


def pieces(primitive):
    """Each piece that it needs, and whether that is there."""
    name = primitive.name
    tensors = {each.name for each in primitive.parameters if each.type in NUMBERS}
    has_meaning = name in gathered("reference", "MEANINGS")
    if isinstance(primitive, Pointwise):
        is_real = primitive.result.kinds != ("condition",)
        wanted = tensors if is_real else set()
        yield "a derivative for each number", set(primitive.derivatives) == wanted
        yield "a NumPy meaning", has_meaning or not primitive.is_public
        for lowering in LOWERINGS if primitive.has_kernel and primitive.is_public else ():
            ways = target(lowering)
            has_form = (
                name in ways.natives or name in ways.decompositions or primitive.decomposition
            )
            yield f"a {lowering} form", has_form
    if isinstance(primitive, View | Reduction):
        yield "an adjoint for each tensor", set(primitive.adjoints) == tensors
    if isinstance(primitive, View | Reduction | Composite):
        yield "a NumPy meaning", has_meaning
    if isinstance(primitive, View | Host):
        yield "its C++", has_cpp(primitive.cpp)
    if isinstance(primitive, Reduction):
        selector = gathered("graph", "SELECTORS").get(name)
        yield "a selector", selector and has_cpp(selector.text)
        yield "a schedule", name in gathered("shader", "REDUCERS")
    if isinstance(primitive, Reduction | ExternKernel):
        yield "an error rule", name in gathered("reference", "ERROR_SCALES")


def missing(primitive):
    return [piece for piece, is_there in pieces(primitive) if not is_there]


@pytest.mark.parametrize("name", PRIMITIVES)
def test_it_has_every_piece(name):
    assert not missing(PRIMITIVES[name])


def test_a_new_reduction_inherits_nothing():
    median = replace(
        PRIMITIVES["_max"], signature="_median(x: Number, axes: Ints) -> Number", adjoints={}
    )
    assert missing(median) == [
        "an adjoint for each tensor",
        "a NumPy meaning",
        "a selector",
        "a schedule",
        "an error rule",
    ]


def test_a_new_function_inherits_nothing():
    cube = replace(PRIMITIVES["exp"], signature="cube(x: Number) -> Number", derivatives={})
    assert len(missing(cube)) == 4


def test_no_table_has_a_row_without_a_primitive():
    tables = [("reference", "MEANINGS"), ("reference", "ERROR_SCALES"), ("graph", "SELECTORS")]
    tables += [("shader", name) for name in ("EXPRESSIONS", "DECOMPOSITIONS", "REDUCERS")]
    assert all(gathered(*table).keys() <= FAMILY_OF.keys() for table in tables)
