"""Nested and chained choices on host flags: the size of their guards, and every path's result."""

import itertools
import random

import mpsgen
import numpy as np
import pytest
import yaml
from mpsgen.formula import guards
from mpsgen.formula.calls import call
from mpsgen.formula.nodes import Level, variable, walk

FLAGS = ("k > {}", "j > {}", "shape(x)[k] > {}", "shape(x)[j] > {}")
# All are linear and keep the shape.
ARMS = ("{}", "2 * {}", "{} + x", "cumsum({}, 0)", "-cumsum({}, -1)")


def entry(steps):
    attrs = {name: {"type": "int", "default": 1} for name in "jk"}
    formula = "\n".join(["a0 = x", *steps, f"a{len(steps)}"])
    op = {"op": "nest", "inputs": ["x"], "attrs": attrs, "shapes": "x = [m, n]"}
    return yaml.safe_dump([op | {"formula": formula}])


def chain(link, length):
    """In a link, {a} is the link before it and {i} its number."""
    return [f"a{i} = {link.format(a=f'a{i - 1}', i=i)}" for i in range(1, length + 1)]


def random_steps(seed, branches):
    """Steps that each hold a tree of choices among the steps before them."""
    rng, steps = random.Random(seed), []

    def tree(count, uses_last):
        if not count:
            return rng.choice(ARMS).format(
                f"a{len(steps) if uses_last else rng.randint(0, len(steps))}"
            )
        taken = rng.randrange(count)
        first, second = tree(taken, uses_last), tree(count - 1 - taken, rng.random() < 0.5)
        return f"({first} if {rng.choice(FLAGS).format(rng.randrange(4))} else {second})"

    while branches:
        count = rng.randint(1, min(branches, 4))
        steps.append(f"a{len(steps) + 1} = {tree(count, True)}")
        branches -= count
    return steps


@pytest.fixture
def statements(cli, write, tmp_path):
    """The number of statements in the kernel and its gradient."""

    def count(steps):
        out = f"out{len(steps)}"
        cli("generate", "--defs", write(entry(steps)), "--out", out)
        kernels = list((tmp_path / out).glob("nest*_kernel.mm"))
        assert len(kernels) == 2
        return sum(path.read_text().count(";") for path in kernels)

    return count


LINKS = {
    "both arms": "reduce_sum({a}, -1) if k > {i} else reduce_max({a}, -1)",
    "fused arms": "sin(reduce_sum({a}, -1)) if k > {i} else cos(reduce_max({a}, -1))",
    "two arms of three": "cumsum({a}, -1) if k > {i} else (sin(cumsum({a}, 0)) if j > {i} else x)",
    "flags that may raise": (
        "cumsum({a}, -1) if shape(x)[k] > {i} else (cumsum({a}, 0) if shape(x)[j] > {i} else x)"
    ),
    "views": "swap_last({a}) if k > {i} else (slice({a}, 0, 0, 1) if j > {i} else x)",
    "all fused": "sin({a}) if shape(x)[k] > {i} else (cos({a}) if shape(x)[j] > {i} else x)",
    "fused, staged or neither": "2 * {a} if k > {i} else (cumsum({a}, 0) if j > {i} else x)",
    "fused or staged": "sin({a}) if k > {i} else cumsum({a}, 0)",
    "fused or reduced": "sin({a}) if k > {i} else {a} - reduce_max({a}, -1)",
    "no branch": "sin({a}) + cumsum({a}, 0)",
}


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_code_grows_linearly_with_a_chain(statements, link):
    # Quadratic code would grow about fourfold.
    assert statements(chain(link, 16)) < 2.3 * statements(chain(link, 8))


@pytest.mark.parametrize("seed", range(2))
def test_random_nestings_at_the_limit_stay_small(statements, seed):
    assert statements(random_steps(seed, 32)) < 3000


