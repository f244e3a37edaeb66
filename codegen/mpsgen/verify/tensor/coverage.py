"""Whether the cases reached all of a kernel: each host branch, and each shader variant."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from mpsgen.emit.kernel import extern_kernels
from mpsgen.entries.model import Entry, Kernel, Output
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.lowerings.infix import formula_lines
from mpsgen.verify.results import Failure

# A stage's broadcasts decide which variant of a group it reaches. One of each group must run.
_VECTORIZED = {"contiguous", "scalar", "rows"}
_GROUPS = (_VECTORIZED, {"strided", "strided_wide"})


def _stated_flags(kernel: Kernel, output: Output) -> list[Node]:
    if not output.written:
        return []
    roots = (formula.root for formula in output.formulas.values())
    flags = [node.args[0] for node in walk(*roots) if node.op == CHOOSE]
    # A gradient's formulas are expanded, and so also have the branches of composite functions.
    written = set(walk(output.written.root))
    return [flag for flag in flags if flag in written or not kernel.is_gradient]


def branches(entry: Entry, taken: Collection[tuple[Node, bool]]) -> Failure | None:
    for kernel in entry.kernels:
        for flag in (flag for output in kernel.outputs for flag in _stated_flags(kernel, output)):
            for truth in (True, False):
                if (flag, truth) not in taken:
                    text = "; ".join(formula_lines({"flag": Formula(flag)})).replace("flag = ", "")
                    return Failure(
                        kernel.name,
                        f"a branch never ran: '{text}' was never {truth}",
                        advice="reach it with a value under 'samples' or a form under 'shapes'",
                    )
    return None


def variants(entry: Entry, has_run: Mapping[str, bool]) -> Failure | None:
    covered = {name for name, ran in has_run.items() if ran}
    for group in _GROUPS:
        covered |= group if covered & group else set()
    stages = (
        call for kernel in entry.kernels for plan in kernel.plans for call in plan.calls.values()
    )
    if all(call.rows for call in stages):
        # Its only elementwise work is to copy views, which are seldom vectorized.
        covered |= _VECTORIZED
    if any(map(extern_kernels, entry.kernels)):
        # An extern kernel declines the sizes that need 64-bit indices.
        covered |= {name for name in has_run if name.endswith("_wide")}
    idle = [name for name in has_run if name not in covered]
    if not idle or _pins_sizes(entry):
        return None
    advice = "loosen 'shapes', so that rows of any length can be drawn"
    return Failure(entry.name, f"the shader variant {idle[0]} never ran", advice=advice)


def _pins_sizes(entry: Entry) -> bool:
    """Whether `shapes` fixes a size above 1, which may keep a variant out of reach."""
    lists = (node for form in entry.shapes for node in walk(*form.values()) if node.op == "_list")
    return any(item.is_constant and item.value > 1 for node in lists for item in node.args)
