"""The `grad` line of a new entry, where the gradient kernel's signature leaves no doubt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mpsgen.build.declarations import Declaration, Parameter, attribute_type
from mpsgen.catalogue import arguments
from mpsgen.catalogue.records import Input
from mpsgen.dtypes import domain_of
from mpsgen.workflows.paddle_kernels import PaddleKernel


class _Unclear(Exception):
    pass


def gradient_line(kernel: PaddleKernel, inputs: Sequence[Input], names: Sequence[str]) -> str:
    """`names` has the entry's name for each parameter of the forward kernel."""
    forward, gradient = kernel.declaration, PaddleKernel(f"{kernel.name}_grad")
    assert forward
    ours = dict(zip((name for _, name in forward.parameters), names, strict=True))
    try:
        if gradient.obstacle or not gradient.declaration:
            raise _Unclear(gradient.obstacle)
        if not inputs or any(kind == arguments.OUTPUT_LIST for kind, _ in forward.outputs):
            raise _Unclear("an entry with no input, or with a list as an output, can have none")
        keys = _Keys(forward, gradient.declaration, inputs, ours).keys()
    except _Unclear as why:
        return f"# Paddle has {gradient.name} too. It is left out: {why}."
    return f"grad: {{{', '.join(f'{key}: {value}' for key, value in keys.items() if value)}}}"


def _listed(names: Sequence[str]) -> str:
    return f"[{', '.join(names)}]"


@dataclass
class _Keys:
    forward: Declaration
    gradient: Declaration
    inputs: Sequence[Input]
    # The entry's name for each parameter of the forward kernel.
    ours: dict[str, str]

    def keys(self) -> dict[str, str]:
        forward, gradient = self.forward, self.gradient
        if bool(forward.header) != bool(gradient.header):
            raise _Unclear("only one of the two is declared in a header")
        usual_name = forward.function.removesuffix("Kernel") + "GradKernel"
        usual_header = forward.header.replace("_kernel.h", "_grad_kernel.h")
        return {
            "kernel": "" if gradient.function == usual_name else gradient.function,
            "header": "" if gradient.header == usual_header else gradient.header,
            "takes": _listed(self._takes()),
            "of": self._of(),
            **self._attributes(),
        }

    def _takes(self) -> list[str]:
        *saved, last = self.gradient.inputs or [Parameter("", "")]
        if last.type != arguments.TENSOR or not re.search("grad|^d|_g$", last.name):
            raise _Unclear("its last input does not look like the gradient of the first output")
        stem, first_output = _stem(last.name), self.ours[self.forward.outputs[0].name]
        if self.ours.get(stem, first_output) != first_output and stem != "y":
            raise _Unclear(f"it takes the gradient of {stem}, which is not the first output")
        known = self.ours | {"out": first_output, "output": first_output}
        kinds = {each.name: each.cpp for each in self.inputs}
        takes = []
        for index, (kind, name) in enumerate(saved):
            # Its header may have another word for the first input.
            found = known.get(name) or (
                self.inputs[0].name if index == 0 and name in ("x", "input", "in") else None
            )
            if not found or found in takes or kind != kinds.get(found, arguments.TENSOR):
                raise _Unclear(f"nothing in the op matches its input {name}")
            takes.append(found)
        if any(each.is_list and each.name not in takes for each in self.inputs):
            raise _Unclear("it does not get the list of inputs, so its formula must be stated")
        return takes

    def _of(self) -> str:
        floats = [each for each in self.inputs if domain_of(each.dtype or "float32") == "float"]
        stems = [self.ours.get(_stem(name)) for _, name in self.gradient.outputs]
        chosen = [each for each in floats if each.name in stems]
        if len(stems) == len(floats) and all(
            stem in (None, each.name) for stem, each in zip(stems, floats, strict=True)
        ):
            chosen = floats
        elif [each.name for each in chosen] != stems:
            raise _Unclear("it is not clear which inputs its outputs belong to")
        if [each.is_list for each in chosen] != [
            kind == arguments.OUTPUT_LIST for kind, _ in self.gradient.outputs
        ]:
            raise _Unclear("its outputs are not of the inputs' kinds")
        return "" if chosen == floats else _listed([each.name for each in chosen])

    def _attributes(self) -> dict[str, str]:
        own, theirs = self.forward.attributes, self.gradient.attributes
        names = {name for _, name in own}
        if [kind for kind, _ in own] == [kind for kind, _ in theirs] and all(
            a == b or b.name not in names for a, b in zip(own, theirs, strict=True)
        ):
            return {}
        shared = [each for each in theirs if each in own]
        extra = theirs[len(shared) :]
        if theirs[: len(shared)] != shared or any(
            attribute_type(kind) not in ("bool", "int") or name in self.ours for kind, name in extra
        ):
            raise _Unclear("its attributes are not the op's")
        key = "attrs" if shared == [each for each in own if each in shared] else "order"
        keys = {} if shared == own else {key: _listed([self.ours[name] for _, name in shared])}
        if [name for _, name in extra] == ["axis"]:
            return keys | {"legacy_axis": "true"}
        listed = ", ".join(
            f"{name}: {{type: {kind}, default: {'false' if kind == 'bool' else 0}}}"
            for kind, name in extra
        )
        return keys | {"extra": f"{{{listed}}}"} if extra else keys


def _stem(name: str) -> str:
    """From a gradient's name to its tensor's."""
    return re.sub(r"^(grad_|d_|d(?=x$|y$|out$))|_(grad|g)$", "", name)
