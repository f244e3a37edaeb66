"""Every op, dtype and gradient, compiled and run in Paddle."""

import pytest
from mpsgen.entries.compile import load
from mpsgen.verify.report import text
from mpsgen.verify.session import Request, verify_together

ENTRIES = load()


@pytest.fixture(scope="module")
def reports(root):
    requests = [Request(kernels=root / "generated", timeout=600), Request(lowering="shader")]
    return {report.lowering: report for report in verify_together(ENTRIES, requests)}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_op(reports, lowering, entry):
    [result] = (each for each in reports[lowering].results if each.op == entry.name)
    assert not result.failures, "\n".join(text.failure_lines(result.failures[0]))
    assert result.dtypes == list(entry.op.dtypes)
    assert all(result.calls[kernel.name] > 5 for kernel in entry.kernels)
