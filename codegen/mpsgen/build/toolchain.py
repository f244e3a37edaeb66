"""Finding Paddle, a compiler and an Objective-C runtime on this machine."""

from __future__ import annotations

import contextlib
import importlib.metadata
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mpsgen import paths
from mpsgen.errors import MpsgenError, quoted

PADDLE_VERSION = "3.3.1"
APT_COMMAND = (
    "run scripts/setup, or: sudo apt-get install clang-19 gobjc libgnustep-base-dev "
    "libblocksruntime-dev"
)
# In the order in which scripts/setup chooses one.
CLANG_VERSIONS = (19, 20, 21, 18, 17)
XCODE_COMMAND = "xcode-select --install"
FRAMEWORKS = (
    "Foundation",
    "Metal",
    "MetalPerformanceShaders",
    "MetalPerformanceShadersGraph",
    # Without it, a command-line program may find no default device.
    "CoreGraphics",
)
# Hides functions but not types. On arm64 macOS, Paddle cannot catch an error of a hidden type.
SHARE_TYPES = "-fvisibility-ms-compat"
# The emulator watches these, for memory that is freed while the GPU still needs it.
WRAPPED_DELETES = ("_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm")

BRIDGE = paths.NATIVE / "bridge"
EMULATOR = paths.NATIVE / "emulator"


@dataclass(frozen=True)
class Toolchain:
    # "emulator" or "metal".
    place: str
    compiler: str
    version: str
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]


def is_mac() -> bool:
    return platform.system() == "Darwin"


def is_apple_silicon() -> bool:
    return is_mac() and platform.machine() == "arm64"


def missing(what: str, command: str) -> MpsgenError:
    return MpsgenError(f"{what}\n  help: {command}")


def require_packages() -> None:
    for module in ("paddle", "numpy", "scipy", "ml_dtypes"):
        if not importlib.util.find_spec(module):
            raise missing(f"the Python package {module} is not installed", pip_command())


def pip_command() -> str:
    checkout = paths.CATALOGUE.parent
    if (checkout / "pyproject.toml").exists():
        return f"pip install -e {shlex.quote(f'{checkout}[verify]')}"
    return f"pip install paddlepaddle=={PADDLE_VERSION} scipy ml_dtypes"


def paddle_folder() -> Path:
    """Found without importing Paddle, which takes a second."""
    require_packages()
    spec = importlib.util.find_spec("paddle")
    folder = Path(spec.origin).parent if spec and spec.origin else Path()
    if not (folder / "include/paddle/phi/core/kernel_registry.h").exists():
        raise missing("the installed Paddle has no C++ headers", pip_command())
    return folder


def paddle_version() -> str:
    try:
        return importlib.metadata.version("paddlepaddle")
    except importlib.metadata.PackageNotFoundError:
        return "of unknown version"


def compiler() -> str:
    chosen = os.environ.get("MPSGEN_CXX")
    if chosen and not shutil.which(chosen):
        raise missing(f"MPSGEN_CXX names {chosen}, which cannot be run", "correct it, or unset it")
    names = (
        ["clang++"] if is_mac() else [*(f"clang++-{each}" for each in CLANG_VERSIONS), "clang++"]
    )
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else names)), None):
        return found
    raise missing("clang++ is not installed", XCODE_COMMAND if is_mac() else APT_COMMAND)


def extra_flags() -> tuple[str, ...]:
    flags = os.environ.get("MPSGEN_CXXFLAGS", "")
    try:
        return tuple(shlex.split(flags))
    except ValueError as error:
        raise MpsgenError(
            f"MPSGEN_CXXFLAGS cannot be split into flags ({str(error).lower()}): {quoted(flags)}\n"
            "  help: quote it as for a shell, or unset it"
        ) from error


@cache
def version_of(program: str) -> str:
    done = subprocess.run([program, "--version"], capture_output=True, text=True)
    if done.returncode or "clang" not in done.stdout:
        raise missing(
            f"{program} is not a working clang", XCODE_COMMAND if is_mac() else APT_COMMAND
        )
    return done.stdout.splitlines()[0]


def find(cache_folder: Path) -> Toolchain:
    program = compiler()
    if is_mac():
        return apple(program, version_of(program))
    return _gnustep(program, version_of(program), cache_folder)


def apple(program: str, version: str) -> Toolchain:
    if not is_apple_silicon():
        raise missing(
            "this Python is not running on Apple Silicon", "use an arm64 Python, or Linux"
        )
    target = ("-arch", "arm64", "-mmacosx-version-min=12.0")
    frameworks = (word for name in FRAMEWORKS for word in ("-framework", name))
    # Optimised as in Paddle's own build, since `bench` times the host code too.
    flags = (*target, "-O2", SHARE_TYPES)
    return Toolchain("metal", program, version, flags, (*target, *frameworks))


def _gnustep(program: str, version: str, cache_folder: Path) -> Toolchain:
    def first(what: str, *patterns: str) -> Path:
        found = [path for pattern in patterns for path in sorted(Path("/usr").glob(pattern))]
        if not found:
            raise missing(f"{what} is not installed", APT_COMMAND)
        return found[-1]

    header = "GNUstep/Foundation/Foundation.h"
    foundation = first("GNUstep Base", f"include/{header}", f"include/*-linux-gnu/{header}")
    runtime = first("the Objective-C runtime", "lib/gcc/*/*/include/objc/objc.h").parent
    first("the blocks runtime", "include/Block.h")
    # GCC's other headers, beside objc/, would shadow clang's own.
    link = cache_folder / f"gcc-{runtime.parents[1].name}" / "objc"
    link.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(runtime)
    flags = (
        *("-fobjc-runtime=gcc", "-fconstant-string-class=NSConstantString", "-fblocks"),
        *("-DGNUSTEP", "-DGNUSTEP_BASE_LIBRARY=1", "-DGNU_RUNTIME=1"),
        "-Wno-unsupported-availability-guard",
        f"-I{BRIDGE / 'gnustep'}",
        f"-I{EMULATOR / 'include'}",
        *("-isystem", str(foundation.parents[1]), "-isystem", str(link.parent)),
    )
    # GNUstep has a blocks runtime too, which does not copy captured C++ objects. So it comes later.
    runtimes = ("-lBlocksRuntime", "-lgnustep-base", "-lobjc")
    # gold links in half the time, but newer releases of binutils come without it.
    linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
    libraries = (f"-L{runtime.parents[1]}", *runtimes, "-Wl,-Bsymbolic", *linker)
    return Toolchain("emulator", program, version, flags, libraries)
