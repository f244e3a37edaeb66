"""Verify both lowerings, and rewrite the table in docs/errors.md and the README's plot."""

from pathlib import Path

from mpsgen.emit.kernel import lowered_stages
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.formula.primitive import pointwise
from mpsgen.lowerings import LOWERINGS, Lowering
from mpsgen.verify.report import page, text
from mpsgen.verify.session import Request, verify

DOCS = Path(__file__).parents[1] / "docs"
START, END = "<!-- table: start -->\n", "<!-- table: end -->"


def is_one_primitive(entry: Entry, lowering: Lowering) -> bool:
    """Whether the error is all that of one library function, which is the emulator's own here."""
    if not entry.forward.is_elementwise:
        return False
    [stage] = lowered_stages(entry.forward, lowering)
    used = {node.op for node in stage.formulas["float"][0].operations()}
    written = list(entry.forward.outputs[0].formulas["float"].operations())
    if len(written) != 1:
        return False
    # A composite such as asinh only guards the primitive, named `_asinh`, at large arguments.
    name = written[0].op
    return bool(pointwise(name).metal_ulp) and bool({name, f"_{name}"} & used)


entries = load()
graph, shader = (verify(entries, Request(lowering=lowering)) for lowering in LOWERINGS)
assert graph.passed and shader.passed
lines = [
    "| Op | Graph | Shader | Paddle's CPU | CPU's worst input | Harsh | 16-bit | Gradient |",
    "|---" * 8 + "|",
]
exact, in_complex = [], []
for entry, *results in zip(entries, graph.results, shader.results, strict=True):

    def worst(measure, among=results):
        found = [result.worst[measure].ulp for result in among if measure in result.worst]
        return text.ulp_text(max(found)) if found else ""

    first = results[0]
    if not any(each.ulp for result in results for each in result.worst.values()):
        exact.append(first.op)
        continue
    if ulp := worst("complex"):
        in_complex.append(f"{first.op} {ulp}")
    at = first.worst["cpu"].at if "cpu" in first.worst and first.worst["cpu"].ulp > 4 else ""
    cells = [first.op]
    for lowering, result in zip(LOWERINGS, results, strict=True):
        figure = worst("ours", [result])
        cells.append(f"{figure}†" if figure and is_one_primitive(entry, lowering) else figure)
    cells += [worst("cpu"), at]
    lines.append(f"| {' | '.join([*cells, *map(worst, ('harsh', '16-bit', 'gradient'))])} |")
lines += ["", f"No error at all was found in these: {', '.join(exact)}."]
lines += ["", f"In complex64, in the worse part and the worse lowering: {', '.join(in_complex)}."]

before, _, rest = (DOCS / "errors.md").read_text().partition(START)
(DOCS / "errors.md").write_text(
    before + START + "\n".join(lines) + "\n" + END + rest.partition(END)[2]
)
softplus = next(result for result in graph.results if result.op == "softplus")
(DOCS / "softplus.svg").write_text(page.plot(softplus, graph.ran_on) + "\n")
print(text.summary(graph), text.summary(shader), sep="\n")
