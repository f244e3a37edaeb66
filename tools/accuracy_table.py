"""Verify both lowerings, and rewrite the table in docs/accuracy.md and the README's plot."""

from pathlib import Path

from mpsgen.formula.compile import load
from mpsgen.formula.functions import LOWERINGS
from mpsgen.harness.report import page, text
from mpsgen.harness.verify import Request, verify

DOCS = Path(__file__).parents[1] / "docs"
START, END = "<!-- table: start -->\n", "<!-- table: end -->"

graph, shader = (verify(load(), Request(lowering=lowering)) for lowering in LOWERINGS)
assert graph.passed and shader.passed
lines = [
    "| Op | Graph | Shader | Paddle's CPU | CPU's worst input | Harsh | 16-bit | Gradient |",
    "|---" * 8 + "|",
]
exact, in_complex = [], []
for results in zip(graph.results, shader.results, strict=True):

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
    cells = [first.op, worst("ours", results[:1]), worst("ours", results[1:]), worst("cpu"), at]
    lines.append(f"| {' | '.join([*cells, *map(worst, ('harsh', '16-bit', 'gradient'))])} |")
lines += ["", f"No error at all was found in these: {', '.join(exact)}."]
lines += ["", f"In complex64, in the worse part and the worse lowering: {', '.join(in_complex)}."]

before, _, rest = (DOCS / "accuracy.md").read_text().partition(START)
(DOCS / "accuracy.md").write_text(
    before + START + "\n".join(lines) + "\n" + END + rest.partition(END)[2]
)
softplus = next(result for result in graph.results if result.op == "softplus")
(DOCS / "softplus.svg").write_text(page.plot(softplus, graph.place) + "\n")
print(text.summary(graph), text.summary(shader), sep="\n")
