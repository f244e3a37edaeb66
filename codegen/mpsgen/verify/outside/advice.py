"""The `declines` line that would leave an entry's wrong calls to the CPU."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mpsgen.arrays import each_array
from mpsgen.catalogue.records import Op
from mpsgen.catalogue.source import Text
from mpsgen.entries.model import Kernel
from mpsgen.entries.scopes import Reader
from mpsgen.formula.expand import Expander
from mpsgen.formula.primitive import Rejected
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.tensor.evaluation import TensorEvaluation

# Pairs of conditions are tried among this many of the best single ones.
_BEST_CONDITIONS = 12
# As a share of the right calls. A condition that fits only the calls that were drawn would
# otherwise win: an `and`, or an attribute that equals one finite value.
_COST_OF_NARROW_TERM = 0.1
_ONE_VALUE = re.compile(r"\w == (?!-?inf)")
_MOST_COMPARED_INPUTS = 4


def advice_for(kernel: Kernel, wrong: Sequence[Case], right: Sequence[Case]) -> str:
    op = kernel.op
    conditions = _covering_conditions(op, wrong, right) if right else []
    if not conditions:
        return "fix the formula or the outputs: no 'declines' line sets these calls apart"
    line = " or ".join([*([op.declines.value.strip()] if op.declines else []), *conditions])
    if not all(meets_requirement(kernel, case.attrs) for case in wrong):
        return f"'requires' is only for what Paddle refuses; instead, write 'declines: {line}'"
    return f"fix the formula, or leave such calls to the CPU with 'declines: {line}'"


def _covering_conditions(op: Op, wrong: Sequence[Case], right: Sequence[Case]) -> list[str]:
    """Together they hold on every wrong call, and on few right ones. Empty if there are none."""
    calls = [*wrong, *right]
    holds = {text: _where_true(op, text, calls) for text in set(_candidates(op, wrong, right))}
    is_right = np.arange(len(calls)) >= len(wrong)
    singles, left, chosen = sorted(holds), ~is_right, []

    def cost(text: str) -> tuple[float, int]:
        """Right calls that it gives up for each wrong call that it covers. Shorter is better."""
        narrow_terms = text.count(" and ") + len(_ONE_VALUE.findall(text))
        lost = (holds[text] & is_right).sum() + _COST_OF_NARROW_TERM * len(right) * narrow_terms
        return (lost + 1) / (holds[text] & left).sum(), len(text)

    while left.any():
        usable = sorted((text for text in singles if holds[text][left.argmax()]), key=cost)
        for one, other in itertools.combinations(usable[:_BEST_CONDITIONS], 2):
            holds[f"{one} and {other}"] = holds[one] & holds[other]
            usable.append(f"{one} and {other}")
        # The first right call is the entry's simplest, which it must go on serving.
        usable = [text for text in usable if not holds[text][len(wrong)]]
        if not usable:
            return []
        chosen.append(min(usable, key=cost))
        left &= ~holds[chosen[-1]]
    for text in list(chosen):
        others = [holds[each] for each in chosen if each != text]
        if others and np.logical_or.reduce(others)[~is_right].all():
            chosen.remove(text)
    return chosen


def _candidates(op: Op, wrong: Sequence[Case], right: Sequence[Case]) -> Iterator[str]:
    for attr in op.attrs:
        name = attr.name
        bad: list[Any] = [case.attrs[name] for case in wrong]
        good: list[Any] = [case.attrs[name] for case in right]
        if attr.form == "flag":
            yield from (name, f"not {name}")
        elif attr.form == "string":
            yield from (f'{name} == "{value}"' for value in bad)
            yield f'{name} != "{attr.default}"'
        elif attr.form == "dtype":
            yield from (f"{name} == {value}" for value in bad)
        elif attr.form == "list":
            yield from _comparisons(f"len({name})", [*map(len, bad)], [*map(len, good)])
            yield from (f"{name} == {list(value)}" for value in bad)
            yield f"{name}[0] != {name}[1]"
        elif attr.form == "reals":
            yield f"len(floors({name})) > 0"
        else:
            yield from _comparisons(name, bad, good)
    yield from _shape_candidates(op, wrong, right)


def _shape_candidates(op: Op, wrong: Sequence[Case], right: Sequence[Case]) -> Iterator[str]:
    def ranks(name: str, cases: Sequence[Case]) -> list[int]:
        return [array.ndim for case in cases for array in each_array(case.inputs[name])]

    optional = [each.name for each in op.inputs if each.is_optional]
    tensors = [each.name for each in op.inputs if not each.is_list and ranks(each.name, right)]

    def if_given(condition: str, *names: str) -> str:
        return "".join(f"given({name}) and " for name in names if name in optional) + condition

    for name in optional:
        yield from (f"given({name})", f"not given({name})")
    for name in tensors:
        shape = f"shape({name})"
        conditions = [
            *_comparisons(f"len({shape})", ranks(name, wrong), ranks(name, right)),
            *(f"prod({shape}) == 0", f"prod({shape}) == 1"),
            *(f"{shape}[0] == 1", f"{shape}[-1] == 1"),
        ]
        yield from (if_given(condition, name) for condition in conditions)
    for one, other in itertools.combinations(tensors[:_MOST_COMPARED_INPUTS], 2):
        for size in ("shape({})", "len(shape({}))", "prod(shape({}))"):
            yield if_given(f"{size.format(one)} != {size.format(other)}", one, other)


def _comparisons(value: str, bad: Sequence[float], good: Sequence[float]) -> Iterator[str]:
    yield from (f"{value} < {min(good)}", f"{value} > {max(good)}", f"{value} != {good[0]}")
    yield from (f"{value} == {each}" for each in dict.fromkeys(bad))


def _where_true(op: Op, text: str, calls: Sequence[Case]) -> Any:
    """As the kernel would evaluate it. A text that is no formula holds nowhere."""
    reader = Reader(op, [])
    formula = reader.parse(Text.of(text), reader.scope(reader.domains[0]), "condition")
    if reader.problems:
        return np.zeros(len(calls), bool)
    condition = Expander().expand(formula)

    def holds(case: Case) -> bool:
        try:
            return bool(TensorEvaluation(case.variables, case.dtype).value(condition))
        except Rejected:
            return True

    return np.array([holds(case) for case in calls])
