"""Run `new` on every dense kernel in Paddle's wheel. Each draft must load once it has a formula."""

from __future__ import annotations

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from mpsgen.build import declarations
from mpsgen.catalogue.loader import read_ops
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from mpsgen.workflows.paddle_kernels import PaddleKernel, kernel_names
from mpsgen.workflows.scaffold import entry_text


def filled_in(path: Path) -> str:
    """With a formula that means nothing, but has the right kinds."""
    [op] = read_ops(path).ops
    own = [each for each in op.inputs if not each.dtype]
    value = "broadcast(0, [1])"
    if own:
        value = f"concat({own[0].name}, 0)" if own[0].is_list else own[0].name
    # Gradients need a formula that does not pass over a list.
    others = (each.name for each in own[1:] if each.is_list and op.grad)
    value += "".join(f" + concat({name}, 0)" for name in others)
    formulas = iter(f"split({value}, [1], 0)" if each.is_list else value for each in op.outputs)
    return re.sub("TODO", lambda _: next(formulas), path.read_text())


def outcomes(names: Iterable[str]) -> dict[str, str]:
    """By kernel: "loads", the reason why it has no draft, or what is wrong with its draft."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "draft.yaml")
        for name in names:
            if obstacle := PaddleKernel(name).obstacle:
                found[name] = f"refused: {obstacle}"
                continue
            path.write_text(entry_text(name))
            try:
                path.write_text(filled_in(path))
                declarations.check(load(path))
                found[name] = "loads"
            except (MpsgenError, ValueError) as error:
                found[name] = f"BROKEN: {name}: {error}\n{path.read_text()}"
    return found


if __name__ == "__main__":
    counts = Counter(outcomes(n for n in kernel_names() if PaddleKernel(n).is_dense).values())
    for outcome, count in counts.most_common():
        print(count, outcome)
    print(counts.total(), "dense kernels")
    sys.exit(any(outcome.startswith("BROKEN") for outcome in counts))
