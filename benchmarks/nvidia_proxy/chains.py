"""Fused launches: finding each in a model's calls, and making it again as a program of its own."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import paddle
from mpsgen.arrays import each_array
from workloads import FUSED, Call, Step

# A whole program copies a smaller result through a buffer of its own, where it cannot be found.
FEWEST_ELEMENTS = 2**13
# This many do not fit in a GPU's cache, even in float16.
LARGE_ELEMENTS = 2**25
# Only one step of these joins a launch, so no program of whole kernels makes that launch alone.
PARTLY_FUSED = {"fc", "concat"}


def found_in(trace: Sequence, launches: Sequence[list[str]]) -> Iterator[Call]:
    """A launch is known only by its kernels' names, so it is matched with calls that are linked."""
    latest, sources, readers = {}, [], defaultdict(list)
    for number, seen in enumerate(trace):
        sources.append([latest.get(address) for address in seen.read])
        for source in sources[-1]:
            readers[source].append(number)
        latest |= dict.fromkeys(seen.written[:1], number)
    taken = set()

    def linked(last: int, kernels: list[str]) -> list[int] | None:
        members = []
        for kernel in reversed(kernels):
            candidates = {each for m in members for each in sources[m]} if members else {last}
            free = candidates - {None, *taken, *members}
            if not (fitting := [each for each in free if trace[each].call.op == kernel]):
                return None
            members.append(max(fitting))
        return sorted(members)

    fused = [each for each in launches if len(each) > 1 and not PARTLY_FUSED & set(each)]
    for kernels in sorted(fused, key=len, reverse=True):
        members = next(filter(None, (linked(last, kernels) for last in range(len(trace)))), [])
        taken.update(members)
        if members and _elements(_result(trace[members[-1]].call)) >= FEWEST_ELEMENTS:
            stored = [m for m in members if not readers[m] or set(readers[m]) - set(members)]
            yield _fused_call(trace, sources, members, stored)


def _elements(tensor) -> int:
    return math.prod(tensor.shape)


def _result(call: Call):
    return next(iter(call.outputs.values()))


def _fused_call(trace: Sequence, sources: list, members: list[int], stored: list[int]) -> Call:
    # A value is known by the call that makes it, or else by its address and form.
    inputs, steps = {}, []
    for member in members:
        call, keys = _without_axis(trace[member].call), []
        given = zip(_forms(call), trace[member].read, sources[member], strict=True)
        for form, address, source in given:
            keys.append(source if source in members else (address, form))
            if source not in members:
                inputs[address, form] = form
        steps.append((call, keys))
    values = [*inputs, *members]
    attrs = {
        "steps": tuple(Step(c.op, tuple(map(values.index, keys)), c.attrs) for c, keys in steps),
        "results": tuple(map(values.index, stored)),
    }
    outputs = {"out": [_result(trace[member].call) for member in stored]}
    return Call(FUSED, False, "float32", {"x": list(inputs.values())}, attrs, outputs)


def _forms(call: Call) -> list:
    if call.op != "batch_norm_infer":
        return each_array(*call.inputs.values())
    return [t._replace(range=(0.1, 4)) if n == "variance" else t for n, t in call.inputs.items()]


def _without_axis(call: Call) -> Call:
    """The old binary ops line up the smaller operand at an axis. A program now broadcasts it."""
    if not call.op.endswith("_raw"):
        return call
    x, y = call.inputs.values()
    if call.attrs["axis"] >= 0:
        y = y._replace(shape=y.shape + (1,) * (len(x.shape) - len(y.shape) - call.attrs["axis"]))
    return call._replace(op=call.op.removesuffix("_raw"), inputs={"x": x, "y": y}, attrs={})


def float32_inputs(call: Call) -> set[int]:
    norms = (step for step in call.attrs["steps"] if step.op == "batch_norm_infer")
    return {number for step in norms for number in step.arguments[1:]}


def enlarged(call: Call) -> Call:
    """The same launch for a larger batch."""
    result = call.outputs["out"][0]
    batch = result.shape[0]
    factor = math.ceil(LARGE_ELEMENTS / _elements(result))

    def grown(tensor):
        # With a batch of one, only its size tells an image from a value for each channel.
        is_large = 4 * _elements(tensor) >= _elements(result)
        if tensor.shape[:1] != (batch,) or len(tensor.shape) < 2 or not (batch > 1 or is_large):
            return tensor
        return tensor._replace(shape=(batch * factor, *tensor.shape[1:]))

    return call._replace(
        inputs={"x": [*map(grown, call.inputs["x"])]},
        outputs={"out": [*map(grown, call.outputs["out"])]},
    )


def _in_paddle(step: Step, tensors: list):
    attrs = [list(each) if isinstance(each, tuple) else each for each in step.attrs.values()]
    if step.op == "batch_norm_infer":
        return paddle._C_ops.batch_norm(*tensors, True, *attrs, True, False)[0]
    if step.op == "nearest_interp":
        tensors = [*tensors, None, None, None]
    return getattr(paddle._C_ops, step.op)(*tensors, *attrs)


def as_program(call: Call) -> Callable[[list], list]:
    def program(inputs):
        values = list(inputs)
        for step in call.attrs["steps"]:
            values.append(_in_paddle(step, [values[number] for number in step.arguments]))
        return [values[number] for number in call.attrs["results"]]

    return paddle.jit.to_static(program, full_graph=True, backend=None)
