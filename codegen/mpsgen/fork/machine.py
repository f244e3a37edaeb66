"""What the fork's build needs of this machine. A build takes an hour, so this is checked first."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from mpsgen.build import toolchain
from mpsgen.build.toolchain import XCODE_COMMAND, missing


def _version_of(*command: str) -> tuple[int, ...]:
    if not shutil.which(command[0]):
        return ()
    done = subprocess.run(command, capture_output=True, text=True)
    found = re.search(r"(\d+)\.(\d+)", done.stdout)
    return tuple(map(int, found.groups())) if found else ()


def check_machine() -> str:
    if not toolchain.is_apple_silicon():
        raise missing(
            "Paddle with WITH_MPS=ON builds only on an Apple Silicon Mac, with an arm64 Python",
            "'mpsgen verify' tests the same files here, with no build",
        )
    macos = platform.mac_ver()[0]
    if int(macos.split(".")[0] or 0) < 12:
        raise missing(f"macOS {macos} is too old", "update to macOS 12 or later")
    if _version_of("clang++", "--version") < (14,) or not _version_of("make", "--version"):
        raise missing(
            "Xcode's command-line tools, with clang 14 or later, are not installed", XCODE_COMMAND
        )
    if _version_of("cmake", "--version") < (3, 18):
        raise missing("CMake 3.18 or later is not installed", "brew install cmake")
    return f"macOS {macos}, clang and CMake can build it"


def python_include_folder() -> Path | None:
    folder = Path(sysconfig.get_path("include"))
    return folder if (folder / "Python.h").is_file() else None


def python_library() -> Path | None:
    """A shared library if there is one, and otherwise the static one."""
    stem = f"libpython{sysconfig.get_config_var('LDVERSION')}"
    # A Python that was moved after it was built, as uv's and conda's are, may record stale folders.
    recorded = (sysconfig.get_config_var(name) for name in ("LIBDIR", "LIBPL"))
    folders = [Path(sys.base_prefix, "lib"), *(Path(each) for each in recorded if each)]
    candidates = (
        folder / f"{stem}{suffix}" for suffix in (".dylib", ".so", ".a") for folder in folders
    )
    return next((path for path in candidates if path.is_file()), None)
