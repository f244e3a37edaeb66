"""The build cache: files named by what they were made from, and checked before each use."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import filelock
import platformdirs

from mpsgen.errors import MpsgenError

UNUSED_DAYS = 30
# MPSGEN_CACHE may name a folder that holds the user's files too. Ours have a key in their names.
_OUR_CHECKSUM = re.compile(r"\w+-[0-9a-f]{20}\.(o|so|pch|json)\.sha1")


def folder() -> Path:
    path = Path(os.environ.get("MPSGEN_CACHE") or platformdirs.user_cache_dir("mpsgen")).absolute()
    try:
        (path / "shaders").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(path, error) from error
    return path


def deleted(path: Path) -> MpsgenError:
    return MpsgenError(
        f"the build cache {path} was deleted while it was in use\n"
        "  help: run the command again, which rebuilds it"
    )


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Whatever fails because the cache has gone, the error says that."""
    path = folder()
    # An open folder keeps its identity, even if another takes its name.
    descriptor = os.open(path / "shaders", os.O_RDONLY)
    try:
        yield
    except (MpsgenError, OSError) as error:
        now = path / "shaders"
        if not now.exists() or not os.path.samestat(now.stat(), os.fstat(descriptor)):
            raise deleted(path) from error
        raise
    finally:
        os.close(descriptor)


def _unusable(path: Path, error: OSError) -> MpsgenError:
    if isinstance(error, FileNotFoundError) and path.parent.exists():
        return deleted(path)
    return MpsgenError(
        f"cannot use the build cache {path}: {error.strerror}\n"
        "  help: free some space, or set MPSGEN_CACHE to a folder that you may write to"
    )


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def digest(files: Iterable[Path]) -> str:
    total = hashlib.sha1(usedforsecurity=False)
    for file in files:
        total.update(file.read_bytes())
    return total.hexdigest()


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha1")


def is_intact(path: Path) -> bool:
    try:
        intact = _checksum_file(path).read_bytes() == digest([path]).encode()
        _checksum_file(path).touch()
    except OSError:
        return False
    return intact


def ensure(path: Path, make: Callable[[Path], object]) -> Path:
    """Unless `path` is intact, `make` writes it under another name, which is then renamed."""
    if is_intact(path):
        return path
    partial = path.with_name(f"{path.name}.partial")
    try:
        with filelock.FileLock(path.with_name(f"{path.name}.lock")):
            if not is_intact(path):
                make(partial)
                _checksum_file(path).write_text(digest([partial]))
                partial.replace(path)
    except OSError as error:
        raise _unusable(path.parent, error) from error
    return path


def prune(cache: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 86400
    for checksum in cache.glob("*.sha1"):
        with contextlib.suppress(OSError):
            if _OUR_CHECKSUM.fullmatch(checksum.name) and checksum.stat().st_mtime < oldest:
                for suffix in ("", ".lock", ".sha1"):
                    checksum.with_name(checksum.stem + suffix).unlink(missing_ok=True)
