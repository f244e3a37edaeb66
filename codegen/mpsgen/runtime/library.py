"""A built library of kernels, loaded into this process beside Paddle."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, c_int64, c_void_p
from pathlib import Path

from mpsgen.arrays import Tensors
from mpsgen.build import cache, toolchain
from mpsgen.build.compiler import Built
from mpsgen.catalogue.records import Value
from mpsgen.entries.model import Kernel
from mpsgen.errors import CatalogueError, MpsgenError, quoted
from mpsgen.runtime import direct, emulator, forking, gpu_only, tensor_kernels
from mpsgen.runtime.tensors import import_paddle

# All libraries of a process swap their kernels in through one table: see native/bridge/slots.mm.
SLOTS = c_void_p()
# By path, each library that this process has loaded. None is ever unloaded.
_LOADED: dict[Path, ctypes.CDLL] = {}
_FORKED = "CPU (Paddle's own kernels, since a forked process cannot use Metal)"


def all_launches() -> int:
    """How many shaders and graphs this process has encoded."""
    return sum(native.BridgeLaunches() for native in list(_LOADED.values()))


class LoadError(MpsgenError):
    """The library was built, but the system cannot load it. Most often Paddle lacks a symbol."""

    def __init__(self, library: Path, reason: OSError) -> None:
        super().__init__(
            f"the kernels do not load beside Paddle {toolchain.paddle_version()}: {reason}\n"
            f"  help: {toolchain.pip_command()}"
        )
        #: The loader's own words, without the library's path.
        self.reason = str(reason).replace(f"{library}: ", "")


def all_waits() -> int:
    """How often this process has waited for the GPU."""
    return sum(native.BridgeWaits() for native in list(_LOADED.values()))


class Library:
    def __init__(self, built: Built) -> None:
        import_paddle()
        self._fitting: set[str] = set()
        try:
            self.emulator = (
                emulator.load(built.emulator, built.compiler) if built.emulator else None
            )
            native = self.native = ctypes.CDLL(str(built.library))
        except OSError as error:
            if not all(path.exists() for path in (built.library, built.emulator) if path):
                raise cache.deleted(built.library.parent) from error
            raise LoadError(built.library, error) from error
        for name in (
            "BridgeSignature",
            "BridgeSymbol",
            "BridgeInputTypes",
            "BridgeDeviceName",
            "BridgeCall",
        ):
            getattr(native, name).restype = c_char_p
        native.BridgeNewSlots.restype = c_void_p
        native.BridgeCalls.restype = c_int64
        _LOADED[built.library] = native
        if self.emulator:
            self.poison_outputs()
        with forking.LOCK:
            SLOTS.value = SLOTS.value or native.BridgeNewSlots()
            forking.claim_metal()
        self.device: str = (
            _FORKED if forking.is_forked_child() else native.BridgeDeviceName().decode()
        )
        if not self.device:
            raise MpsgenError("this Mac has no Metal device\n  help: use a real Mac, or Linux")

    @property
    def description(self) -> str:
        paddle = f"Paddle {toolchain.paddle_version()}"
        if forking.is_forked_child():
            return f"{_FORKED}, in {paddle}"
        if self.emulator:
            return f"emulator (Metal emulated on this CPU, not an Apple GPU), in {paddle}"
        return f"metal ({self.device}), in {paddle}"

    def calls(self, kernel: str) -> int:
        with forking.LOCK:
            return int(self.native.BridgeCalls(kernel.encode(), False))

    def declined(self, kernel: str) -> int:
        """The calls that the generated kernel passed on to Paddle's CPU kernel."""
        with forking.LOCK:
            return int(self.native.BridgeCalls(kernel.encode(), True))

    def paddles_symbol(self, kernel: str) -> str:
        """Demangled, of Paddle's dense CPU kernel. Empty if that is not exported."""
        return str(self.native.BridgeSymbol(SLOTS, kernel.encode()).decode())

    def fixed_input_dtypes(self, kernel: str) -> list[str]:
        """For each input of Paddle's kernel: its dtype, if that is not the kernel's own."""
        own, *asked = self.native.BridgeInputTypes(kernel.encode()).decode().split()
        return ["" if each in (own, "any") else each for each in asked]

    def paddles_function(self, kernel: str) -> str | None:
        """The C++ function that Paddle registers under a name, if its symbol is exported."""
        found = re.search(r"&\(?void (?:\w+::)*(\w+)<", self.paddles_symbol(kernel))
        return found[1] if found else None

    def check_function(self, kernel: Kernel) -> None:
        """Under another op's name, a kernel would run here, but not link in Paddle."""
        paddles = self.paddles_function(kernel.name)
        # Case aside: Paddle's header declares StanhKernel, and its CPU file defines STanhKernel.
        if paddles and paddles.lower() != kernel.function.lower():
            message = f"Paddle registers {paddles} for {kernel.name}, not {kernel.function}"
            raise CatalogueError([kernel.source.problem(message, f"write 'kernel: {paddles}'")])

    def misfit(self, kernel: str) -> str | None:
        """How our kernel's signature differs from that of Paddle's, if it does."""
        ours, paddles = (
            self.native.BridgeSignature(kernel.encode(), own).decode().strip() for own in (1, 0)
        )
        paddles = paddles or gpu_only.signature(kernel)
        if not paddles:
            return f"Paddle has no kernel {quoted(kernel)}"
        return None if ours == paddles else f"Paddle's {kernel} takes ({paddles}), not ({ours})"

    def check_signature(self, kernel: Kernel) -> None:
        """Eager mode calls through an unchecked cast, so a mismatch must never be swapped in."""
        if kernel.name in self._fitting or not (message := self.misfit(kernel.name)):
            self._fitting.add(kernel.name)
            return
        if self.native.BridgeSignature(kernel.name.encode(), 0):
            remedy = f"'mpsgen new {kernel.op.name} --dry-run' prints an entry that fits"
        elif kernel.is_gradient:
            remedy = "remove 'grad'"
        else:
            remedy = "correct it, or remove 'kernel' to make a fused op"
        raise CatalogueError([kernel.op.sources["op"].problem(message, remedy)])

    @contextmanager
    def swapped_in(self, kernels: Iterable[Kernel]) -> Iterator[None]:
        """Blocks may overlap, and end in any order. The latest to start wins."""
        paddles = [
            kernel
            for kernel in kernels
            if not (kernel.op.is_fused or gpu_only.is_missing_here(kernel.name))
        ]
        # Held here, since a block that is never left ends after Python has cleared this module.
        swapping = forking.LOCK
        with swapping:
            for kernel in paddles:
                self.check_signature(kernel)
            for kernel in paddles:
                self.native.BridgeClaim(SLOTS, kernel.name.encode())
        try:
            yield
        finally:
            with swapping:
                for kernel in paddles:
                    self.native.BridgeRelease(kernel.name.encode())

    def call(
        self,
        kernel: str,
        dtype: str,
        inputs: Sequence[direct.Output],
        attrs: Sequence[Value],
        outputs: Sequence[direct.Output],
        *,
        ours: bool = True,
    ) -> list[Tensors]:
        """Call our kernel, or the one that Paddle has now, on the arrays' own memory."""
        if not ours and not tensor_kernels.is_tensor_kernel(kernel):
            raise MpsgenError(f"{tensor_kernels.refusal(kernel)}\n  help: {tensor_kernels.REMEDY}")
        if ours and forking.is_forked_child():
            raise MpsgenError(
                f"{kernel} runs only on the GPU, which a forked process cannot use\n"
                "  help: start the process with multiprocessing's 'spawn' method, or call the op "
                "in the parent"
            )
        return direct.call(self.native, kernel, dtype, inputs, attrs, outputs, ours=ours)

    def set_listener(self, callback: object) -> None:
        self.native.BridgeSetPythonListener(callback)

    def poison_outputs(self) -> None:
        """From now on, fill each new output with a value that shows if no kernel wrote it."""
        self.native.BridgePoisonOutputs()

    def clear_caches(self) -> None:
        self.native.BridgeClearCaches()

    @contextmanager
    def emulating(self, *, limit: int = 0, **settings: int) -> Iterator[None]:
        """Change the emulator's settings. `limit` lowers the most elements that a tensor has."""
        if not self.emulator:
            raise MpsgenError("only the emulator has settings\n  help: run this on Linux")
        if limit:
            settings.update(element_limit=limit + 1, byte_limit=4 * limit + 1)
        before = {name: self.emulator[name] for name in settings}

        def apply(values: dict[str, int], elements: int) -> None:
            assert self.emulator
            for name, value in values.items():
                self.emulator[name] = value
            self.native.BridgeLowerLimits(c_int64(elements))
            self.clear_caches()

        try:
            apply(settings, limit)
            yield
        finally:
            apply(before, 0)
