"""What a run of run.py found. It needs no GPU:

python benchmarks/nvidia_proxy/summary.py REPORT.json [--baseline EARLIER.json] [--rows N]
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean, median

TUNED = ("contiguous", "broadcast", "softmax", "log_softmax", "tensor")
MODELS = ("PP-OCRv4", "resnet18", "mobilenet_v3_small", "transformer")
DTYPES = ("float32", "float16")
# A shorter call is mostly its launch.
LONG_SECONDS = 20e-6
# Less than this may stay in the GPU's cache, where a copy is no measure of speed.
UNCACHED_BYTES = 100e6


def _within(rows: Sequence[dict], *groups: str) -> list[dict]:
    return [row for row in rows if row["groups"].keys() & set(groups)]


def _speed(row: dict, peer: str = "torch") -> float:
    return row[peer] / row["ours"]


def _spread(rows: Sequence[dict], peer: str = "torch") -> str:
    working = [row for row in rows if row[peer]]
    if not working:
        return "no calls"
    worst = min(working, key=lambda row: _speed(row, peer))
    mean = geometric_mean(_speed(row, peer) for row in working)
    text = f"{mean:.2f} over {len(working)}; lowest {_speed(worst, peer):.3g} ({worst['name']})"
    idle = len(rows) - len(working)
    return f"{text}; in {idle} more PyTorch has nothing to do" if idle else text


def _is_backward(row: dict) -> bool:
    return row["kernel"].endswith("_grad")


def _means(rows: Sequence[dict]) -> Iterator[str]:
    yield "Geometric mean against PyTorch, without the tuned and fused calls (target 1.25 each)"
    for direction in ("forward", "backward"):
        members = [row for row in rows if _is_backward(row) == (direction == "backward")]
        yield f"  {direction}: {_spread(members)}"
        for dtype in DTYPES:
            yield f"    {dtype}: {_spread([row for row in members if row['dtype'] == dtype])}"


def _slowest(rows: Sequence[dict]) -> Iterator[str]:
    long = [row for row in rows if row["ours"] > LONG_SECONDS]
    yield "Calls that take over 20 us, against PyTorch (target: the lowest is 0.8)"
    yield f"  {_spread(long)}; {sum(_speed(row) < 0.8 for row in long)} are below 0.8"


def _models(rows: Sequence[dict]) -> Iterator[str]:
    yield "Each model's time in shaders, op by op, against PyTorch's same ops (target 1.25)"
    for model in MODELS:
        for dtype in DTYPES:
            yield from _model(rows, f"{model}, {dtype}")


def _model(rows: Sequence[dict], group: str) -> Iterator[str]:
    def total(*keys: str) -> float:
        """In microseconds, by the first of the keys that each row has."""
        return 1e6 * sum(
            row["groups"][group] * next(row[key] for key in keys if key in row) for row in members
        )

    if members := _within(rows, group):
        ours, calls = total("ours"), sum(row["groups"][group] for row in members)
        yield (
            f"  {group}: {total('torch') / ours:.2f} ({calls} calls in {ours:,.0f} us); "
            f"{total('torch_with_views', 'torch') / ours:.2f} if PyTorch's views stay uncopied"
        )


def _fused(rows: Sequence[dict]) -> Iterator[str]:
    yield "Fused launches (targets for chains: 1.0 of torch.compile, and 0.9 of a copy)"
    for label, has_head in (("pointwise chains", False), ("with a window in front", True)):
        members = [row for row in rows if _has_window(row) == has_head]
        large = [row for row in members if row["bytes"] > UNCACHED_BYTES]
        yield f"  {label}, against torch.compile: {_spread(members, 'compiled')}"
        yield f"    those of over 100 MB: {_spread(large, 'compiled')}"
        yield f"    those, against a copy: {_spread(large, 'copy')}"


def _has_window(row: dict) -> bool:
    return bool({"depthwise_conv2d", "pool2d", "nearest_interp"} & set(row["steps"]))


def _tuned(rows: Sequence[dict], baseline: Sequence[dict]) -> Iterator[str]:
    yield "The calls that were tuned first (target: no slower)"
    for group in TUNED:
        if members := _within(rows, group):
            shares = [_speed(row, "copy") for row in members]
            yield (
                f"  {group}: median {median(shares):.2f} of a copy, lowest {min(shares):.2f}; "
                f"against PyTorch {_spread([row for row in members if 'torch' in row])}"
            )
    # As shares of a copy, since the two runs may have had different GPUs.
    shares = {row["name"]: _speed(row, "copy") for row in baseline if "ours" in row}
    both = [r | {"before": r["copy"] / shares[r["name"]]} for r in rows if r["name"] in shares]
    if both:
        yield f"  against the baseline: {_spread(both, 'before')}"


def _documents(rows: Sequence[dict]) -> Iterator[str]:
    yield "The ops of document and language models (target: 0.8 of PyTorch, but for the sorts)"
    for row in sorted(rows, key=_speed):
        yield f"  {_speed(row):5.2f} in {1e6 * row['ours']:7.1f} us: {row['name']}"


def _seconds_lost(row: dict) -> float:
    return (row["ours"] - row.get("compiled", row["torch"])) * max(row["groups"].values())


def _worst(rows: Sequence[dict], count: int) -> Iterator[str]:
    yield "By time lost to PyTorch, or to torch.compile if fused"
    yield "ours us | theirs | speed | of a copy | ULP | times | dispatches | call | threadgroups"
    for row in sorted(rows, key=_seconds_lost, reverse=True)[:count]:
        theirs = row.get("compiled", row["torch"])
        yield (
            f"{1e6 * row['ours']:8.1f} {1e6 * theirs:7.1f} {theirs / row['ours']:5.2f} "
            f"{_speed(row, 'copy'):5.2f} {row.get('ulp', float('nan')):4.1f} "
            f"{max(row['groups'].values()):3}x {len(row['dispatches']):2} {row['name']} | "
            f"{' '.join(row['dispatches']):.80}"
        )


def _file_lines(rows: Sequence[dict], baseline: Sequence[dict], count: int) -> Iterator[str]:
    timed = [row for row in rows if "ours" in row]
    compared = [row for row in timed if "torch" in row]
    documents = _within(compared, "documents")
    single = [row for row in compared if not row["steps"] and row not in documents]
    if any(name not in (*TUNED, "ordinary", "documents") for row in rows for name in row["groups"]):
        yield from _means([row for row in single if not _within([row], *TUNED)])
        yield from _slowest(single)
        yield from _models(single)
        yield from _fused([row for row in compared if row["steps"]])
    if tuned := _within(timed, *TUNED):
        yield from _tuned(tuned, baseline)
    if documents:
        yield from _documents(documents)
    if graphs := Counter(row["kernel"] for row in rows if row["graphs"]):
        listed = ", ".join(f"{kernel} ({number})" for kernel, number in graphs.items())
        yield f"Not timed, since all or part goes to MPSGraph (distinct calls): {listed}"
    yield from _worst(compared, count)
    failed = [row for row in rows if "failure" in row]
    yield f"{len(failed)} calls failed"
    yield from (f"FAILED {row['name']}: {row['failure']}" for row in failed[:10])


def lines(report: dict, baseline: Sequence[dict] = (), count: int = 30) -> Iterator[str]:
    yield report["ran_on"]
    for file in dict.fromkeys(row["file"] for row in report["rows"]):
        yield f"\n{file}"
        yield from _file_lines([r for r in report["rows"] if r["file"] == file], baseline, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--rows", type=int, default=30, help="how many of the worst to list")
    arguments = parser.parse_args()
    before = json.loads(arguments.baseline.read_text())["rows"] if arguments.baseline else []
    print(*lines(json.loads(arguments.report.read_text()), before, arguments.rows), sep="\n")
