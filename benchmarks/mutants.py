"""Ways to break a kernel file, or the support header."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

SWAP, LOOSEN, CONSTANT, GUARD = (
    "operands swapped",
    "comparison loosened",
    "constant changed",
    "NaN guard removed",
)
OFFSET, RELEASE, WAIT, OTHER = "offset ignored", "release dropped", "wait removed", "other plumbing"

_ORDERED = "subtraction|division|modulo|atan2|lessThan|greaterThan"
_PATTERNS = {
    "graph": (
        (SWAP, rf"((?:{_ORDERED})\w*Tensor:)(\S+)(\s+secondaryTensor:)(\S+)", r"\1\4\3\2"),
        (SWAP, r"(truePredicateTensor:)(\S+)(\s+falsePredicateTensor:)(\S+)", r"\1\4\3\2"),
        (LOOSEN, r"(less|greater)ThanWith", r"\1ThanOrEqualToWith"),
        (CONSTANT, r"Constant\(([^)]+)\)", r"Constant(\1 * 1.001 + 0.001)"),
        (CONSTANT, r"(Polynomial\(\s*\w+,\s*\{)([^,]+)", r"\1\2 * 1.00001"),
        (GUARD, r"WithNaNPropagation|PropagateNaN", ""),
        (GUARD, r"isNaN(WithTensor)", r"isInfinite\1"),
    ),
    "shader": (
        (SWAP, r"(?<= |\()([\w.]+) ([-/<>]) ([\w.]+)(?=[ );,])", r"\3 \2 \1"),
        (LOOSEN, r" ([<>]) ", r" \1= "),
        (CONSTANT, r"(?<![\w.])(\d+\.\d+f)", r"(\1 * 1.001f + 0.001f)"),
        (GUARD, r" \|\| isnan\([\w.]+\)", ""),
    ),
}
# The first function that computes, which is the one for floats.
_FORMULA = {
    "graph": r"(?s)GraphArgs\* args\) \{.*?\n\}",
    "shader": r"(?s)\nstatic (?:NUMBER term0|WIDE_RESULT evaluate)\("
    r".*?return [^;]*;\n\}(?=\n#|\n\nenum)",
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    lowering: str
    op: str
    file: str
    old: str
    new: str
    # Where to start looking for `old`.
    start: int = 0

    def applied_to(self, text: str) -> str:
        at = text.index(self.old, self.start)
        return text[:at] + self.new + text[at + len(self.old) :]

    def __str__(self) -> str:
        old, new = (" ".join(text.split()) for text in (self.old, self.new))
        return f"{self.lowering} {self.file}: {old} -> {new or '(nothing)'}"


def of_formula(op: str, lowering: str, file: str, text: str) -> Iterator[Mutant]:
    """Each pattern at the first and at the last place where it fits."""
    body = re.search(_FORMULA[lowering], text)
    assert body, file
    for kind, pattern, replacement in _PATTERNS[lowering]:
        found = list(re.compile(pattern).finditer(text, *body.span()))
        for match in found[:1] + found[1:][-1:]:
            yield Mutant(
                kind, lowering, op, file, match[0], match.expand(replacement), match.start()
            )


def _plumbing(kind: str, lowering: str, op: str, file: str, old: str, new: str = "") -> Mutant:
    return Mutant(kind, lowering, op, file if file.endswith(".mm") else f"mpsgen/{file}", old, new)


_BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
PLUMBING = [
    _plumbing(OFFSET, "graph", "elu", "graph_run.h", "offset:binding.offset", "offset:0"),
    _plumbing(OFFSET, "shader", "elu", "shader_run.h", "offset:binding.offset", "offset:0"),
    _plumbing(
        OFFSET,
        "graph",
        "elu",
        "call.h",
        "tensor.data()",
        "static_cast<const void*>(tensor.Holder()->ptr())",
    ),
    _plumbing(OFFSET, "graph", "elu", "graph_run.h", "operand.data += start", "operand.data += 0"),
    _plumbing(OFFSET, "graph", "elu", "graph_run.h", "PageOffset(operand.data) == 0", "true"),
    _plumbing(RELEASE, "graph", "elu", "device.h", "{[buffer autorelease], 0", "{buffer, 0"),
    _plumbing(
        RELEASE, "graph", "elu", "device.h", "{[buffer autorelease], offset", "{buffer, offset"
    ),
    _plumbing(RELEASE, "graph", "elu", "graph_cache.h", "[executable_ release];"),
    _plumbing(RELEASE, "graph", "elu", "graph_cache.h", "[type autorelease]", "type"),
    _plumbing(
        RELEASE,
        "graph",
        "elu",
        "graph_run.h",
        "initWithMPSNDArray:array] autorelease]",
        "initWithMPSNDArray:array] self]",
    ),
    _plumbing(
        RELEASE,
        "shader",
        "elu",
        "shader_cache.h",
        "[[pipeline retain] autorelease]",
        "[pipeline retain]",
    ),
    _plumbing(WAIT, "graph", "elu", "device.h", "[commands waitUntilCompleted];"),
    _plumbing(WAIT, "shader", "elu", "device.h", "[commands waitUntilCompleted];", "return;"),
    _plumbing(
        OTHER,
        "graph",
        "elu",
        "device.h",
        "[commands status] != MTLCommandBufferStatusCompleted",
        "false",
    ),
    _plumbing(OTHER, "graph", "elu", "device.h", "if (!queue) queue =", "queue ="),
    _plumbing(OTHER, "graph", "elu", "graph_cache.h", "OptimizationLevel0", "OptimizationLevel1"),
    _plumbing(
        OTHER,
        "graph",
        "elu",
        "graph_cache.h",
        "@available(macOS 12.3, *)",
        "@available(macOS 12.3, *) || true",
    ),
    _plumbing(
        OTHER, "graph", "fmax", "graph_cache.h", "key.push_back(stride != 0)", "key.push_back(1)"
    ),
    _plumbing(OTHER, "graph", "elu", "scratch.h", "if (overlaps &&", "if (false &&"),
    _plumbing(OTHER, "graph", "remainder", "call.h", "divisors_.push_back", "static_cast<void>"),
    _plumbing(OTHER, "shader", "elu", "shader_cache.h", "FunctionsPrecise", "FunctionsFast"),
    _plumbing(OTHER, "shader", "elu", "shader_plan.h", "% alignment != 0", "% 1 != 0"),
    _plumbing(OTHER, "shader", "log_softmax", "log_softmax_kernel.mm", _BARRIER),
    _plumbing(
        OTHER, "shader", "log_softmax", "log_softmax_kernel.mm", f"1)];\n  {_BARRIER}", "1)];"
    ),
    _plumbing(
        OTHER,
        "shader",
        "log_softmax",
        "log_softmax_kernel.mm",
        "row < layout.count",
        "row <= layout.count",
    ),
    _plumbing(OTHER, "shader", "fmax", "fmax_kernel.mm", "first < layout.count % kLanes", "false"),
    _plumbing(
        OTHER,
        "shader",
        "fmax",
        "fmax_kernel.mm",
        "element >= layout.count",
        "element > layout.count",
    ),
    _plumbing(
        OTHER,
        "shader",
        "fmax",
        "fmax_kernel.mm",
        "layout.strides[1][0], column",
        "layout.strides[0][0], column",
    ),
]
