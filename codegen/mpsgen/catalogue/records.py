"""What an entry says, once it has been checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mpsgen import paths
from mpsgen.catalogue import arguments
from mpsgen.catalogue.source import Text

Value = float | int | bool | str | tuple[float, ...]

DEFAULT_ULP = 4.0


@dataclass(frozen=True)
class Input:
    name: str
    # Empty if it has the kernel's.
    dtype: str = ""
    is_optional: bool = False
    is_list: bool = False
    # For an index, the size that it stays below. Its dtype says int64, and int32 will do too.
    below: Text | None = None
    # Whether the host reads its elements.
    is_on_host: bool = False
    # For a list, whether Paddle may put sparse tensors into it.
    is_of_any_kind: bool = False
    # For an index, the bool attribute under which it holds real numbers instead.
    unless: Text | None = None
    # The least and the largest of its ordinary values, if they are bounded.
    range: tuple[float, ...] = ()
    # Whether the host rounds it to float32 if it comes in float64.
    accepts_float64: bool = False
    # For an index, whether Paddle takes it only in `dtype`.
    has_one_dtype: bool = False

    @property
    def is_condition(self) -> bool:
        return self.dtype == "bool"

    @property
    def is_plain(self) -> bool:
        """Whether an elementwise kernel can take it."""
        return self.dtype in ("", "bool") and not (
            self.is_optional or self.is_list or self.is_on_host
        )

    def dtype_under(self, attrs: Mapping[str, Value]) -> str:
        """As `dtype`, for one call."""
        return "" if self.unless and attrs[self.unless.value] else self.dtype

    @property
    def cpp(self) -> str:
        if self.is_of_any_kind:
            return arguments.ANY_TENSOR_LIST
        if self.is_list:
            return arguments.OPTIONAL_TENSOR_LIST if self.is_optional else arguments.TENSOR_LIST
        return arguments.OPTIONAL_TENSOR if self.is_optional else arguments.TENSOR


@dataclass(frozen=True)
class Result:
    """An output, as the entry declares it."""

    name: str
    dtype: str = ""
    # The input whose memory Paddle gives it.
    updates: str = ""
    when: Text | None = None
    is_list: bool = False
    is_unused: bool = False

    @property
    def cpp(self) -> str:
        return arguments.OUTPUT_LIST if self.is_list else arguments.OUTPUT


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    default: Value
    source: Text
    samples: tuple[Value, ...] | None = None
    fixed: bool = False
    choices: tuple[str, ...] = ()
    # "axis_of", "axes_of" or "permutation_of", and the input that is meant.
    role: str = ""
    of: str = ""
    picks_kernel: bool = False
    # Whether it counts bytes of the kernel's dtype.
    in_bytes: bool = False
    # For a Scalar, whether the formula uses it as a size: see entries/sizes.py.
    is_size: bool = False

    @property
    def cpp(self) -> str:
        return arguments.ATTRIBUTE_TYPES[self.type].cpp

    @property
    def form(self) -> arguments.Form:
        is_whole = self.role == "axis_of" or self.is_size
        return "integer" if is_whole else arguments.ATTRIBUTE_TYPES[self.type].form


@dataclass(frozen=True)
class Accuracy:
    ulp: float = DEFAULT_ULP
    scale: Text | None = None
    reason: str = ""
    harsh_ulp: float = 0.0


@dataclass(frozen=True)
class Region:
    where: Text
    reason: str
    dtypes: tuple[str, ...]
    of: tuple[Text, ...] = ()

    def concerns(self, dtype: str, gradient_of: str | None) -> bool:
        is_named = not self.of or any(name.value == gradient_of for name in self.of)
        return dtype in self.dtypes and is_named


@dataclass(frozen=True)
class Gradient:
    name: str
    kernel: str | None
    header: str | None
    takes: tuple[str, ...]
    of: tuple[str, ...]
    attrs: tuple[str, ...]
    formulas: Mapping[str, Text]
    # Attributes that only the gradient has. Its kernel serves only their defaults.
    extra: tuple[Attribute, ...]
    accuracy: Accuracy
    differs: tuple[Region, ...]
    source: Text
    complex_formulas: Mapping[str, Text] = field(default_factory=dict)
    # The texts in `formulas` and `complex_formulas` that assign several gradients by name.
    joint_formulas: tuple[Text, ...] = ()
    convention: tuple[Region, ...] = ()
    # Those of `takes` that may be absent, though the op always has them.
    optional: tuple[str, ...] = ()
    # The output whose gradient `dout` is.
    output: str = "out"


@dataclass(frozen=True)
class Op:
    name: str
    kernel: str | None
    header: str | None
    api: str | None
    inputs: tuple[Input, ...]
    attrs: tuple[Attribute, ...]
    outputs: tuple[Result, ...]
    dtypes: tuple[str, ...]
    formula: Text
    shapes: tuple[Text, ...]
    exact: Text | None
    requires: Text | None
    match: str
    accuracy: Accuracy
    differs: tuple[Region, ...]
    undefined: tuple[Region, ...]
    grad: Gradient | None
    note: str
    # The scalar values of the entry by key, for messages that point at one.
    sources: Mapping[str, Text]
    # Whether the entry has `outputs`, even if they are the default.
    declares_outputs: bool = False
    declines: Text | None = None
    unspecified: tuple[Region, ...] = ()
    # The file or folder that it was found through.
    catalogue: Path = paths.CATALOGUE

    @property
    def written_outputs(self) -> list[Result]:
        return [output for output in self.outputs if not output.is_unused]

    @property
    def is_fused(self) -> bool:
        """Whether Paddle has no kernel of this name, so only `active.ops` can call it."""
        return self.kernel is None

    @property
    def defaults(self) -> dict[str, Value]:
        return {attr.name: attr.default for attr in self.attrs}
