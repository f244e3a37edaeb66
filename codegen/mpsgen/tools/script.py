"""Running a user's script or module in this process, as Python itself would."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

# The audit events with which Python starts a process.
_SPAWNING = frozenset(
    {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "os.spawn"}
)
# These start one without any such event.
_SPAWNING_MODULES = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")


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

    def run(self) -> str | int | None:
        """Its exit status."""
        sys.argv = [self.target, *self.arguments]
        sys.path.insert(
            0, os.getcwd() if self.is_module else str(Path(self.target).resolve().parent)
        )
        sys.addaudithook(self._notice)
        try:
            if self.is_module:
                runpy.run_module(self.target, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(self.target, run_name="__main__")
        except SystemExit as leaving:
            return leaving.code
        except Exception as error:
            # The script's own frames, as Python would show them.
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames)
            return 1
        return 0
