"""What the installed Paddle can tell of its kernels: their C++ names, arguments and defaults."""

from __future__ import annotations

import re
from functools import cache, cached_property

from mpsgen.build import toolchain
from mpsgen.build.compiler import build
from mpsgen.build.declarations import Declaration, Parameter, attribute_type, of_wheel
from mpsgen.catalogue import keys
from mpsgen.dtypes import DTYPES
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensor_kernels import is_tensor_kernel
from mpsgen.verify.sides import registered_dtypes, registered_kernels

_SYMBOL = re.compile(r"&\(?void ((?:\w+::)*)(\w+)<.*>::VariadicCompute\([^,]*, (.*)\)")
_NOT_DENSE = re.compile(r"::(sparse|sr|strings)::|SelectedRows|Sparse(Coo|Csr)Tensor|StringTensor")
# Nothing in Paddle's registry marks these, so they are known by their names.
_DISTRIBUTED = re.compile(
    r"(c|p|dist|distributed|global|mp|partial|dgc|recv|send_and|push|pull)_.*|comm_init_all"
    r"|all_(gather|reduce|to_all)|(fetch_|send_)?barrier|broadcast|reduce|reduce_scatter"
    r"|send_v2|recv_v2|sync_(batch_norm|calc_stream|comm_stream)"
)
# From a type in a symbol to the same in a header, in this order.
_SPELLINGS = {
    r"std::(__\w+::)?basic_string<char, [^>]*>, [^>]*> ?>": "std::string",
    r"paddle::experimental::(IntArray|Scalar)Base<[^>]*>": r"\1",
    r", std::(__1::)?allocator<[^<>]*> ?": "",
    r"phi::|__1::": "",
    r"\blong( long)?\b": "int64_t",
    r"(\w+) const\*": r"const \1*",
    r" >": ">",
    r"^(.*) const&$": r"const \1&",
}


def _split(listed: str) -> list[str]:
    """At the commas that stand outside all brackets."""
    parts, depth = [""], 0
    for letter in listed:
        depth += (letter in "<{(") - (letter in ">})")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts]


def _as_declared(kind: str) -> str:
    for pattern, spelling in _SPELLINGS.items():
        kind = re.sub(pattern, spelling, kind)
    return kind


@cache
def _library() -> Library:
    return Library(build({}))


@cache
def _api_parameters() -> dict[str, list[tuple[str, str]]]:
    """Of each function of Paddle's C++ API: the name and the default of each parameter."""
    folder = toolchain.paddle_folder() / "include/paddle/phi/api/include"
    text = "".join((folder / name).read_text("utf-8") for name in ("api.h", "fused_api.h"))
    found: dict[str, list[tuple[str, str]]] = {}
    for name, listed in re.findall(r"(?m)^PADDLE_API .*?(\w+)\((.+)\);$", text):
        parts = (each.partition(" = ") for each in _split(listed) if "predefined_out" not in each)
        found[name] = [(left.split()[-1], value) for left, _, value in parts]
    return found


def kernel_names() -> list[str]:
    """Paddle's CPU kernels, without the gradients."""
    names = (name for name in sorted(registered_kernels()) if registered_dtypes(name))
    return [name for name in names if "_grad" not in name]


class PaddleKernel:
    def __init__(self, name: str) -> None:
        self.name = name
        self.dtypes = [dtype for dtype in DTYPES if dtype in registered_dtypes(name)]
        self._symbol = _library().paddles_symbol(name)

    @property
    def is_dense(self) -> bool:
        return not _NOT_DENSE.search(self._symbol)

    @property
    def is_distributed(self) -> bool:
        return bool(_DISTRIBUTED.fullmatch(self.name)) and not is_tensor_kernel(self.name)

    @property
    def is_in_place(self) -> bool:
        return self.name not in _api_parameters() and f"{self.name}_" in _api_parameters()

    @property
    def fixed_input_dtypes(self) -> list[str]:
        return _library().fixed_input_dtypes(self.name)

    @cached_property
    def declaration(self) -> Declaration | None:
        """The function that Paddle registers. Its header is empty if none declares it."""
        found = _SYMBOL.search(self._symbol)
        if not found:
            return None
        kinds = [*map(_as_declared, _split(found[3]))]
        for each in of_wheel() if found[1] == "phi::" else ():
            if each.function.lower() == found[2].lower() and each.types == kinds:
                return each
        nameless = Declaration(found[2], "", [Parameter(kind, "") for kind in kinds])
        names = [name for name, _ in self._in_api(nameless)] or [
            *(f"x{index + 1}" for index in range(len(nameless.inputs))),
            *(f"attribute{index + 1}" for index in range(len(nameless.attributes))),
        ]
        names += [f"out{index + 1}" for index in range(len(nameless.outputs))]
        return nameless._replace(parameters=[*map(Parameter, kinds, names)])

    def _in_api(self, declared: Declaration) -> list[tuple[str, str]]:
        parameters = _api_parameters().get(f"{self.name}_" if self.is_in_place else self.name, [])
        return parameters if len(parameters) == len(declared.inputs + declared.attributes) else []

    @property
    def cpp_defaults(self) -> list[str]:
        """For each attribute, as C++ text. Empty where Paddle states none."""
        declared = self.declaration
        assert declared
        stated = [value for _, value in self._in_api(declared)[len(declared.inputs) :]]
        return stated or [""] * len(declared.attributes)

    @cached_property
    def obstacle(self) -> str:
        """Why no entry can describe it, if none can."""
        declared = self.declaration
        if not self.is_dense:
            return "its tensors are not dense"
        if self.is_distributed:
            return "it talks to other processes"
        if not declared:
            is_view = all("STRIDED" in key for key in registered_kernels()[self.name])
            return "it only returns a view" if is_view else "Paddle does not export its function"
        for kind, _ in declared.attributes:
            if not attribute_type(kind):
                return f"it has an argument of the type {kind.removeprefix('const ').rstrip('&')}"
        if not declared.outputs:
            return "it gives no tensor"
        if not self.dtypes:
            return f"it serves only {', '.join(sorted(registered_dtypes(self.name)))}"
        if declared.parameters != declared.inputs + declared.attributes + declared.outputs:
            return "its inputs, attributes and outputs do not come in that order"
        if not (keys.NAME.matches(self.name) and keys.FUNCTION.matches(declared.function)):
            return "an entry cannot spell its name"
        counts = (declared.inputs, declared.attributes, declared.outputs)
        for (noun, most), found in zip(keys.MOST.items(), counts, strict=True):
            if len(found) > most:
                return f"it has {len(found)} {noun}, and an entry at most {most}"
        if not is_tensor_kernel(self.name):
            return "it is not known to just compute tensors"
        return ""
