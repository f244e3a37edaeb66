"""Where this Python keeps its headers and its library, which Paddle's CMake needs.

Left to search, CMake fails with a pyenv Python, or takes those of another Python.
"""

from __future__ import annotations

import sys
import sysconfig
from pathlib import Path


def include_folder() -> Path | None:
    folder = Path(sysconfig.get_path("include"))
    return folder if (folder / "Python.h").is_file() else None


def library() -> Path | None:
    """A shared library if there is one, and otherwise the static one."""
    stem = f"libpython{sysconfig.get_config_var('LDVERSION')}"
    # A Python that was moved after it was built, as uv's and conda's are, may record stale folders.
    recorded = (sysconfig.get_config_var(name) for name in ("LIBDIR", "LIBPL"))
    folders = [Path(sys.base_prefix, "lib"), *(Path(each) for each in recorded if each)]
    candidates = (
        folder / f"{stem}{suffix}" for suffix in (".dylib", ".so", ".a") for folder in folders
    )
    return next((path for path in candidates if path.is_file()), None)
