"""Running a user's script or module in this process, as Python itself would."""

from __future__ import annotations

import atexit
import builtins
import os
import pkgutil
import runpy
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from pathlib import Path
from types import ModuleType

# The audit events with which Python starts a process.
_SPAWNING = frozenset(
    {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "os.spawn"}
)
# These start one without any such event.
_SPAWNING_MODULES = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")
_INTERRUPTED = 130


class Script:
    def __init__(self, target: str, arguments: Sequence[str], *, is_module: bool) -> None:
        self.target = target
        self.arguments = arguments
        self.is_module = is_module
        self._has_spawned = False

    @property
    def started_processes(self) -> bool:
        return self._has_spawned or any(name in sys.modules for name in _SPAWNING_MODULES)

    def _notice(self, event: str, arguments: object) -> None:
        self._has_spawned |= event in _SPAWNING

    def run(self, when_done: Callable[[], object]) -> int:
        """Returns its exit status. The process must then end, since its exit handlers have run.

        `when_done` is called after the script's threads and exit handlers, but before Paddle's
        exit handlers, which take its kernels away. It is not called in a child that the script
        forks.
        """
        parent = os.getpid()

        def finish() -> None:
            if os.getpid() == parent:
                when_done()

        # Exit handlers run latest first.
        atexit.register(finish)
        sys.addaudithook(self._notice)
        status = self._status_of_main_thread()
        # The two steps with which Python ends, which have no public names. Joining the threads
        # would not do: a thread pool's workers end only when the first step tells them to.
        try:
            threading._shutdown()  # type: ignore[attr-defined]
        except KeyboardInterrupt:
            status = _INTERRUPTED
        atexit._run_exitfuncs()
        return status

    def _status_of_main_thread(self) -> int:
        try:
            self._execute()
        except SystemExit as leaving:
            if leaving.code is None or isinstance(leaving.code, int):
                return leaving.code or 0
            print(leaving.code, file=sys.stderr)
            return 1
        except BaseException as error:
            # The script's own frames, as Python would show them.
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
                frames = frames.tb_next
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def _execute(self) -> None:
        """runpy's public functions would take `__main__` away while threads still use it."""
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=builtins, __annotations__={})
        sys.argv = ["-m" if self.is_module else self.target, *self.arguments]
        path = os.path.join(os.getcwd(), self.target)
        # Python put the folder of the mpsgen command first, unless it was told not to.
        has_safe_path = getattr(sys.flags, "safe_path", False) or sys.flags.isolated
        if not has_safe_path:
            sys.path[0] = os.getcwd() if self.is_module else str(Path(path).resolve().parent)
        if self.is_module:
            runpy._run_module_as_main(self.target)  # type: ignore[attr-defined]
        elif pkgutil.get_importer(path):
            # A folder or a zip file, with a __main__.py.
            sys.path[: 0 if has_safe_path else 1] = [path]
            runpy._run_module_as_main("__main__", False)  # type: ignore[attr-defined]
        else:
            _execute_file(path, main)


def _execute_file(path: str, main: ModuleType) -> None:
    vars(main).update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        main.__loader__ = SourcelessFileLoader("__main__", path)
        code = main.__loader__.get_code("__main__")
        assert code
    else:
        main.__loader__ = SourceFileLoader("__main__", path)
        # This file's own `from __future__` must not pass on to the script.
        code = compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
    exec(code, vars(main))
