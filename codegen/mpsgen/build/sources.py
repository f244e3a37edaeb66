"""From entries to a built library."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from mpsgen import paths
from mpsgen.build import cache, declarations
from mpsgen.build.adapter import adapted_to_wheel
from mpsgen.build.compiler import Built, build
from mpsgen.emit import formatter
from mpsgen.emit.banner import is_short
from mpsgen.emit.kernel import is_ours, unformatted_files
from mpsgen.emit.support import headers_for, included_by
from mpsgen.emit.upgrade import old_folder_of, plan_upgrade, read_text, reader_of
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable
from mpsgen.lowerings import Lowering


def native_sources(folder_name: str) -> dict[str, str]:
    """The source files in one folder of `native/`."""
    folder = paths.NATIVE / folder_name
    # The build knows a file by its text, so the text must change with the headers.
    stamp = f"// {cache.digest(sorted(folder.glob('*.h')))}\n"
    return {path.name: path.read_text() + stamp for path in sorted(folder.glob("*.mm"))}


def build_entries(entries: Sequence[Entry], lowering: Lowering, *, programs: bool = False) -> Built:
    """With `programs`, the library can also run whole programs."""
    declarations.check(entries)
    texts = unformatted_files(entries, lowering)

    def write_formatted(path: Path) -> None:
        path.write_text(json.dumps(formatter.format_all(texts)))

    # Once the library is built, formatting would be half of the time that it takes to start.
    key = cache.key(texts, formatter.STYLE, formatter.executable().stat().st_size)
    with cache.in_use():
        formatted = cache.ensure(cache.folder() / f"texts-{key}.json", write_formatted).read_text()
    return build(json.loads(formatted), [native_sources("program")] if programs else [])


def build_files(texts: Mapping[str, str], folder: Path) -> Built:
    """Kernel files as they are, with any headers that lie in their folder."""
    texts = {name: adapted_to_wheel(name, text) for name, text in texts.items()}
    # The bridge is built with today's support headers. Any others get a namespace of their own.
    upgrade = plan_upgrade([], texts, reader_of(folder))
    # The bridge has its own mps_utils.h.
    beside = (path for path in sorted(folder.glob("*.h")) if path.name != "mps_utils.h")
    headers = {path.name: read_text(path) for path in beside}
    headers |= headers_for(texts.values(), reader_of(folder)) | upgrade.support_files

    with_todays_headers: dict[str, str] = {}
    # Files that include the same old headers share a unit. Each of the others has its own.
    units: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, text in {**texts, **upgrade.redirected}.items():
        if not is_ours(name, text.encode()):
            units[name][name] = text
            continue
        included = included_by(text)
        if missing := [header for header in included if header not in headers]:
            raise MpsgenError(
                f"{printable(str(folder / name))} includes {missing[0]}, which neither its folder "
                "nor this version of mpsgen has\n  help: generate or install its op again"
            )
        if included and not old_folder_of(text):
            with_todays_headers[name] = text
        else:
            units[old_folder_of(text) or name][name] = text + _controls(text)
    return build(with_todays_headers, list(units.values()), headers)


def _controls(text: str) -> str:
    """Registers the caches and limits of support code that only this file's unit can reach."""
    macro = "BRIDGE_SHORT_FORM_CONTROLS" if is_short(text) else "BRIDGE_SUPPORT_CONTROLS"
    return f"\n{macro}\n"
