"""The ways to run a stage on the GPU. Each is a folder here, and a file in each family."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from mpsgen.entries.stages import Stage
from mpsgen.families import gathered
from mpsgen.formula.lower import Target, lower
from mpsgen.formula.nodes import Formula

Lowering = Literal["graph", "shader"]
LOWERINGS: tuple[Lowering, ...] = ("graph", "shader")
OLDEST_MACOS = 12.0


class Code(NamedTuple):
    """A lowered stage in C++."""

    definitions: str
    # An expression for the mpsgen::Runner that launches them.
    runner: str
    # The support headers that they need, beyond the common ones.
    headers: frozenset[str] = frozenset()


@cache
def target(lowering: Lowering) -> Target:
    if lowering == "graph":
        return Target(gathered("graph", "SELECTORS").keys(), {})
    return Target(gathered("shader", "EXPRESSIONS").keys(), gathered("shader", "DECOMPOSITIONS"))


def lowered(stage: Stage, lowering: Lowering) -> Stage:
    formulas = {
        domain: tuple(lower(formula, domain, target(lowering)) for formula in each)
        for domain, each in stage.formulas.items()
    }
    return replace(stage, formulas=formulas)


def macos_for(formulas: Iterable[Formula], lowering: Lowering) -> float:
    """For lowered formulas. Every shader function that we use is in the oldest system."""
    if lowering == "shader":
        return OLDEST_MACOS
    selectors = gathered("graph", "SELECTORS")
    needs = (selectors[node.op].macos for formula in formulas for node in formula.operations())
    return float(max(needs, default=OLDEST_MACOS))
