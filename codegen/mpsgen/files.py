"""Writes that are whole or absent."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from mpsgen.errors import MpsgenError

TEMPORARY = ".mpsgen-tmp"


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True


def remove_leftovers(folder: Path) -> None:
    """Remove the temporary files and folders of runs that were killed."""
    for path in folder.glob(f".*{TEMPORARY}"):
        pid = path.name.removesuffix(TEMPORARY).rpartition(".")[2]
        if not pid.isdecimal() or _is_running(int(pid)):
            continue
        with contextlib.suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """If this run is killed, the next one removes it."""
    remove_leftovers(Path(tempfile.gettempdir()))
    return tempfile.TemporaryDirectory(prefix=".", suffix=f".{os.getpid()}{TEMPORARY}")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Locks the folder itself, which leaves no file behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_all(contents: Mapping[Path, bytes], *, durable: bool = False) -> None:
    """Stage every file beside its target, then rename them, so a full disk changes nothing."""
    staged: dict[Path, Path] = {}
    path = Path()
    writer = f"{threading.get_native_id()}.{os.getpid()}"
    for folder in {path.parent for path in contents}:
        remove_leftovers(folder)
    try:
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{path.name}.{writer}{TEMPORARY}")
            with staged[path].open("wb") as stream:
                stream.write(data)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            if path.exists():
                shutil.copymode(path, staged[path])
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise MpsgenError(
            f"cannot write {path}: {error.strerror}\n"
            "  help: free some space, or choose a folder that you may write to"
        ) from error
    finally:
        for temporary in staged.values():
            if os.path.lexists(temporary):
                temporary.unlink()


def write_text(path: Path, text: str) -> None:
    write_all({path: text.encode()})


def with_lf(data: bytes) -> bytes:
    """Git may check a text file out with CRLF, which is no edit."""
    return data.replace(b"\r\n", b"\n")


def same_text(first: bytes | None, second: bytes | None) -> bool:
    if first is None or second is None:
        return first is second
    return with_lf(first) == with_lf(second)
