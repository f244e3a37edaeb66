"""Building a Paddle checkout, and installing its wheel into an environment of its own."""

from __future__ import annotations

import os
import re
import shlex
import site
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from mpsgen import files
from mpsgen.build.compiler import first_error
from mpsgen.errors import MpsgenError
from mpsgen.fork import machine

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
_WHEELS = "python/dist/*.whl"
_BUILD_PACKAGES = ("pyyaml", "jinja2", "setuptools", "wheel")


class BuildFailed(Exception):
    pass


class Build:
    def __init__(self, root: Path, jobs: int, cmake_flags: Sequence[str]) -> None:
        self.folder = root / "build"
        self.log = self.folder / "mpsgen.log"
        self.environment = self.folder / "mpsgen-venv"
        self.python = self.environment / "bin/python"
        # Left to search, CMake fails with a pyenv Python, or takes the files of another Python.
        found = {
            "PYTHON_EXECUTABLE": self.python,
            "PYTHON_INCLUDE_DIR": machine.python_include_folder(),
            "PYTHON_LIBRARY": machine.python_library(),
        }
        given = {re.split("[:=]", flag.removeprefix("-D"))[0] for flag in cmake_flags}
        self.python_paths = {name: path for name, path in found.items() if name not in given}
        pip = [str(self.python), "-m", "pip", "install"]
        requirements = root / "python/requirements.txt"
        self.steps = {
            "making a Python environment": [sys.executable, "-m", "venv", str(self.environment)],
            "installing what the build needs": [*pip, "-r", str(requirements), *_BUILD_PACKAGES],
            # Always run: the list of kernel files is only read here.
            "configuring": [
                "cmake",
                "..",
                f"-DPY_VERSION={PYTHON_VERSION}",
                "-DWITH_GPU=OFF",
                "-DWITH_MPS=ON",
                *cmake_flags,
                *(f"-D{name}={path}" for name, path in self.python_paths.items() if path),
            ],
            "building": ["make", f"-j{jobs}"],
            "installing the wheel": [*pip, "--force-reinstall", "--no-deps", _WHEELS],
        }
        if not requirements.exists():
            del self.steps["installing what the build needs"]

    def require_python_paths(self) -> None:
        for name, path in self.python_paths.items():
            if path is None:
                raise MpsgenError(
                    f"Paddle's build needs {name}, and none was found for {sys.executable}\n"
                    f"  help: use a Python that has its headers and library, or pass -D {name}=PATH"
                )

    def describe(self) -> Iterator[str]:
        for command in self.steps.values():
            line = shlex.join(command).replace(repr(_WHEELS), _WHEELS)
            yield f"in {shlex.quote(str(self.folder))}: {line}"

    def run(self, say: Callable[[str], object]) -> None:
        self.folder.mkdir(exist_ok=True)
        say(f"the log is {self.log}")
        for number, (doing, command) in enumerate(self.steps.items(), 1):
            say(f"[{number}/{len(self.steps)}] {doing}")
            words = [self._newest_wheel() if word == _WHEELS else word for word in command]
            self._run_step(doing, words)
        self._share_packages()

    def _newest_wheel(self) -> str:
        wheels = sorted(self.folder.glob(_WHEELS), key=lambda path: path.stat().st_mtime)
        if not wheels:
            raise BuildFailed(
                f"the build made no {self.folder / _WHEELS}\n  help: leave BUILD_WHL_PACKAGE on"
            )
        return str(wheels[-1])

    def _run_step(self, doing: str, command: list[str]) -> None:
        # First on the path, so that CMake finds this environment's Python.
        path = f"{self.python.parent}{os.pathsep}{os.environ.get('PATH', '')}"
        output = []
        with (
            self.log.open("a", buffering=1) as log,
            tqdm(
                total=100, leave=False, delay=1, disable=None, bar_format="{l_bar}{bar}| {elapsed}"
            ) as bar,
            subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"PATH": path, "VIRTUAL_ENV": str(self.environment)},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as process,
        ):
            log.write(f"$ {shlex.join(command)}\n")
            for line in process.stdout or ():
                log.write(line)
                output.append(line)
                percent = re.match(r"\[ *(\d+)%\]", line)
                bar.update(max(int(percent[1]) - bar.n, 0) if percent else 0)
        if process.returncode:
            raise BuildFailed(
                f"{doing} failed:\n{first_error(''.join(output))}\n"
                f"  help: the whole log is {self.log}; fix the cause, and run again to resume"
            )

    def _share_packages(self) -> None:
        """Let the environment import mpsgen. Its own packages, such as Paddle, come first."""
        folders = site.getsitepackages()
        if site.ENABLE_USER_SITE:
            folders.append(site.getusersitepackages())
        lines = "".join(f"import site; site.addsitedir({folder!a})\n" for folder in folders)
        packages = self.environment / f"lib/python{PYTHON_VERSION}/site-packages"
        files.write_text(packages / "mpsgen.pth", lines)
