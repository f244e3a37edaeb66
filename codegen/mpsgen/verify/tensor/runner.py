"""Running a tensor case.

Every case is a direct call, which shows every output. Some also go through Paddle's API.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mpsgen.arrays import Array, Tensors, cast, each_array
from mpsgen.dtypes import WIDE, domain_of
from mpsgen.runtime.direct import Unallocated
from mpsgen.runtime.entry_calls import POISON, poisoned
from mpsgen.verify.case import Case
from mpsgen.verify.runner import Outputs, Runner, unallocated_like
from mpsgen.verify.sides import on_cpu
from mpsgen.verify.tensor.expected import Expectations, Expected, flattened


def _is_poison(tensors: Tensors) -> bool:
    return any(array.size and set(array.tobytes()) == {POISON} for array in each_array(tensors))


def _fits(array: Tensors, output: Unallocated) -> bool:
    return isinstance(array, np.ndarray) and unallocated_like(array) == output


class TensorRunner(Runner):
    """Its outputs are flattened: each tensor of a list has a name of its own."""

    _last: tuple[Case, Outputs] | None = None

    @property
    def updates(self) -> dict[str, str]:
        """For each output that updates an input, the name of that input."""
        return {each.name: each.updates for each in self.entry.op.outputs if each.updates}

    def also_by_api(self, case: Case) -> bool:
        """Paddle's Python code may answer an empty call by itself."""
        is_wanted = (case.by_api or not self.library) and case.is_plain and not case.is_empty
        return is_wanted and not self.is_direct(case)

    def outputs_by_api(self, case: Case, *, ours: bool) -> Outputs:
        return flattened({self.entry.op.outputs[0].name: self.forward_by_api(case, ours=ours)})

    def outputs(self, case: Case, expected: Sequence[Expected]) -> Outputs:
        """As `forward`, but a gradient or a later step reuses the results that were just judged."""
        if not self._last or self._last[0] is not case:
            self._last = case, self.forward(case, expected)
        return self._last[1]

    def forward(self, case: Case, expected: Sequence[Expected] = ()) -> Outputs:
        """Our kernel, directly."""
        # Paddle would have set each output's shape, and some kernels count on that.
        outputs = {each.name: Unallocated(each.dtype, each.exact.shape) for each in expected}
        aliases = {}
        for index, (name, like) in enumerate(outputs.items()):
            candidates = list(case.inputs) if index == 0 and case.layout == "in place" else []
            if name in self.updates:
                candidates = [self.updates[name]]
            if fitting := [each for each in candidates if _fits(case.inputs[each], like)]:
                aliases[name] = fitting[0]
        return flattened(self.forward_directly(case, outputs, aliases))

    def cpu_forward(self, case: Case, expected: Sequence[Expected]) -> Outputs:
        """An output that the CPU leaves unwritten is None.

        Paddle's kernel trusts its outputs' shapes, so the API checks the call first, if it can.
        """
        by_api: Outputs = {}
        if self.api:
            result = self.outputs_by_api(case, ours=False)
            by_api = result if self.api_takes(case) else {}
        shapes = {each.name: each.exact.shape for each in expected}
        fits = all(each_array(array)[0].shape == shapes.get(name) for name, array in by_api.items())
        is_complete = len(by_api) == len(expected) and not case.is_empty
        if is_complete or not fits or not self.library:
            return by_api
        direct = self._direct_on_cpu(case, expected, by_api)
        return direct if case.is_empty else direct | by_api

    def _direct_on_cpu(self, case: Case, expected: Sequence[Expected], like: Outputs) -> Outputs:
        updates = self.updates
        outputs: dict[str, Array | Unallocated] = {}
        for each in expected:
            known = each_array(like.get(each.name))
            is_widened = case.dtype in WIDE and domain_of(each.dtype) == case.domain
            dtype = known[0].dtype.name if known else case.dtype if is_widened else each.dtype
            # Some kernels allocate an output and do not write it: for an empty input, or for a
            # mode that the CPU lacks.
            outputs[each.name] = (
                poisoned(each.exact.shape, dtype)
                if case.is_empty or each.name in updates
                else Unallocated(dtype, each.exact.shape)
            )

        def call() -> Outputs:
            with on_cpu():
                return flattened(self.call_forward(case.map_inputs(np.copy), outputs, ours=False))

        results = call()
        unwritten = {name: None for name, result in results.items() if _is_poison(result)}
        if updated := updates.keys() & outputs.keys():
            # A kernel may read the old value from the output, so it runs again with that there.
            outputs |= {name: each_array(case.inputs[updates[name]])[0].copy() for name in updated}
            results = call()
        return results | unwritten

    def cpu_gradient(
        self, expectations: Expectations, dout: Array, dtype: str
    ) -> Iterator[tuple[Array, Expected]]:
        """Each gradient from the CPU's kernel for `dtype`, with the value of our formula."""
        claimed = expectations.gradient(expectations.exact, dout, rounds=False)
        case = self.in_dtype(expectations.case, dtype)
        if not self.api_takes(case):
            outputs = self.cpu_forward(case, expectations.forward)
            dout = cast(dout, each_array(*outputs.values())[0].dtype.name) if outputs else dout
            with on_cpu():
                theirs = self.gradient_directly(case, outputs, dout, list(claimed), ours=False)
        else:
            theirs, _ = self.gradient_by_api(case, dout, list(claimed), ours=False)
        for name, parts in claimed.items():
            yield from zip(each_array(theirs[name]), parts, strict=False)
