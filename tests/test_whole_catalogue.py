"""Every op, dtype and gradient, compiled and run in Paddle.

To save time, each lowering takes half of the checks, and gradients get no large case.
`mpsgen verify` runs them all.
"""

import pytest
from mpsgen.entries.compile import load
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify

ENTRIES = load()


@pytest.fixture(scope="module")
def halves(root):
    requests = (
        Request(lowering="graph", kernels=root / "generated", timeout=600, half=0),
        Request(lowering="shader", timeout=600, half=1),
    )
    return [{result.op: result for result in verify(ENTRIES, each).results} for each in requests]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_op(halves, entry):
    results = [half[entry.name] for half in halves]
    for result in results:
        assert not result.failures, "\n".join(text.failure_lines(result.failures[0]))
        assert all(result.calls[kernel.name] for kernel in entry.kernels)
    assert {dtype for result in results for dtype in result.dtypes} == set(entry.op.dtypes)
