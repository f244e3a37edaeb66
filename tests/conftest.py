import gc
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import ClassVar

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from mpsgen.cli import main
from mpsgen.emit import formatter
from mpsgen.runtime.census import Census
from mpsgen.runtime.tensors import import_paddle
from mpsgen.verify import pool

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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
        each.is_busy = True
        fresh.close(each)


@pytest.fixture(scope="session", autouse=True)
def format_once():
    """Many tests generate the whole catalogue. clang-format sees each text only the first time."""
    format_all, known = formatter.format_all, {}

    def remembering(texts):
        new = {name: text for name, text in texts.items() if (name, text) not in known}
        formatter.executable()
        known.update({(name, new[name]): text for name, text in format_all(new).items()})
        return {name: known[name, text] for name, text in texts.items()}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formatter, "format_all", remembering)
        yield


def pytest_collection_modifyitems(items):
    # The collector need not walk Paddle's objects, or the tests' own, again and again.
    import_paddle()
    gc.freeze()
    for item in items:
        if item.get_closest_marker("linux") and sys.platform != "linux":
            item.add_marker(pytest.mark.skip(reason="needs the emulator, or Linux's tools"))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def paddle():
    return import_paddle()


@pytest.fixture(scope="session")
def census():
    return Census()


@pytest.fixture(scope="module", params=["graph", "shader"])
def lowering(request):
    return request.param


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


@pytest.fixture
def process(tmp_path):
    """Runs Python in a process of its own."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="ops.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        )
        return path

    return write_file


@pytest.fixture
def fork(root, tmp_path):
    """A small stand-in for a checkout of the fork."""
    skip = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(root / "tests/toy_fork", tmp_path / "my Paddle", ignore=skip))
