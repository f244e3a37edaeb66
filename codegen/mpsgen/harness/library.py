"""A built library of kernels, loaded into this process beside Paddle."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import c_bool, c_char_p, c_double, c_int64, c_void_p

from mpsgen.catalogue.records import Value
from mpsgen.errors import CatalogueError, MpsgenError, quoted
from mpsgen.formula.model import Kernel
from mpsgen.harness import emulator, toolchain
from mpsgen.harness.arrays import Array, import_paddle
from mpsgen.harness.build import Built


class KernelError(RuntimeError):
    """A kernel that was called directly raised a Paddle error."""


# These two match their namesakes in native/bridge/direct_call.mm.
class _Array(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("bytes", c_int64), ("dtype", c_char_p), ("rank", c_int64)),
        *(("shape", ctypes.POINTER(c_int64)), ("strides", ctypes.POINTER(c_int64))),
    )


class _Attribute(ctypes.Structure):
    _fields_ = (
        ("real", c_double),
        ("integer", c_int64),
        ("is_integer", c_bool),
        ("dtype", c_char_p),
    )


def _array(array: Array | None) -> _Array:
    if array is None:
        return _Array()
    extents = c_int64 * max(array.ndim, 1)
    strides = extents(*(stride // array.itemsize for stride in array.strides))
    name = array.dtype.name.encode()
    return _Array(array.ctypes.data, array.nbytes, name, array.ndim, extents(*array.shape), strides)


def _attribute(value: Value) -> _Attribute:
    if isinstance(value, str):
        return _Attribute(dtype=value.encode())
    return _Attribute(value, value if isinstance(value, int) else 0, isinstance(value, int))


class Library:
    def __init__(self, built: Built) -> None:
        import_paddle()
        self._fitting: set[str] = set()
        try:
            self.emulator = built.emulator and emulator.load(built.emulator, built.compiler)
            native = self._native = ctypes.CDLL(str(built.library))
        except OSError as error:
            cause = f"the kernels do not load beside Paddle {toolchain.paddle_version()}: {error}"
            raise toolchain.missing(cause, toolchain.pip_command()) from error
        for name in ("BridgeSignature", "BridgeDeviceName", "BridgeCall"):
            getattr(native, name).restype = c_char_p
        native.BridgeSwapIn.restype = c_void_p
        native.BridgeCalls.restype = c_int64
        self.device: str = native.BridgeDeviceName().decode()
        if not self.device:
            raise MpsgenError("this Mac has no Metal device\n  help: use a real Mac, or Linux")

    @property
    def description(self) -> str:
        paddle = f"Paddle {toolchain.paddle_version()}"
        if self.emulator:
            return f"emulator (Metal emulated on this CPU, not an Apple GPU), in {paddle}"
        return f"metal ({self.device}), in {paddle}"

    def calls(self, kernel: str) -> int:
        return int(self._native.BridgeCalls(kernel.encode()))

    def check_signature(self, kernel: Kernel) -> None:
        """Eager mode calls through an unchecked cast, so a mismatch must never be swapped in."""
        if kernel.name in self._fitting:
            return
        ours, paddles = (
            self._native.BridgeSignature(kernel.name.encode(), own).decode() for own in (1, 0)
        )
        if ours == paddles:
            self._fitting.add(kernel.name)
            return
        if paddles:
            message = f"Paddle's {kernel.name} takes ({paddles.strip()}), not ({ours.strip()})"
            remedy = f"'mpsgen new {kernel.op.name} --dry-run' prints an entry that fits"
        else:
            message = f"Paddle has no kernel {quoted(kernel.name)}"
            remedy = (
                "remove 'grad'"
                if kernel.is_gradient
                else "correct it, or remove 'kernel' to make a fused op"
            )
        raise CatalogueError([kernel.op.sources["op"].problem(message, remedy)])

    @contextmanager
    def swapped_in(self, kernels: Iterable[Kernel]) -> Iterator[None]:
        with ExitStack() as stack:
            for kernel in kernels:
                if not kernel.op.is_fused:
                    self.check_signature(kernel)
                    swap = c_void_p(self._native.BridgeSwapIn(kernel.name.encode()))
                    stack.callback(self._native.BridgeSwapBack, swap)
            yield

    def call(
        self,
        kernel: str,
        dtype: str,
        inputs: Sequence[Array],
        attrs: Sequence[Value],
        outputs: Sequence[Array | None],
        *,
        ours: bool = True,
    ) -> None:
        """Call our kernel, or the one that Paddle has now, on the arrays' own memory."""
        error = self._native.BridgeCall(
            kernel.encode(),
            dtype.encode(),
            ours,
            (_Array * len(inputs))(*map(_array, inputs)),
            (_Attribute * len(attrs))(*map(_attribute, attrs)),
            (_Array * len(outputs))(*map(_array, outputs)),
        )
        if error:
            raise KernelError(error.decode(errors="replace").strip())

    def clear_caches(self) -> None:
        self._native.BridgeClearCaches()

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
            self._native.BridgeLowerLimits(c_int64(elements))
            self.clear_caches()

        try:
            apply(settings, limit)
            yield
        finally:
            apply(before, 0)
