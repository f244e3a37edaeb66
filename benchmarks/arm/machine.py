"""An ARM Linux with Paddle in it, unpacked from Debian's packages and run by qemu-user."""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from mpsgen.build import cache

# The newest version with a wheel for ARM Linux on PyPI.
PADDLE_VERSION = "3.2.2"
_PACKAGES = ("python3", "libgomp1", "libstdc++6", "libgfortran5")


def _unpack_debian(root: Path) -> None:
    state = root / "apt"
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Debug::NoLocking": 1,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    download = ["install", "--download-only", "--no-install-recommends", "--yes"]
    subprocess.run([*apt, *download, *_PACKAGES], check=True)
    for package in state.glob("archives/*.deb"):
        subprocess.run(["dpkg", "--extract", package, root], check=True)


def _install_paddle(root: Path) -> None:
    version = (root / "usr/bin/python3").resolve().name.removeprefix("python")
    command = [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"),
        *("--only-binary=:all:", f"--python-version={version}", f"--target={root / 'site'}"),
        *("--platform=manylinux2014_aarch64", "--platform=manylinux_2_28_aarch64"),
        *(f"paddlepaddle=={PADDLE_VERSION}", "setuptools"),
    ]
    subprocess.run(command, check=True)


class ArmMachine:
    def __init__(self) -> None:
        if not shutil.which("qemu-aarch64"):
            sys.exit("error: qemu-aarch64 is missing\n  help: apt-get install qemu-user")
        root = cache.folder() / "arm"
        if not (root / "site/paddle").exists():
            _unpack_debian(root)
            _install_paddle(root)
        server = Path(__file__).with_name("server.py")
        self._process = subprocess.Popen(
            ["qemu-aarch64", "-L", root, root / "usr/bin/python3", server],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(root / "site")},
        )
        self.calls = 0
        self.description, self.kernels = self._receive()

    def _receive(self) -> Any:
        assert self._process.stdout
        return pickle.load(self._process.stdout)

    def call(self, *request: Any) -> Any:
        """See `answer` in server.py."""
        assert self._process.stdin
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        self.calls += 1
        return self._receive()
