"""What a tensor formula can say, and that whatever loads also compiles."""

import random
from contextlib import suppress

import mpsgen
import numpy as np
import pytest
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from mpsgen.formula.primitive import PRIMITIVES, Pointwise

OPS = """
- op: rotate_half
  inputs: [x]
  formula: |
    half = shape(x)[-1] // 2
    a = strided_slice(x, [-1], [0], [half], [])
    b = strided_slice(x, [-1], [half], [2 * half], [])
    concat([-b, a], -1)
  shapes: x = [*rest, 2 * n]

- op: smallest
  inputs: [x]
  attrs:
    k: {type: Scalar, default: 2}
  formula: sorted_values(x, -1, k)
  shapes: |
    x = [*rest, n + 1]
    k = 2
"""


def test_a_list_holds_tensors_and_a_scalar_is_a_size(paddle, write, cli):
    catalogue, array = write(OPS), np.array([[4, 1, 3, 2]], "float32")
    assert "2 passed" in cli("verify", "--defs", catalogue, "--dtype", "float32")
    with mpsgen.activate(defs=catalogue) as active:
        assert active.ops.rotate_half(paddle.to_tensor(array)).tolist() == [[-3, -2, 4, 1]]
        assert active.ops.smallest(paddle.to_tensor(array), k=3).tolist() == [[1, 2, 3]]


def test_a_scalar_that_only_decides_a_size_keeps_its_fraction(write):
    catalogue = write("""
        - op: ramp
          inputs: [x]
          attrs:
            end: {type: Scalar, default: 4}
            k: {type: Scalar, default: 2}
          formula: x * reshape(iota(steps_between(end, end, end, dtype(end))), [k, -1])
    """)
    [entry] = load(catalogue)
    assert [attr.is_size for attr in entry.op.attrs] == [False, True]


def test_new_names_the_entry_that_the_catalogue_has(cli, tmp_path):
    output = cli("new", "topk", "--defs", tmp_path / "mine.yaml")
    assert "the built-in catalogue already has 'topk'" in output


ENTRY = """\
- op: drawn{number}
  inputs: [x, index: {{below: "3"}}, mask: bool, parts: {{list: true}}, maybe: {{optional: true}}]
  attrs:
    n: {{type: int, default: 1}}
    wide: {{type: int64_t, default: 1}}
    scalar: {{type: Scalar, default: 1}}
    real: {{type: float, default: 1}}
    flag: {{type: bool, default: false}}
    sizes: {{type: IntArray, default: [1]}}
    ints: {{type: vector<int>, default: [1]}}
    fractions: {{type: vector<double>, default: [1]}}
    word: {{type: string, default: add, choices: [add, NCHW]}}
    kind: {{type: DataType, default: float32}}
  grad: {{of: [x]}}
  formula: '{formula}'
"""
ARGUMENTS = (
    *("x", "x * 2", "index", "mask", "parts", "maybe", "[x, -x]", "[x, real]", "shape(x)"),
    *("n", "wide", "scalar", "real", "flag", "sizes", "ints", "fractions", "word", "kind"),
    *("0", "-1", "0.5", "True", "[]", "[n, 2]", "[scalar]", "n + scalar", "ints or sizes"),
    *("n if flag else wide", "ints if flag else [1]", "items(scalar)", '"max"', "int64"),
)
_TENSORS, _INTS = ("x", "x * 2", "maybe", "real"), ("n", "wide", "scalar", "0", "n + scalar")
_LISTS = ("sizes", "ints", "[n, 2]", "shape(x)", "ints or sizes")
FITTING = {
    **dict.fromkeys(("Tensor", "Number"), _TENSORS),
    **dict.fromkeys(("Ints", "Axes"), _LISTS),
    "Int": _INTS,
    "Index": ("index",),
    "Tensors": ("parts", "[x, -x]"),
    "Flag": ("flag", "True"),
    "Reals": ("fractions",),
    "String": ("word", '"max"'),
    "Dtype": ("kind", "int64"),
}
# Each makes a tensor of a result of one kind.
USES = ("{}", "x * {}", "reshape(x, {})", "x if {} else -x", "concat({}, 0)", "cast(x, {})")


def entries_that_load(write, seed, count):
    """Calls of the tensor and host primitives, with arguments of any kind that they accept."""
    draw, found = random.Random(seed), []
    primitives = [p for n, p in PRIMITIVES.items() if n[0] != "_" and not isinstance(p, Pointwise)]
    for primitive in draw.choices(primitives, k=count):
        required = [each for each in primitive.parameters if not each.default]
        for _ in range(6):
            arguments = [draw.choice(FITTING.get(each.type, ARGUMENTS)) for each in required]
            if arguments:
                arguments[draw.randrange(len(arguments))] = draw.choice(ARGUMENTS)
            formula = draw.choice(USES).format(f"{primitive.name}({', '.join(arguments)})")
            with suppress(MpsgenError):
                found += load([write(ENTRY.format(number=len(found), formula=formula))])
                break
    return found


@pytest.mark.linux
def test_an_entry_that_loads_compiles(write):
    entries = entries_that_load(write, seed=0, count=50)
    assert len(entries) > 8
    of_a_number = "reshape(x, window(real, sizes, ints, ints, word, ints))"
    entries += load([write(ENTRY.format(number="_by_hand", formula=of_a_number))])
    build_entries(entries, "graph")
