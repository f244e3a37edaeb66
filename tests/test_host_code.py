"""The C++ that joins a kernel's stages: its size, its launches, and its results on every branch."""

import itertools
import re

import mpsgen
import numpy as np
import pytest
import yaml
from mpsgen.formula import guards
from mpsgen.formula.calls import call
from mpsgen.formula.nodes import Level, variable

# One link of a chain, in which {a} is the link before it.
LINKS = {
    "both arms": "reduce_sum({a}, -1) if k > {i} else reduce_max({a}, -1)",
    "fused arms": "sin(reduce_sum({a}, -1)) if k > {i} else cos(reduce_max({a}, -1))",
    "two arms of three": (
        "cumsum({a}, -1) if k > {i} else (sin(cumsum({a}, 0)) if j > {i} else x)"
    ),
    "flags that may raise": (
        "cumsum({a}, -1) if shape(x)[k] > {i} else (cumsum({a}, 0) if shape(x)[j] > {i} else x)"
    ),
    "views": "swap_last({a}) if k > {i} else (slice({a}, 0, 0, 1) if j > {i} else x)",
}


def chain(link, length):
    steps = [f"a{i} = {link.format(a=f'a{i - 1}', i=i)}" for i in range(1, length + 1)]
    entry = {
        "op": "chain",
        "inputs": ["x"],
        "attrs": {name: {"type": "int", "default": 1} for name in "jk"},
        "shapes": "x = [m, n]",
        "formula": "\n".join(["a0 = x", *steps, f"a{length}"]),
    }
    return yaml.safe_dump([entry])


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_code_grows_in_step_with_chained_branches(cli, write, tmp_path, link):
    def statements(length):
        cli("generate", "--defs", write(chain(link, length)), "--out", f"out{length}")
        kernels = (tmp_path / f"out{length}").glob("chain*_kernel.mm")
        return sum(path.read_text().count(";") for path in kernels)

    # Code that doubled with each link would grow 32-fold.
    assert 0 < statements(10) < 3 * statements(5)


# Indexing a shape may raise, so the second test is evaluated only where the formula reaches it.
@pytest.mark.parametrize("test", ["{name} > {{i}}", "{name} > {{i}} + shape(x)[0] - 2"])
def test_every_path_through_a_chain_is_right(paddle, write, test):
    """A link is computed once, under a condition that joins all the branches after it."""
    length = 5
    first, second = (test.format(name=name) for name in "kj")
    link = f"cumsum({{a}}, -1) if {first} else (2 * cumsum({{a}}, 0) if {second} else x)"

    def expected(x, j, k):
        a = x
        for i in range(1, length + 1):
            a = a.cumsum(-1) if k > i else 2 * a.cumsum(0) if j > i else x
        return a

    values = np.arange(6.0).reshape(2, 3)
    # The chain is linear in x, so its gradient is what it makes of each unit tensor.
    units = np.eye(6).reshape(6, 2, 3)
    with mpsgen.activate(defs=write(chain(link, length))) as active:
        for j, k in itertools.product(range(1, length + 2), repeat=2):
            x = paddle.to_tensor(values, "float32", stop_gradient=False)
            out = active.ops.chain(x, j=j, k=k)
            out.sum().backward()
            assert out.tolist() == expected(values, j, k).tolist(), (j, k)
            assert x.grad.flatten().tolist() == [expected(u, j, k).sum() for u in units], (j, k)


def test_no_kernel_negates_twice(root):
    for path in (root / "generated").glob("*_kernel.mm"):
        assert not re.search(r"!\(!\w+\)", path.read_text()), path.name


def test_a_choice_between_tensors_needs_no_stage(root):
    assert "plan.Add" not in (root / "generated/conv2d_grad_kernel.mm").read_text()
    assert "selectWith" not in (root / "generated/matmul_grad_kernel.mm").read_text()


def test_gradients_share_values_and_stages(root):
    batch_norm = (root / "generated/batch_norm_grad_kernel.mm").read_text()
    assert batch_norm.count("BesideChannels(") == 1
    matmul = (root / "generated/matmul_grad_kernel.mm").read_text()
    assert (matmul.count("mpsgen::RowSum("), matmul.count("plan.Add")) == (1, 2)


def test_a_guard_always_holds_only_if_it_covers_every_case():
    a, b = (variable(name, "condition", Level.HOST) for name in "ab")
    paths = ((call("logical_and", a, b), True),), ((a, False),), ((b, False),)
    assert guards.always_holds(paths)
    assert not any(guards.always_holds(two) for two in itertools.combinations(paths, 2))
