"""Whether this machine can build the fork. A build takes an hour, so it is asked first."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess

from mpsgen.build import toolchain
from mpsgen.build.toolchain import XCODE_COMMAND, missing


def _version_of(*command: str) -> tuple[int, ...]:
    if not shutil.which(command[0]):
        return ()
    found = re.search(
        r"(\d+)\.(\d+)", subprocess.run(command, capture_output=True, text=True).stdout
    )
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
