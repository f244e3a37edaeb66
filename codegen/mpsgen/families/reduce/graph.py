"""The reductions in a graph. mpsgen/reduce/graph.h holds Apple's selectors for them."""

from mpsgen.families import Selector

_HEADER = "reduce/graph.h"

SELECTORS = {
    "_sum": Selector(
        "mpsgen::RowSum(args, {0})", header=_HEADER, along_axis="reductionSumWithTensor:"
    ),
    "_squared_deviations": Selector("mpsgen::RowSquaredDeviations(args, {0})", header=_HEADER),
    "_prod": Selector(
        "mpsgen::RowProduct(args, {0})", header=_HEADER, along_axis="reductionProductWithTensor:"
    ),
    "_max": Selector(
        "mpsgen::RowMax(args, {0})",
        header=_HEADER,
        along_axis="reductionMaximumPropagateNaNWithTensor:",
    ),
    "_min": Selector(
        "mpsgen::RowMin(args, {0})",
        header=_HEADER,
        along_axis="reductionMinimumPropagateNaNWithTensor:",
    ),
    "_argmax": Selector("mpsgen::RowArgMax(args, {0})", macos=12.3, header=_HEADER),
}
