"""Fixtures that do slow work once for all tests, where it would only be repeated."""

import sys
from typing import ClassVar

import pytest
from mpsgen import paths
from mpsgen.emit import formatter
from mpsgen.entries import compile as compiling
from mpsgen.verify import pool


class KeptWorker(pool._Worker):
    """Outlives its run of `verify`, so that the next need not import Paddle again."""

    idle: ClassVar[list["KeptWorker"]] = []
    is_busy = False

    def run(self, job, timeout):
        self.is_busy = True
        try:
            return super().run(job, timeout)
        finally:
            self.is_busy = False

    def stop(self):
        if self.is_busy:
            super().stop()

    def close(self):
        if self.process.poll() is None:
            self.idle.append(self)
        else:
            super().close()


@pytest.fixture(scope="session", autouse=True)
def kept_workers():
    """A test that runs mpsgen in a process of its own still gets fresh ones."""
    fresh = pool._Worker

    def worker(python):
        if python != sys.executable:
            return fresh(python)
        return KeptWorker.idle.pop() if KeptWorker.idle else KeptWorker(python)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "_Worker", worker)
        yield
    for each in KeptWorker.idle:
        fresh.stop(each)
        fresh.close(each)


@pytest.fixture(scope="session", autouse=True)
def format_once():
    """Many tests generate the whole catalogue. clang-format sees each text only the first time."""
    format_all, known = formatter.format_all, {}

    def remembering(texts):
        new = {name: text for name, text in texts.items() if (name, text) not in known}
        # A missing formatter is an error even if no text is new.
        formatter.executable()
        known.update({(name, new[name]): text for name, text in format_all(new).items()})
        return {name: known[name, text] for name, text in texts.items()}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formatter, "format_all", remembering)
        yield


@pytest.fixture(scope="session", autouse=True)
def compile_once():
    """Many tests load the built-in catalogue, which none of them changes."""
    compile_op, built_in, known = compiling.compile_op, paths.CATALOGUE, {}

    def remembering(op, problems):
        if op.catalogue != built_in:
            return compile_op(op, problems)
        known[op.name] = known.get(op.name) or compile_op(op, problems)
        return known[op.name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiling, "compile_op", remembering)
        yield
