"""From entries to a built library."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from mpsgen import files, paths
from mpsgen.build import cache, declarations
from mpsgen.build.compiler import Built, build
from mpsgen.emit import formatter
from mpsgen.emit.kernel import is_ours, unformatted_files
from mpsgen.emit.short import is_short
from mpsgen.emit.support import INCLUDE
from mpsgen.entries.model import Entry
from mpsgen.lowerings import Lowering

# Follows a self-contained file, whose support code only its own unit can reach.
_CONTROLS = """
static const bool bridge_has_controls = bridge::AddControls({{
    [] {{ {clearing} }},
    [](int64_t elements) {{ {lowering} }}}});
"""


def build_entries(entries: Sequence[Entry], lowering: Lowering) -> Built:
    declarations.check(entries)
    texts = unformatted_files(entries, lowering)

    def write_formatted(path: Path) -> None:
        path.write_text(json.dumps(formatter.format_all(texts)))

    # Once the library is built, formatting would be half of the time that it takes to start.
    key = cache.key(texts, formatter.STYLE, formatter.executable().stat().st_size)
    with cache.in_use():
        formatted = cache.ensure(cache.folder() / f"texts-{key}.json", write_formatted).read_text()
    return build(json.loads(formatted))


def build_files(texts: Mapping[str, str], folder: Path) -> Built:
    """Kernel files as they are, with any headers that lie beside them."""
    ours = {name: text for name, text in texts.items() if is_ours(name, text.encode())}
    with_headers = {name: text for name, text in ours.items() if INCLUDE.search(text)}
    alone = {
        name: text + _controls(text) if name in ours else text
        for name, text in texts.items()
        if name not in with_headers
    }
    return build(with_headers, _support_root(folder), alone)


def _controls(text: str) -> str:
    if is_short(text):
        return _CONTROLS.format(clearing="phi::cache.Clear();", lowering="")
    caches = (name for name in ("GraphCache", "ShaderCache") if f"class {name} " in text)
    return _CONTROLS.format(
        clearing=" ".join(f"phi::mpsgen::{name}::Instance().Clear();" for name in caches),
        lowering="bridge::LowerLimits(&phi::mpsgen::limits, elements);"
        * ("Limits limits;" in text),
    )


def _support_root(folder: Path) -> Path:
    """A tree with only the folder's headers, so that it shadows none of the wheel's."""
    own = paths.PADDLE_PATCH / paths.KERNEL_FOLDER
    source = folder if (folder / paths.SUPPORT_HEADER).exists() else own
    headers = {path.relative_to(source): path for path in sorted(source.glob("mpsgen/**/*.h"))}
    # The bridge has a stand-in for mps_utils.h.
    beside = (*source.glob("*.h"), *folder.glob("*.h"))
    headers |= {Path(path.name): path for path in sorted(beside) if path.name != "mps_utils.h"}
    if all(own in path.parents for path in headers.values()):
        return paths.PADDLE_PATCH
    root = cache.folder() / f"support-{cache.key(list(headers), cache.digest(headers.values()))}"
    target = root / paths.KERNEL_FOLDER
    files.write_all({target / name: path.read_bytes() for name, path in headers.items()})
    return root
