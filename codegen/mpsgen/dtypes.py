"""The element types that kernels can have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# A domain is a kind of arithmetic. Each formula is lowered once for each domain that it serves.
Domain = Literal["float", "integer", "bool", "complex"]
# Those that compute in float32.
FLOAT_DOMAINS: tuple[Domain, ...] = ("float", "complex")


@dataclass(frozen=True)
class Dtype:
    name: str
    cpp: str
    domain: Domain
    macos: float = 12.0


DTYPES = {
    dtype.name: dtype
    for dtype in (
        Dtype("float32", "float", "float"),
        Dtype("float16", "phi::dtype::float16", "float"),
        Dtype("bfloat16", "phi::dtype::bfloat16", "float", macos=14.0),
        Dtype("int32", "int", "integer"),
        Dtype("int64", "int64_t", "integer"),
        Dtype("int8", "int8_t", "integer"),
        Dtype("int16", "int16_t", "integer"),
        Dtype("uint8", "uint8_t", "integer"),
        Dtype("bool", "bool", "bool"),
        Dtype("complex64", "phi::dtype::complex<float>", "complex", macos=14.0),
    )
}

GROUPS = {
    "float": ("float32", "float16", "bfloat16"),
    "int": ("int32", "int64"),
    "small_int": ("int8", "int16", "uint8"),
}


# The GPU has neither. Paddle's CPU kernels for them are a reference for our definitions.
WIDE: dict[str, Domain] = {"float64": "float", "complex128": "complex"}


def domain_of(dtype: str) -> Domain:
    return WIDE.get(dtype) or DTYPES[dtype].domain


def expand(names: list[str]) -> tuple[str, ...]:
    """Dtype and group names as distinct dtype names, in the table's order."""
    chosen = {dtype for name in names for dtype in GROUPS.get(name, (name,))}
    return tuple(name for name in DTYPES if name in chosen)


def short_dtypes(dtypes: Sequence[str]) -> str:
    """With each whole group under its name."""
    words = list(dtypes)
    for group, members in GROUPS.items():
        if set(members) <= set(words):
            words = [
                group if word == members[0] else word for word in words if word not in members[1:]
            ]
    return " ".join(words)
