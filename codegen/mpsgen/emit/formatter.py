"""clang-format, in Paddle's style, over many files at once."""

from __future__ import annotations

import importlib.util
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mpsgen import files
from mpsgen.errors import MpsgenError

# Paddle's .clang-format has no Objective-C section; these are its settings for C++.
STYLE = (
    "{BasedOnStyle: Google, IndentWidth: 2, TabWidth: 2, ContinuationIndentWidth: 4,"
    " AccessModifierOffset: -1, BinPackParameters: false, BinPackArguments: false,"
    " AllowAllParametersOfDeclarationOnNextLine: true, IncludeBlocks: Preserve,"
    " ColumnLimit: 80, DerivePointerAlignment: false, PointerAlignment: Left}"
)
_FILES_PER_CALL = 2000
_REMEDY = "\n  help: pip install --force-reinstall 'clang-format==23.1.5'"


def executable() -> Path:
    """The native binary. The package's own command starts a Python for each call."""
    spec = importlib.util.find_spec("clang_format")
    path = Path(spec.origin).parent / "data/bin/clang-format" if spec and spec.origin else None
    if not path or not path.is_file():
        raise MpsgenError("clang-format is not installed" + _REMEDY)
    return path


def format_all(texts: Mapping[str, str]) -> dict[str, str]:
    names = list(texts)
    try:
        with files.temporary_folder() as folder:
            for name in names:
                Path(folder, name).write_bytes(texts[name].encode())
            for start in range(0, len(names), _FILES_PER_CALL):
                batch = names[start : start + _FILES_PER_CALL]
                command = [str(executable()), "-i", f"--style={STYLE}", *batch]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                if done.returncode or done.stderr:
                    raise MpsgenError(f"clang-format failed: {done.stderr.strip()}{_REMEDY}")
            return {name: Path(folder, name).read_bytes().decode() for name in names}
    except OSError as error:
        raise MpsgenError(
            f"cannot format the kernels: {error}\n"
            "  help: free some space, or set TMPDIR to a folder that you may write to"
        ) from error
