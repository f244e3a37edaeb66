"""The launches that mpsgen/shader_plan.h chooses, for the aligned shapes that are timed here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

MAX_RANK, LANES, PACKS, GROUP, SIMD = 9, 4, 2, 128, 32


@dataclass(frozen=True)
class Plan:
    variant: str
    threads: int
    group: int
    team: int
    words: list[int]


def _words(count: int, terms: int, team: int, tables: Sequence[Sequence[int]]) -> list[int]:
    padded = ([*table, *[0] * (MAX_RANK - len(table))] for table in tables)
    return [count, terms, team, len(tables[0]), *(word for table in padded for word in table)]


def elementwise(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> Plan:
    """`strides` are those of the inputs, then of the output."""
    count = math.prod(shape)
    variant = (
        "rows" if len(shape) == 2 else "contiguous" if all(s[0] for s in strides) else "scalar"
    )
    return Plan(
        variant,
        math.ceil(count / (LANES * PACKS)),
        GROUP,
        0,
        _words(count, 1, 0, [shape, *strides]),
    )


def last_axis(rows: int, length: int) -> Plan:
    packs = length // LANES
    each = 4 if packs <= 4 * SIMD else 8
    team = 1 << (math.ceil(packs / each) - 1).bit_length()
    tables = [(rows, 1, length), *[(length, 1, 1)] * 2]
    variant = "short_rows" if each == 4 else "long_rows"
    return Plan(
        variant,
        rows * team,
        team if team > SIMD else GROUP,
        team,
        _words(rows, length, team, tables),
    )
