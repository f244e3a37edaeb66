"""Every op, dtype and gradient, compiled and run in Paddle."""

import pytest
from mpsgen.entries.compile import load
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify

ENTRIES = load()


@pytest.fixture(scope="module")
def results(lowering, root):
    committed = root / "generated" if lowering == "graph" else None
    report = verify(ENTRIES, Request(lowering=lowering, kernels=committed, timeout=600))
    return {result.op: result for result in report.results}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_op(results, entry):
    result = results[entry.name]
    assert not result.failures, "\n".join(text.failure_lines(result.failures[0]))
    assert result.dtypes == list(entry.op.dtypes)
    assert all(result.calls[kernel.name] > 5 for kernel in entry.kernels)
