"""The scans in a graph. mpsgen/reduce/graph.h holds Apple's selectors for them."""

from mpsgen.families import Selector

SELECTORS = {
    name: Selector(
        f"mpsgen::RowScan(args, mpsgen::Reduction::{kind}, {{0}})",
        macos=13,
        header="reduce/graph.h",
    )
    for name, kind in (("_running_sum", "kSum"), ("_running_product", "kProduct"))
}
