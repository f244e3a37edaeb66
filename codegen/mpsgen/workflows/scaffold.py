"""A new entry, with all that the installed Paddle can tell about the op. A guess is marked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from mpsgen.build.declarations import Declaration, attribute_type
from mpsgen.catalogue import arguments
from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES, Form
from mpsgen.catalogue.records import Input, Value
from mpsgen.catalogue.signature import RESERVED, scalar_of
from mpsgen.dtypes import DTYPES, domain_of, short_dtypes
from mpsgen.errors import MpsgenError, did_you_mean, quoted
from mpsgen.verify.sides import registered_dtypes
from mpsgen.workflows.api_search import find_api
from mpsgen.workflows.draft_gradient import gradient_line
from mpsgen.workflows.paddle_kernels import PaddleKernel, kernel_names

_GUESSES: dict[Form, Value] = {
    "real": 1.0,
    "integer": 1,
    "flag": False,
    "dtype": "float32",
    "string": "",
    "list": (),
    "reals": (),
}
_CONDITION = re.compile(r"mask|cond|condition")
_INDEX = re.compile(r"(\w+_)?(index|indices|ids?)")


def entry_text(op: str) -> str:
    if op not in (names := kernel_names()):
        remedy = did_you_mean(op, names, "'mpsgen list --missing' shows its kernels")
        raise MpsgenError(
            f"Paddle has no kernel {quoted(op)}\n  help: {remedy}\n"
            "  help: for an op of your own, an entry needs only 'op', 'inputs' and 'formula'"
        )
    kernel = PaddleKernel(op)
    if kernel.obstacle or not kernel.declaration:
        raise MpsgenError(
            f"no entry can describe Paddle's {op}: {kernel.obstacle}\n"
            "  help: 'mpsgen list --missing' shows the kernels that 'new' can start"
        )
    lines = _Draft(kernel, kernel.declaration).lines()
    return f"- op: {op}\n" + "".join(f"  {line}\n" for line in lines)


def _names(declared: Declaration) -> list[str]:
    """The entry's name for each parameter."""
    names: list[str] = []
    first_output = len(declared.inputs + declared.attributes)
    for index, (_, cpp) in enumerate(declared.parameters):
        name = "_".join(filter(None, cpp.lower().split("_")))
        if index == first_output and len(declared.outputs) == 1:
            name = "out"
        while name in names or (name in RESERVED and index != first_output):
            name += "_value"
        names.append(name)
    return names


def _default(cpp: str, form: Form) -> Value | None:
    """From a default in C++, such as {1, 1}, 1e-5f or DataType::INT64."""
    text = re.sub(r"(?<=[\d.])[fL]\b", "", cpp)
    if form not in ("list", "reals"):
        word = text.rpartition("::")[2].lower() if form == "dtype" else text.strip('"')
        return scalar_of(word, form) if cpp else None
    words = filter(None, map(str.strip, text.strip("{}").split(",")))
    items = [scalar_of(word, "integer" if form == "list" else "real") for word in words]
    numbers = tuple(item for item in items if isinstance(item, int | float))
    return numbers if text.startswith("{") and len(numbers) == len(items) else None


def _yaml(value: Value) -> str:
    if isinstance(value, tuple):
        return str(list(value))
    return (value or '""') if isinstance(value, str) else str(value).lower()