def test_a_guard_gains_a_few_nodes_for_each_three_way_choice():
    guard = guards.ALWAYS
    for index in range(16):
        first, second = (variable(f"{name}{index}", "condition", Level.HOST) for name in "ab")
        otherwise = guards.within(guard, first, False)
        guard = guards.either(
            guards.within(guard, first, True), guards.within(otherwise, second, True)
        )
    # Counted as a tree, since that is what evaluating it costs.
    size = {}
    for node in walk(flag := guards.as_flag(guard)):
        size[node] = 1 + sum(size[arg] for arg in node.args)
    assert size[flag] <= 7 * 16


def test_a_guard_always_holds_only_if_it_covers_every_case():
    a, b = (variable(name, "condition", Level.HOST) for name in "ab")
    paths = ((call("logical_and", a, b), True),), ((a, False),), ((b, False),)
    assert guards.always_holds(paths)
    assert not any(guards.always_holds(two) for two in itertools.combinations(paths, 2))


def check_linear_steps(paddle, write, steps, cases, expected):
    """Each case is j, k and the shape of x. The gradient is the sum of each unit's result."""
    with mpsgen.activate(defs=write(entry(steps))) as active:
        for j, k, *shape in cases:
            values = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
            units = (values == each for each in values.flat)
            x = paddle.to_tensor(values, "float32", stop_gradient=False)
            out = active.ops.nest(x, j=j, k=k)
            out.sum().backward()
            assert out.tolist() == expected(values, j, k).tolist(), (j, k, shape)
            gradient = [expected(1.0 * unit, j, k).sum() for unit in units]
            assert x.grad.flatten().tolist() == gradient, (j, k, shape)


def test_every_path_is_right_and_tests_only_the_flags_that_it_reaches(paddle, write):
    """`shape(x)[j]` raises for j above 1, so those calls succeed only if they never reach it."""
    link = "2 * {a} if k % {p} == 0 else (cumsum({a}, 0) if shape(x)[j] % {p} == 0 else x)"
    primes = (2, 3, 5, 7)
    steps = [f"a{i + 1} = {link.format(a=f'a{i}', p=p)}" for i, p in enumerate(primes)]

    def expected(x, j, k, links=primes):
        if links and k % links[-1] == 0:
            return 2 * expected(x, j, k, links[:-1])
        if links and x.shape[j] % links[-1] == 0:
            return expected(x, j, k, links[:-1]).cumsum(0)
        return x

    # Each product of some of the primes selects one combination of four flags.
    products = [int(np.prod(each)) for each in itertools.product(*((1, p) for p in primes))]
    cases = [(1, k, 2, n) for k in products for n in products if np.gcd(k, n) == 1]
    check_linear_steps(paddle, write, steps, [*cases, (9, 210, 2, 1)], expected)


def chain_case(link, length):
    numbers = range(1, length + 2)
    return chain(link, length), list(itertools.product(numbers, numbers, [2], [3]))


STAGED = "cumsum({a}, -1) if k > LIMIT else (2 * cumsum({a}, 0) if j > LIMIT else x)"
NESTINGS = {
    "staged arms": chain_case(STAGED.replace("LIMIT", "{i}"), 5),
    # Indexing a shape may raise, so such a flag is evaluated only where the formula reaches it.
    "flags that may raise": chain_case(STAGED.replace("LIMIT", "{i} + shape(x)[0] - 2"), 5),
    # Long enough that some links are materialized.
    "fused and staged arms": chain_case(LINKS["fused, staged or neither"], 11),
    "random": (
        random_steps(2, 16),
        list(itertools.product((-1, 0, 1), (-1, 0, 1), (1, 2, 4), (1, 3))),
    ),
}


@pytest.mark.parametrize(("steps", "cases"), NESTINGS.values(), ids=NESTINGS)
def test_a_nesting_agrees_with_numpy(paddle, write, steps, cases):
    def expected(x, j, k):
        """The steps are valid Python too."""
        scope = {"a0": x, "x": x, "j": j, "k": k, "shape": np.shape, "cumsum": np.cumsum}
        exec("\n".join(steps), scope)
        return scope[f"a{len(steps)}"]

    check_linear_steps(paddle, write, steps, cases, expected)
