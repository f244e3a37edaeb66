"""Cross-compiling for arm64 macOS 12 with Zig, against the headers of Paddle's macOS wheel.

Apple's declarations here are ours, held to native/apple-api.tsv. Nothing is run.
"""

import subprocess
import sys
import zipfile

import pytest
from mpsgen import paths
from mpsgen.build import cache, compiler, toolchain
from mpsgen.build.sources import native_sources
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load

pytestmark = pytest.mark.linux


@pytest.fixture(scope="module")
def mac_paddle(tmp_path_factory):
    downloads = cache.folder() / "macos-wheel"
    pattern = f"paddlepaddle-{toolchain.PADDLE_VERSION}-*.whl"
    if not any(downloads.glob(pattern)):
        options = ["--no-deps", "--only-binary=:all:", "--platform=macosx_11_0_arm64"]
        command = [sys.executable, "-m", "pip", "download", "-q", "-d", downloads, *options]
        subprocess.run([*command, f"paddlepaddle=={toolchain.PADDLE_VERSION}"], check=True)
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(next(downloads.glob(pattern))) as wheel:
        wanted = ("paddle/include/", "paddle/libs/libphi_core", "paddle/libs/libcommon")
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(wanted)])
    return folder / "paddle"


@pytest.fixture
def cross_compile(root, mac_paddle, write, tmp_path):
    def run(source, *options, stage="-c"):
        command = [
            *(sys.executable, "-m", "ziglang", "c++", "-target", "aarch64-macos.12.0"),
            *("-g0", "-fno-sanitize=all", "-Wno-nullability-completeness", *options),
            *(*compiler.COMMON, toolchain.SHARE_TYPES),
            *compiler.kernel_flags(mac_paddle, paths.PADDLE_PATCH),
            *(f"-I{root / 'tests/native/sdk'}", f"-I{toolchain.EMULATOR / 'include'}"),
            *(stage, write(source, "all.mm"), "-o", tmp_path / "all.o"),
        ]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def everything(lowering):
    """One file, so that Paddle's headers are read once."""
    bridge = (path.read_text() for path in sorted(toolchain.BRIDGE.glob("*.mm")))
    native = native_sources("counter") | native_sources("program")
    return "".join([*bridge, *native.values(), *kernel_files(load(), lowering).values()])


def symbols(*arguments):
    command = [
        toolchain.compiler().replace("clang++", "llvm-nm"),
        "--just-symbol-name",
        "--extern-only",
        "--demangle",
        *arguments,
    ]
    return set(subprocess.check_output(command, text=True).splitlines())


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
def test_it_compiles_and_the_wheel_exports_what_it_needs(
    cross_compile, mac_paddle, tmp_path, lowering, standard
):
    # The wheel's ddim.h uses std::result_of, which C++20 dropped.
    keep_result_of = "-D_LIBCPP_ENABLE_CXX20_REMOVED_TYPE_TRAITS"
    done = cross_compile(everything(lowering), f"-std={standard}", keep_result_of)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "all.o").read_bytes()[:8].hex() == "cffaedfe0c000001", "not arm64 Mach-O"
    needed = symbols("--undefined-only", tmp_path / "all.o")
    paddles = {name for name in needed if not is_the_systems(name)}
    assert "phi::KernelFactory::Instance()" in paddles
    assert not paddles - symbols("--defined-only", *mac_paddle.glob("libs/*.dylib"))


def is_the_systems(symbol):
    return not any(part in symbol for part in ("phi::", "common::", "paddle", "google::", "FLAGS_"))


def test_it_compiles_with_the_sdk_of_macos_12(cross_compile, lowering):
    ops = ["cast", "conj", "bitwise_and", "nextafter", "log_softmax", "add"]
    source = "".join(kernel_files(load(None, ops), lowering).values())
    done = cross_compile(source, "-std=c++17", "-DSDK_VERSION=120000")
    assert done.returncode == 0, done.stderr


def test_an_unguarded_newer_call_is_an_error(cross_compile):
    source = """
        #import <Metal/Metal.h>
        void f(MTLCompileOptions* options) { %s [options setMathMode:MTLMathModeSafe]; }
    """
    assert cross_compile(source % "if (@available(macOS 15.0, *))").returncode == 0
    refusal = cross_compile(source % "").stderr
    assert "error: 'setMathMode:' is only available on macOS 15" in refusal


def test_paddle_could_catch_our_errors(cross_compile, tmp_path):
    source = """
        #include "paddle/common/enforce.h"
        void f() { PADDLE_THROW(common::errors::InvalidArgument("x")); }
    """
    assert cross_compile(source, "-std=c++17", stage="-S").returncode == 0
    # With the top bit set, as it is in the wheel, types are compared by name and not by address.
    assert f"__ZTSN6common7enforce13EnforceNotMetE{-(2**63)}" in (tmp_path / "all.o").read_text()


def test_a_mac_builds_against_apples_frameworks_and_no_emulator(monkeypatch, tmp_path):
    monkeypatch.setenv("MPSGEN_CXX", toolchain.compiler())
    monkeypatch.setattr(toolchain.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(toolchain.platform, "machine", lambda: "arm64")
    monkeypatch.setenv("MPSGEN_CACHE", str(tmp_path))
    commands = []

    def record(self, what, arguments, output, cwd=None):
        commands.append(" ".join(map(str, arguments)))
        output.write_text(what)

    monkeypatch.setattr(compiler._Builder, "run", record)
    built = compiler.build(kernel_files(load(None, ["elu"]), "graph"))
    assert (built.place, built.emulator) == ("metal", None)
    assert all("-arch arm64 -mmacosx-version-min=12.0" in command for command in commands)
    assert commands[0].index("-fvisibility=hidden") < commands[0].index(toolchain.SHARE_TYPES)
    assert all("-O2" in command.split() for command in commands[:-1])
    assert "-framework MetalPerformanceShadersGraph" in commands[-1]
    assert not any(word in " ".join(commands).lower() for word in ("gnustep", "native/emulator"))
