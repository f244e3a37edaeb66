"""Time and memory of the tool itself, each beside its target. Run it on an idle machine.

python benchmarks/speed.py [generate] [limits] [loop] [calls] [cold]
"""

from __future__ import annotations

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml
from mpsgen import paths
from mpsgen.cli.op_lists import read_op_list
from mpsgen.emit import formatter

FIRST_OPS = read_op_list(Path(__file__).parents[1] / "examples/first-ops.txt")
MPSGEN = (sys.executable, "-m", "mpsgen")


def run(*command: object, status: int = 0, **environment: str) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([*map(str, command)], env=os.environ | environment, **quiet)
    _, code, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(code) == status, command
    return time.perf_counter() - start, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def median(measure: Callable[[], tuple[float, float]], runs: int = 5) -> tuple[float, float]:
    seconds, megabytes = zip(*(measure() for _ in range(runs)), strict=True)
    return statistics.median(seconds), max(megabytes)


def copies(folder: Path, names: list[str] | None, times: int) -> Path:
    """A catalogue of the named entries, repeated under new names."""
    files = sorted(paths.CATALOGUE.glob("*.yaml"))
    entries = [entry for file in files for entry in yaml.safe_load(file.read_text())]
    folder.mkdir()
    for copy in range(times):
        renamed = [
            entry | {key: f"{entry[key]}{copy}" for key in ("op", "kernel") if key in entry}
            for entry in entries
            if not names or entry["op"] in names
        ]
        (folder / f"{copy}.yaml").write_text(yaml.safe_dump(renamed, sort_keys=False))
    return folder


def generate(work: Path) -> None:
    out = work / "out"

    def afresh(defs: Path) -> tuple[float, float]:
        shutil.rmtree(out, ignore_errors=True)
        return run(*MPSGEN, "generate", "--defs", defs, "--out", out)

    for title, names, times in (
        ("28", FIRST_OPS, 1),
        ("280", FIRST_OPS, 10),
        ("all", None, 1),
        ("10 x all", None, 10),
    ):
        defs = copies(work / title, names, times)
        seconds, megabytes = median(lambda defs=defs: afresh(defs), 5 if times == 1 else 1)
        print(f"generate, {title} ops: {seconds:.2f} s, {megabytes:.0f} MB")
        if title == "28":
            imports = median(lambda: run(sys.executable, "-c", "import jinja2, yaml, click"))[0]
            style = f"--style={formatter.STYLE}"
            formatting = median(
                lambda style=style: run(formatter.executable(), style, *out.iterdir())
            )[0]
            print(f"  {seconds / (imports + formatting):.2f} times the baseline (target 2.5)")


def limits(work: Path) -> None:
    entry = "- op: f\n  inputs: [x]\n  formula: "
    laughs = "".join(f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    for title, text in {
        "file size": "# padding\n" * 500_000,
        "alias expansion": "- &a0 x\n" + laughs,
        "YAML nesting": "[" * 400_000,
        "formula depth": entry + "(" * 400_000 + "x" + ")" * 400_000,
        "node count": entry + "x" + "+x" * 400_000,
    }.items():
        (work / "past.yaml").write_text(text)
        seconds, megabytes = run(
            *MPSGEN, "generate", "--defs", work / "past.yaml", "--out", work / "none", status=2
        )
        print(f"refusing {title}: {seconds:.2f} s, {megabytes:.0f} MB (target 2 s, 200 MB)")


# A step under a new name, STEP, changes the text of the kernel and of its shader.
# divide has the most dtypes, and each compiles a shader of its own.
EDITS = {
    "softplus": {
        "z = beta * x\n": "STEP = beta * x\n    z = STEP\n",
        "formula: where(beta * x > threshold, dout,": (
            "formula: |\n      STEP = beta * x\n      where(STEP > threshold, dout,"
        ),
    },
    "divide": {"formula: x / y\n": "formula: |\n    STEP = x * 1\n    STEP / y\n"},
}


def edit_and_verify(defs: Path, op: str, lowering: str) -> tuple[float, float]:
    step = f"z{time.time_ns()}"
    for file in paths.CATALOGUE.glob("*.yaml"):
        text = file.read_text()
        for old, new in EDITS[op].items():
            text = text.replace(old, new.replace("STEP", step))
        (defs / file.name).write_text(text)
    return run(*MPSGEN, "verify", op, "--defs", defs, "--lowering", lowering)


def loop(work: Path) -> None:
    for op, lowering in itertools.product(EDITS, ("graph", "shader")):
        baseline = median(lambda: run(sys.executable, "-c", "import paddle"))[0]
        edit_and_verify(work, op, lowering)
        seconds = median(partial(edit_and_verify, work, op, lowering))[0]
        print(
            f"verify {op} after an edit, {lowering}: {seconds:.2f} s, "
            f"{seconds / baseline:.2f} times `import paddle` (target 4)"
        )


def calls(work: Path) -> None:
    for lowering in ("graph", "shader"):
        subprocess.run(
            [sys.executable, Path(__file__).with_name("growth.py"), lowering], check=True
        )


def cold(work: Path) -> None:
    for title, names, target in (("28 ops", FIRST_OPS, 60), ("all ops", [], 360)):
        for lowering in ("graph", "shader"):
            cache = str(work / f"cache {title} {lowering}")
            seconds, _ = run(*MPSGEN, "verify", *names, "--lowering", lowering, MPSGEN_CACHE=cache)
            print(f"cold verify, {title}, {lowering}: {seconds:.0f} s (target {target})")


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores, {sys.platform}")
    for benchmark in (generate, limits, loop, calls, cold):
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder))