class _Draft:
    def __init__(self, kernel: PaddleKernel, declared: Declaration) -> None:
        self.kernel = kernel
        self.declared = declared
        self.names = _names(declared)
        self.guessed: list[str] = []
        self.inputs = self._inputs()
        attributes = self.names[len(self.inputs) : -len(declared.outputs)]
        kinds = (ATTRIBUTE_TYPES[str(attribute_type(kind))] for kind, _ in declared.attributes)
        self.attributes = dict(zip(attributes, kinds, strict=True))
        self.outputs = self.names[-len(declared.outputs) :]

    def _inputs(self) -> list[Input]:
        inputs = []
        for (kind, _), name, fixed in zip(
            self.declared.inputs, self.names, self.kernel.fixed_input_dtypes, strict=False
        ):
            by_name = (
                "bool" if _CONDITION.fullmatch(name) else "int64" if _INDEX.fullmatch(name) else ""
            )
            dtype = fixed if fixed in DTYPES else by_name
            tensor = Input(name, dtype, is_optional="optional" in kind, is_list="vector" in kind)
            inputs.append(replace(tensor, is_of_any_kind=kind == arguments.ANY_TENSOR_LIST))
            if by_name and not fixed:
                self.guessed.append(name)
        if all(each.dtype for each in inputs):
            # Then the kernel's dtype is that of its inputs.
            self.guessed = []
            return [replace(each, dtype="") for each in inputs]
        return inputs

    def lines(self) -> Iterator[str]:
        kernel, declared = self.kernel, self.declared
        yield f"kernel: {declared.function}"
        if declared.header:
            yield f"header: {declared.header}"
        else:
            yield "# No header declares it, so some names below may be made up."

        pairs = zip(self.attributes.items(), kernel.cpp_defaults, strict=True)
        found = {name: _default(cpp, kind.form) for (name, kind), cpp in pairs}
        stated = {name: value for name, value in found.items() if value is not None}
        guesses = {name: self._guess(name) for name in self.attributes}
        api, in_python = find_api(kernel.name, kernel.dtypes[0], self.inputs, guesses | stated)
        if api:
            yield f"api: {api}"
        remark = f"  # A guess, from the name: the dtype of {', '.join(self.guessed)}."
        yield f"inputs: [{', '.join(map(_input, self.inputs))}]" + (remark if self.guessed else "")
        yield from self._attribute_lines(guesses, stated | in_python)

        lists = [kind == arguments.OUTPUT_LIST for kind, _ in declared.outputs]
        if lists != [False]:
            yield f"outputs: [{', '.join(map(self._output, self.outputs, lists))}]"
        if "float32" not in kernel.dtypes:
            yield f"dtypes: [{short_dtypes(kernel.dtypes).replace(' ', ', ')}]"
        if lists == [False]:
            yield "formula: TODO"
        else:
            yield from ("formula: |", *(f"  {name} = TODO" for name in self.outputs))
        has_floats = any(domain_of(dtype) == "float" for dtype in kernel.dtypes)
        if has_floats and registered_dtypes(f"{kernel.name}_grad"):
            yield gradient_line(kernel, self.inputs, self.names)

    def _output(self, name: str, is_list: bool) -> str:
        source = name.removesuffix("_out")
        updates = self.kernel.is_in_place and any(each.name == source for each in self.inputs)
        dtype = "int64" if _INDEX.fullmatch(name) else ""
        options = {"dtype": dtype, "list": is_list, "updates": source if updates else ""}
        return _with_options(name, options)

    def _is_axis(self, name: str) -> bool:
        is_integer = self.attributes[name].name in ("int", "int64_t", "Scalar")
        return name in ("axis", "dim") and is_integer and bool(self.inputs)

    def _guess(self, name: str) -> Value:
        return 0 if self._is_axis(name) else _GUESSES[self.attributes[name].form]

    def _attribute_lines(
        self, guesses: dict[str, Value], stated: dict[str, Value]
    ) -> Iterator[str]:
        if self.attributes:
            yield "attrs:"
        for name, kind in self.attributes.items():
            value, role = stated.get(name, guesses[name]), ""
            if self._is_axis(name) and isinstance(value, int | float):
                value, role = int(value), f", axis_of: {self.inputs[0].name}"
            elif name in ("axis", "axes", "dims") and kind.form == "list" and self.inputs:
                role = f", axes_of: {self.inputs[0].name}"
            elif value == "NCHW":
                role = ", choices: [NCHW, NHWC]"
            remark = "" if name in stated else "  # A guess: Paddle states no default."
            yield f"  {name}: {{type: {kind.name}, default: {_yaml(value)}{role}}}{remark}"


def _input(tensor: Input) -> str:
    if tensor.is_condition and tensor.is_plain:
        return f"{tensor.name}: bool"
    list_key = "any_kind" if tensor.is_of_any_kind else "list"
    options = {"dtype": tensor.dtype, list_key: tensor.is_list, "optional": tensor.is_optional}
    return _with_options(tensor.name, options)


def _with_options(name: str, options: Mapping[str, object]) -> str:
    listed = ", ".join(f"{key}: {str(value).lower()}" for key, value in options.items() if value)
    return f"{name}: {{{listed}}}" if listed else name
