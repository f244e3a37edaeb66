import gc
import shutil
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from mpsgen.cli import main
from mpsgen.runtime.call_counter import CallCounter
from mpsgen.runtime.tensors import import_paddle
from reuse import compile_once, format_once, kept_workers  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    # The collector need not walk what the test files have imported, again and again.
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
def call_counter():
    return CallCounter()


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
    """A small mock of a checkout of the fork."""
    skip = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(root / "tests/toy_fork", tmp_path / "my Paddle", ignore=skip))


@pytest.fixture
def install(cli, fork):
    return partial(cli, "install", fork)
