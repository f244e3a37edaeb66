"""Whether the cases reached all of a kernel: each host branch, and each shader variant."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from mpsgen.emit.kernel import routines
from mpsgen.entries.model import Entry
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.lowerings.infix import formula_lines
from mpsgen.verify.results import Failure

# Which of a group a stage can reach hangs on how its operands broadcast. One of each must run.
_GROUPS = ({"contiguous", "scalar", "rows"}, {"strided", "strided_wide"})
# A gradient has a sum for each broadcast that might be, though `shapes` may allow none.
_NEED_ROWS = {"short_rows", "long_rows"}


def branches(entry: Entry, taken: Collection[tuple[Node, bool]]) -> Failure | None:
    for kernel in entry.kernels:
        stated = (output for output in kernel.outputs if output.written)
        roots = (formula.root for output in stated for formula in output.formulas.values())
        for flag in (node.args[0] for node in walk(*roots) if node.op == CHOOSE):
            for truth in (True, False):
                if (flag, truth) not in taken:
                    text = "; ".join(formula_lines({"flag": Formula(flag)})).replace("flag = ", "")
                    return Failure(
                        kernel.name,
                        f"a branch never ran: '{text}' was never {truth}",
                        advice="reach it with a value under 'samples' or a form under 'shapes'",
                    )
    return None


def variants(entry: Entry, has_run: Mapping[str, bool], has_rows: bool) -> Failure | None:
    covered = {name for name, ran in has_run.items() if ran}
    for group in _GROUPS:
        covered |= group if covered & group else set()
    stages = (
        call for kernel in entry.kernels for plan in kernel.plans for call in plan.calls.values()
    )
    if all(call.rows for call in stages):
        # Its only elementwise work is to copy views, which are seldom packed.
        covered |= _GROUPS[0]
    if any(map(routines, entry.kernels)):
        # A routine declines the sizes that need 64-bit indices.
        covered |= {name for name in has_run if name.endswith("_wide")}
    if not has_rows:
        covered |= _NEED_ROWS
    idle = [name for name in has_run if name not in covered]
    if not idle or _pins_sizes(entry):
        return None
    advice = "loosen 'shapes', so that rows of any length can be drawn"
    return Failure(entry.name, f"the shader variant {idle[0]} never ran", advice=advice)


def _pins_sizes(entry: Entry) -> bool:
    """Whether `shapes` fixes a size above 1, which may keep a variant out of reach."""
    lists = (node for form in entry.shapes for node in walk(*form.values()) if node.op == "_list")
    return any(item.is_constant and item.value > 1 for node in lists for item in node.args)
