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
INDEX, AXIS = "index fault", "axis fault"
ALIAS, FREED = "two buffers over one range", "freed too early"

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
    "shader": r"(?s)\nstatic (?:NUMBER term0|WIDE_RESULT0 evaluate0)\(.*?\n\}(?=\n#|\n\)METAL)",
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


def _each(kind: str, lowering: str, rows: list[tuple[str, ...]]) -> list[Mutant]:
    return [_plumbing(kind, lowering, *row) for row in rows]


_BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
# Each row has the op that is verified, the file, its text, and what takes that text's place.
PLUMBING = [
    *_each(OFFSET, "graph", [
        ("elu", "graph/run.h", "offset:binding.offset", "offset:0"),
        ("elu", "runtime/arguments.h",
         "tensor.data()", "static_cast<const void*>(tensor.Holder()->ptr())"),
        ("elu", "graph/run.h", "operand.data += start", "operand.data += 0"),
        ("elu", "graph/run.h", "takes_offset &= GraphTakesOffsets()", "takes_offset &= true"),
    ]),
    _plumbing(OFFSET, "shader", "elu", "runtime/command.h", "offset:binding.offset", "offset:0"),
    *_each(RELEASE, "graph", [
        ("elu", "runtime/buffer_pool.h", "return [buffer autorelease]", "return buffer"),
        ("elu", "runtime/buffers.h", "] = [buffer autorelease]", "] = buffer"),
        ("elu", "graph/cache.h", "[executable_ release];"),
        ("elu", "graph/cache.h", "[type autorelease]", "type"),
        ("elu", "graph/run.h", "Array:array] autorelease]", "Array:array] self]"),
    ]),
    _plumbing(RELEASE, "shader", "elu", "runtime/pipeline_cache.h",
              "retain] autorelease]", "retain] self]"),
    _plumbing(WAIT, "graph", "elu", "runtime/command.h", "[buffer_ waitUntilCompleted];"),
    _plumbing(WAIT, "shader", "elu", "runtime/command.h",
              "[buffer_ waitUntilCompleted];", "return;"),
    *_each(ALIAS, "shader", [
        ("fmax", "runtime/buffers.h", "span->first < end", "span->first == start"),
    ]),
    *_each(FREED, "shader", [
        ("gather", "runtime/extern_kernel.h", "KeepUntilDone(data);"),
        ("index_add", "index/offsets.h",
         "{kept, reinterpret", "{std::make_shared<int>(), reinterpret"),
    ]),
    *_each(WAIT, "graph", [
        ("elu", "runtime/launch_plan.h", "stream.Synchronize();"),
        ("elu", "runtime/stream.h", "used.HasHazardWith(range)", "false"),
    ]),
    *_each(OTHER, "graph", [
        ("elu", "runtime/device.h", "if (!queue) queue =", "queue ="),
        ("elu", "graph/cache.h", "OptimizationLevel0", "OptimizationLevel1"),
        ("elu", "graph/cache.h", "(macOS 12.3, *)", "(macOS 12.3, *) || true"),
        ("fmax", "graph/cache.h", "operand.strides[d] != 0 ? d + 1 : 0", "d + 1"),
        ("elu", "runtime/scratch.h", "if (overlaps &&", "if (false &&"),
        ("remainder", "runtime/arguments.h", "if (HasZero(", "if (false && HasZero("),
        ("cumsum", "graph/cache.h", "launch.config)", "Extents())"),
        ("argmax", "graph/args.h", "uses_sizes_ = true;"),
    ]),
    *_each(OTHER, "shader", [
        ("elu", "runtime/command.h",
         "[buffer_ status] != MTLCommandBufferStatusCompleted", "false"),
        ("elu", "runtime/pipeline_cache.h", "FunctionsPrecise", "FunctionsFast"),
        ("elu", "shader/dispatch_plan.h", "% alignment == 0", "% 1 == 0"),
        ("log_softmax", "shader/reduce_group.metal", _BARRIER),
        ("log_softmax", "shader/reduce_group.metal", f"}}\n  {_BARRIER}\n  for", "}\n  for"),
        ("argsort", "sort/sort_tiles.metal", f"{_BARRIER}\n    from", "from"),
        ("put_along_axis", "scatter/scatter_tiles.metal",
         f"(tile, i);\n  {_BARRIER}", "(tile, i);"),
        # The pool still holds the memory, so the emulator has nothing to name.
        ("layer_norm", "runtime/launch_plan.h",
         "memory->Allocate());", "memory->Allocate()), temporaries.clear();"),
    ]),
    *_each(INDEX, "graph", [
        ("argmax", "reduce/graph.h", "step *= shape[d];"),
        ("swiglu", "view/family.h", "x.offset += start", "x.offset += 0"),
        ("transpose", "view/family.h", "x.strides = Permuted(x.strides, order);"),
        ("mean", "host/family.h", "mask[d] ? shape[d] : 1", "shape[d]"),
        ("add_n", "view/family.h", "(index, Length(parts)", "(0, Length(parts)"),
    ]),
    *_each(INDEX, "shader", [
        ("fmax", "shader/elementwise.metal", "first < layout.count % kLanes", "false"),
        ("fmax", "shader/elementwise.metal", "element >= layout.count", "element > layout.count"),
        ("fmax", "shader/elementwise.metal", "strides[i][0], column", "strides[0][0], column"),
        ("sum", "reduce/row.metal", "row.index < layout.count", "row.index + 1 < layout.count"),
        ("sum", "reduce/reduce_rows.metal", "first < row.vectors;", "first + 1 < row.vectors;"),
        ("max", "reduce/row.metal", "(row.vectors - 1 - first)", "(row.vectors - first)"),
        ("sum", "reduce/row.metal", "position * stride_of(layout, i, d)", "position"),
        ("argmax", "reduce/reduce_rows.metal", "chunk.first * TERM_LANES", "chunk.first"),
        ("argmax", "reduce/reducers.metal", "terms[j] > largest", "terms[j] >= largest"),
        ("cumsum", "reduce/scan.metal", "(group.tid & mask)", "(group.tid > mask)"),
        ("cumsum", "reduce/scan.metal", "carried.join(Reducer0{total});"),
        ("cumsum", "reduce/split.metal", "row, row.split, states", "row, row.split + 1, states"),
        ("sum", "reduce/split.metal", "split < end;", "split + 1 < end;"),
        ("argmax", "reduce/reducers.metal", "other.first < first", "other.first > first"),
        ("transpose", "shader/tiled_transpose.metal",
         "columns[lane].lanes[k]", "columns[k].lanes[lane]"),
        ("slice", "shader/vectorized_view.metal", "row.of[i] + column)", "start + column)"),
        ("batch_norm_infer", "shader/vectorized_view.metal", "edge += threads", "edge += 9"),
        ("pool2d", "window/image_column.metal",
         "uint(patch.left + across) < uint(patch.width)", "true"),
        ("pool2d", "window/blocked_pool.metal", "index < argmax[k]", "index > argmax[k]"),
        ("pool2d", "window/pool_gradient.metal", "row + k < rows.end", "row + k <= rows.end"),
        ("depthwise_conv2d", "window/depthwise_conv.metal",
         "filter[i * kWindowWidth + j]", "filter[j * kWindowWidth + i]"),
        ("depthwise_conv2d", "window/image_column.metal", "k + kRowPhase - i", "k - i"),
        ("depthwise_conv2d", "window/depthwise_filter_gradient.metal",
         "block += share.members", "block += kSimd"),
        ("matmul", "shader/sum_splits.metal", "split < share.splits", "split + 1 < share.splits"),
        ("max_pool2d_with_index", "window/pool_splits.metal",
         "int(partial) < pooled.argmax", "int(partial) > pooled.argmax"),
        ("concat", "movement/concat.metal", "column >= uint(p.starts", "column > uint(p.starts"),
        ("nearest_interp", "index/take_grid.metal", "rows[row + k]", "rows[row]"),
        ("bilinear_interp", "index/interpolate_grid.metal", "row_weights[i]", "row_weights[down]"),
        ("take_along_axis", "index/loop.metal", "int(index) + bound", "int(index)"),
        ("embedding", "index/gather_slices.metal", "x[k * kSliceColumns]", "x[k]"),
        ("argsort", "sort/sort_tiles.metal", "other < i)", "other > i)"),
        ("argsort", "sort/merge_runs.metal", "run < own)", "run > own)"),
        ("argsort", "sort/keys.metal", "if (size > 0x7f800000) return 0x7fffffff;"),
        ("index_add", "scatter/scatter_sorted.metal",
         "position < p.count &&", "position + 1 < p.count &&"),
        ("put_along_axis", "scatter/combine.metal", "(0), how.includes_self}", "(0), 1}"),
        ("put_along_axis", "scatter/scatter_tiles.metal", " && other < next"),
        ("put_along_axis", "scatter/scatter_tiles.metal",
         "if (tile.targets[other] != target) continue;"),
        ("take_along_axis", "index/gather.metal", "k * index_stride", "k"),
        ("pad", "movement/pad.metal", "offset >= 0 && "),
        ("grid_sample", "sample/sample_transposed.metal", "last - kMargin", "last"),
        ("grid_sample", "sample/number_cells.metal", ">= float(-kMargin)", ">= 0"),
        ("grid_sample", "sample/cell.metal", "index >= 0 &&", "index > 0 &&"),
    ]),
    *_each(AXIS, "graph", [
        ("sum", "runtime/shapes.h",
         "index < 0 ? index + count : index", "index < 0 ? -index - 1 : index"),
        ("sum", "runtime/shapes.h", "index < -count || index >= count", "(index %= count) > count"),
        ("sum", "graph/args.h", "d + 4 < rank ? rank - 1 : d", "d"),
        ("softmax", "runtime/launch_args.h",
         "launch.IsReduced(d - 1) == launch.IsReduced(d)", "true"),
        ("transpose", "view/family.h", "inverse[axes[d]] = d", "inverse[d] = axes[d]"),
        ("cumsum", "reduce/graph.h", "launch.config[1]", "launch.config[0]"),
        ("max", "view/family.h", "if (keep) return shape;"),
        ("prod", "reduce/graph.h", "args->Constant(1)", "args->Constant(0)"),
        ("batch_norm", "reduce/graph.h", "count *= args->Size(d)", "count = args->Size(d)"),
    ]),
    *_each(AXIS, "shader", [
        ("sum", "shader/dispatch_plan.h",
         "return !launch.IsReduced(d);", "return launch.IsReduced(d);"),
        ("max", "reduce/row.metal", "if (d > first) {", "if (false) {"),
        ("sum", "shader/dispatch_plan.h", "if (launch.has_empty_rows) plan.terms = 0;"),
    ]),
]  # fmt: skip
