"""What a tensor kernel's results should be, according to its entry."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from mpsgen.arrays import Array, Tensors, each_array, stored
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.model import Contract, Entry
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.nodes import Node, walk
from mpsgen.formula.primitive import Rejected
from mpsgen.verify import waivers
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import ILL_CONDITIONED, ORDINARY, Case
from mpsgen.verify.tensor.draws import MAX_RANK
from mpsgen.verify.tensor.error_scale import ErrorScale
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.evidence import MOST_AMPLIFICATION, Evidence, expanded

# On ordinary integers, only these can make the CPU's kernel trap or loop for ever.
_MAY_NOT_RETURN = ("divide", "floor_divide", "remainder", "pow")

T = TypeVar("T")


class Declines(Rejected):
    """A call that Paddle takes, and that the entry leaves to it."""


def flattened(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """Each tensor of a list under a name of its own, such as out[1]."""
    found: dict[str, Any] = {}
    for name, value in outputs.items():
        if isinstance(value, list):
            found |= {f"{name}[{index}]": each for index, each in enumerate(value)}
        else:
            found[name] = value
    return found


@dataclass(frozen=True)
class Expected:
    """One output tensor."""

    name: str
    dtype: str
    exact: Array
    # See error_scale.py.
    error_scale: Array
    stated_scale: Array
    bound: float
    differs: Array
    undefined: Array
    by_convention: Array
    unspecified: Array
    # Where the entry says `undefined`, but C++ defines the result. It is judged like any other.
    wrongly_undefined: Array
    evidence: Evidence

    @cached_property
    def scale(self) -> Array:
        return np.asarray(np.maximum(self.error_scale, self.stated_scale))

    @cached_property
    def is_judged(self) -> Array:
        return np.asarray(np.isfinite(self.error_scale) & ~self.undefined)


def _before_rounding(root: Node, evaluation: TensorEvaluation) -> Node:
    rounds = root.op == "cast" and domain_of(evaluation.dtype_name(root)) in FLOAT_DOMAINS
    return root.args[0] if rounds else root


class Expectations:
    """For one case. Making it raises Rejected if the kernel must raise."""

    def __init__(self, entry: Entry, case: Case) -> None:
        self.entry = entry
        self.case = case
        self._answers: dict[Hashable, Any] = {}
        if not meets_requirement(entry.forward, case.attrs):
            raise Rejected("its attributes break 'requires'")
        for attr in entry.op.attrs:
            if attr.choices and case.attrs[attr.name] not in attr.choices:
                raise Rejected(f"{attr.name} is not among its choices")
        self.variables = case.variables
        self.evaluation = self._evaluation(self.variables)
        if entry.forward.declines and self.evaluation.value(entry.forward.declines):
            raise Declines("the entry declines it")
        written = (o for o in entry.forward.outputs if not o.when or self.evaluation.value(o.when))
        self.roots: dict[str, Node] = {}
        for output in written:
            # The formula itself too, for the branches that it takes.
            self.evaluation.value(output.formulas[self.case.domain].root)
            self.roots[output.name] = entry.definitions[self.case.domain][output.name].root
        self.exact = {
            name: self.evaluation.tensors(_before_rounding(root, self.evaluation))
            for name, root in self.roots.items()
        }
        if any(array.ndim > MAX_RANK for array in each_array(*self.exact.values())):
            raise Rejected("Paddle has no tensor of the result's rank")

    def _evaluation(self, variables: Mapping[str, Any], *, rounds: bool = True) -> TensorEvaluation:
        return TensorEvaluation(
            variables, self.case.dtype, rounds=rounds, rounds_constants=self.case.rounds_constants
        )

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        """For what is the same whichever kernel is judged, such as the check against Paddle."""
        if question not in self._answers:
            self._answers[question] = answer()
        found: T = self._answers[question]
        return found

    def with_out(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        first = self.entry.op.outputs[0].name
        return {"out": outputs.get(first), **outputs}

    @cached_property
    def forward(self) -> list[Expected]:
        scales = ErrorScale(self.evaluation)
        found = []
        for name, root in self.roots.items():
            unrounded = _before_rounding(root, self.evaluation)
            sizes = flattened({name: self._error_scale(scales, expanded(unrounded))})
            dtype, contract = self.evaluation.dtype_name(root), self.entry.contract
            for index, (part, exact) in enumerate(flattened({name: self.exact[name]}).items()):
                evidence = Evidence(self.evaluation, unrounded, index)
                found.append(
                    self._expected(part, dtype, exact, sizes[part], contract, evidence, {})
                )
        return found

    @property
    def differentiated(self) -> Expected:
        """The output whose gradient `dout` is."""
        assert self.entry.op.grad
        name = self.entry.op.grad.output
        return next(each for each in self.forward if each.name == name)

    def rounded_outputs(self) -> dict[str, Tensors]:
        return {each.name: stored(each.exact, each.dtype) for each in self.forward}

    def gradient(
        self, outputs: Mapping[str, Tensors], dout: Array, *, rounds: bool = True
    ) -> dict[str, list[Expected]]:
        """By input: the gradient kernel's own formula, on the forward outputs that it is given."""
        assert self.entry.gradient
        names = {name for output in self.entry.gradient.outputs for name in output.variables()}
        read = (each for name, each in self.with_out(outputs).items() if name in names)
        bits = (array.tobytes() for array in each_array(*read, dout))
        return self.once((rounds, *bits), lambda: self._gradient(outputs, dout, rounds))

    def _gradient(
        self, outputs: Mapping[str, Tensors], dout: Array, rounds: bool
    ) -> dict[str, list[Expected]]:
        kernel, contract = self.entry.gradient, self.entry.gradient_contract
        assert kernel and contract
        variables = {**self.variables, **self.with_out(outputs), DOUT: dout}
        scales = ErrorScale(self._evaluation(variables, rounds=rounds))
        # The results are kept, so they must not keep the intermediate values alive.
        without_values = self._evaluation(variables, rounds=rounds)
        found = {}
        for output in kernel.outputs:
            given = each_array(self.case.inputs[str(output.of)])
            if not given:
                continue
            root = output.formulas[self.case.domain].root
            parts = zip(
                given,
                each_array(scales.evaluation.value(root)),
                each_array(self._error_scale(scales, root)),
                strict=True,
            )
            found[str(output.of)] = [
                self._expected(
                    output.name,
                    array.dtype.name,
                    exact,
                    size,
                    contract,
                    Evidence(without_values, root, index),
                    {DOUT: dout},
                )
                for index, (array, exact, size) in enumerate(parts)
            ]
        self.evaluation.reached.add(scales.evaluation.reached)
        return found

    def _error_scale(self, scales: ErrorScale, root: Node) -> Any:
        size = scales.of(root)
        if self.case.values not in ILL_CONDITIONED or isinstance(size, list):
            return size
        # Needless cancellation, as in E[x^2] - E[x]^2, must not widen the tolerance.
        most = MOST_AMPLIFICATION * Evidence(scales.evaluation, root).sensitivity()
        return np.where(np.isfinite(size) & np.isfinite(most), np.minimum(size, most), size)

    def _expected(
        self,
        name: str,
        dtype: str,
        exact: Array,
        error_scale: Array,
        contract: Contract,
        evidence: Evidence,
        more: dict[str, Array],
    ) -> Expected:
        about = self._evaluation({**self.variables, **self.with_out(self.exact), **more})
        of = name.removeprefix("d")
        within = partial(waivers.within, about.array, exact.shape, self.case.dtype, of=of)
        undefined, may_be_undefined = within(self.entry.undefined), self._may_be_undefined(dtype)
        return Expected(
            name=name,
            dtype=dtype,
            exact=exact,
            error_scale=np.broadcast_to(error_scale, exact.shape),
            stated_scale=waivers.stated_scale(about.array, exact.shape, contract),
            bound=contract.accuracy.ulp,
            differs=within(contract.differs),
            by_convention=within(contract.convention),
            unspecified=within(
                self.entry.unspecified if dtype in ("int32", "int64") and not more else ()
            ),
            undefined=undefined & may_be_undefined,
            wrongly_undefined=undefined & (not may_be_undefined),
            evidence=evidence,
        )

    def _may_be_undefined(self, result_dtype: str) -> bool:
        """C++ defines every float result. An integer one may overflow, or divide by zero."""
        if not self.entry.undefined or domain_of(result_dtype) in FLOAT_DOMAINS:
            return False
        if self.case.values not in ORDINARY:
            return True
        steps = (node for node in walk(*self.roots.values()) if node.is_tensor)
        return not self.case.is_float and any(n.op in _MAY_NOT_RETURN for n in steps)
