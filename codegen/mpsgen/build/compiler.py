"""Kernel files to a shared library that Paddle can load. Only what is stale is compiled."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mpsgen import paths
from mpsgen.build import cache, toolchain
from mpsgen.build.toolchain import BRIDGE, EMULATOR
from mpsgen.emit import metal_sources
from mpsgen.emit.upgrade import as_bytes
from mpsgen.errors import MpsgenError
from mpsgen.progress import progress_bar

COMMON = ("-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden", "-fno-color-diagnostics")
# The warnings that the fork makes errors of, and calls that are too new for macOS 12.
STRICT = tuple(
    f"-Werror={name}"
    for name in (
        *("format", "braced-scalar-init", "uninitialized", "literal-conversion", "pragma-pack"),
        *("tautological-constant-out-of-range-compare", "objc-method-access"),
        "unguarded-availability",
    )
)
# Most of a small file's time goes on templates that all files share, so many are compiled as one.
FILES_PER_BATCH = 24


@dataclass(frozen=True)
class Built:
    place: str
    library: Path
    emulator: Path | None
    compiler: str


class CompileError(MpsgenError):
    def __init__(self, what: str, log: str) -> None:
        super().__init__(
            f"{what} did not build:\n{first_error(log)}\n"
            "  help: 'mpsgen doctor' checks the toolchain; 'mpsgen show OP' prints the source"
        )
        self.what = what
        self.log = log


def first_error(log: str) -> str:
    """The first error in a compiler's or a build's output, with the lines that follow it."""
    lines = log.splitlines()
    pattern = (
        r"\berror:|CMake Error|undefined (symbol|reference)|duplicate symbol|multiple definition"
        r"|discarded section"
    )
    found = (index for index, line in enumerate(lines) if re.search(pattern, line, re.IGNORECASE))
    start = next(found, max(len(lines) - 6, 0))
    return "\n".join(f"    {line[:300]}" for line in lines[start : start + 6])


def kernel_flags(paddle: Path, support: Path) -> tuple[str, ...]:
    ours = (f"-I{folder}" for folder in (BRIDGE / "include", paths.NATIVE, support))
    includes = (*ours, "-isystem", str(paddle / "include"))
    return ("-DPADDLE_WITH_MPS", "-Wno-deprecated-declarations", *STRICT, *includes)


def build(
    sources: Mapping[str, str],
    units: Sequence[Mapping[str, str]] = (),
    headers: Mapping[str, str] | None = None,
) -> Built:
    """`sources` holds the text of each kernel file that uses today's support headers.

    Each of `units` is a group of files that is compiled apart, and sees no header that it does not
    include. It may include `headers`, which are named by their path from the kernel folder.
    """
    metal_sources.require_current()
    with cache.in_use():
        return _Builder().build(sources, units, headers or {})


def _batches(sources: Mapping[str, str]) -> list[dict[str, str]]:
    """A name's hash picks its batch, so that a new file leaves the other batches as they were."""
    count = 1 << (len(sources) // FILES_PER_BATCH).bit_length()
    batches: dict[int, dict[str, str]] = {}
    for name, text in sorted(sources.items()):
        batches.setdefault(zlib.crc32(name.encode()) % max(count, 2), {})[name] = text
    return list(batches.values())


def _headers(*roots: Path) -> str:
    return cache.digest(path for root in roots for path in sorted(root.rglob("*.h")))


class _Builder:
    def __init__(self) -> None:
        support = paths.PADDLE_PATCH
        self.paddle = toolchain.paddle_folder()
        self.cache = cache.folder()
        self.tools = toolchain.find(self.cache)
        self.extra = toolchain.extra_flags()
        self.base = (*COMMON, *self.tools.compile_flags, *self.extra)
        self.flags = ("-std=c++17", *self.base, *kernel_flags(self.paddle, support))
        # Paddle's and Apple's headers are the same whichever support headers follow them.
        common = _headers(BRIDGE, EMULATOR / "include"), toolchain.paddle_version(), self.paddle
        self.plain_key = cache.key(self.tools, self.base, STRICT, paths.NATIVE, common)
        self.key = cache.key(self.plain_key, self.flags, _headers(support / paths.KERNEL_FOLDER))
        self.emulates = self.tools.place == "emulator"
        self.shim = [BRIDGE / "gnustep/personality.cc"] if self.emulates else []

    def build(
        self,
        sources: Mapping[str, str],
        units: Sequence[Mapping[str, str]],
        headers: Mapping[str, str],
    ) -> Built:
        bridge = {f"bridge_{path.name}": path.read_text() for path in sorted(BRIDGE.glob("*.mm"))}
        batches = [bridge, *_batches(sources)]
        key = cache.key(self.key, batches, units, headers if units else {})
        library = self.cache / f"kernels-{key}.so"
        parts = sorted([*EMULATOR.glob("*.cc"), *EMULATOR.glob("*.mm")]) + self.shim
        # Unlike a precompiled header, it can serve every copy of the package.
        tools = repr(self.tools).replace(str(paths.PACKAGE), "")
        # Compiled shaders are kept under this key too, so it covers their language.
        content = cache.digest(
            [*parts, EMULATOR / "language/metal_stdlib", BRIDGE / "include/poison.h"]
        )
        emulator_key = cache.key(tools, self.extra, content, _headers(EMULATOR, BRIDGE / "gnustep"))
        emulator = self.cache / f"emulator-{emulator_key}.so" if self.emulates else None

        objects: list[Future[list[Path]]] = []
        emulator_objects: list[Future[list[Path]]] = []
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            plain = None if cache.is_intact(library) else pool.submit(self.precompile)
            if emulator and not cache.is_intact(emulator):
                kinds = ([path for path in parts if path.suffix == each] for each in (".cc", ".mm"))
                emulator_objects = [
                    pool.submit(self.native_unit, each, emulator_key) for each in kinds
                ]
            if plain:
                prelude = pool.submit(self.precompile, plain)
                if self.emulates:
                    objects.append(pool.submit(self.native_unit, self.shim, self.plain_key))
                    objects += [pool.submit(self.prelude_object, each) for each in (plain, prelude)]
                objects += [pool.submit(self.batch, prelude, each, {}) for each in batches]
                objects += [pool.submit(self.batch, plain, each, headers) for each in units]
            for job in progress_bar([*emulator_objects, *objects], "compiling", "part"):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)
        if emulator and emulator_objects:
            self.link(emulator, emulator_objects, ())
        if objects:
            wraps = [f"-Wl,--wrap={name}" for name in toolchain.WRAPPED_DELETES if self.emulates]
            libs = self.paddle / "libs"
            paddle = [f"-L{libs}", f"-Wl,-rpath,{libs}", "-lphi_core", "-lcommon"]
            self.link(library, objects, [*wraps, *paddle])
            cache.prune(self.cache)
        return Built(self.tools.place, library, emulator, self.tools.compiler)

    def run(
        self, what: str, arguments: Sequence[object], output: Path, cwd: str | None = None
    ) -> None:
        command = [self.tools.compiler, *map(str, arguments), "-o", str(output)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=cwd)
        if done.returncode:
            raise CompileError(what, done.stderr)

    def precompile(self, plain: Future[Path] | None = None) -> Path:
        """The plain prelude; or, on top of that, the one with the support headers."""
        name, key = ("prelude", self.key) if plain else ("plain_prelude", self.plain_key)
        below = ("-include-pch", plain.result()) if plain else ()
        # With -fpch-codegen, inline functions are compiled once and not in every kernel.
        # It gives @"..." literals the wrong class, so the support header has none.
        options = ["-fpch-instantiate-templates", *(["-fpch-codegen"] if self.emulates else [])]
        source = ("-Xclang", "-fno-pch-timestamp", "-xobjective-c++-header", BRIDGE / f"{name}.h")
        return cache.ensure(
            self.cache / f"{name}-{key}.pch",
            partial(self.run, "the support header", [*self.flags, *options, *below, *source]),
        )

    def prelude_object(self, prelude: Future[Path]) -> list[Path]:
        arguments = [*self.flags, "-w", "-c", prelude.result()]
        make = partial(self.run, "the support header", arguments)
        return [cache.ensure(prelude.result().with_suffix(".o"), make)]

    def batch(
        self, prelude: Future[Path], texts: Mapping[str, str], headers: Mapping[str, str]
    ) -> list[Path]:
        """If they do not compile as one, each is compiled alone, which names the one at fault."""
        with suppress(CompileError):
            if len(texts) > 1:
                return [self.unit(prelude.result(), texts, headers)]
        return [self.unit(prelude.result(), {name: text}, headers) for name, text in texts.items()]

    def unit(self, prelude: Path, texts: Mapping[str, str], headers: Mapping[str, str]) -> Path:
        *others, last = texts

        def make(output: Path) -> None:
            with tempfile.TemporaryDirectory(dir=self.cache) as folder:
                for name, text in texts.items():
                    Path(folder, name).write_bytes(text.encode())
                for name, text in headers.items():
                    path = Path(folder, paths.KERNEL_FOLDER, name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(as_bytes(text))
                included = (word for name in others for word in ("-include", name))
                arguments = [*self.flags, "-I.", "-include-pch", prelude, *included, "-c", last]
                self.run(last, arguments, output, folder)

        key = cache.key(self.key, prelude.name, texts, headers)
        return cache.ensure(self.cache / f"{Path(last).stem}-{key}.o", make)

    def native_unit(self, files: Sequence[Path], key: str) -> list[Path]:
        """Files of the emulator, all in one language, as one unit."""
        *others, last = files
        # Integers wrap, and a product is rounded before it is added, as on the GPU.
        numerics = ["-O2", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"]
        speed = numerics if last.suffix == ".cc" else []
        included = (word for path in others for word in ("-include", path))
        arguments = ["-std=c++20", *speed, *self.base, *included, "-c", last]
        make = partial(self.run, "the emulator", arguments)
        return [cache.ensure(self.cache / f"{last.stem}-{key}.o", make)]

    def link(
        self, output: Path, objects: Iterable[Future[list[Path]]], libraries: Sequence[str]
    ) -> None:
        files = [file for job in objects for file in job.result()]
        arguments = ["-shared", *self.extra, *files, *libraries, *self.tools.link_flags]
        cache.ensure(output, partial(self.run, "the library", arguments))
