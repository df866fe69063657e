"""Keeps a call's last result, and gives it again while all that it rested on is unchanged.

The hook runs on every commit, and most commits touch nothing that CI reads. Files are compared by
their text, never by their times. An entry that cannot be read or written is no error.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from cilint.engine import stored_results
from cilint.engine.baseline import Entry
from cilint.engine.call import Call
from cilint.engine.result import Result
from cilint.source.repository import Observations, Repository, digest_of

MOST_ENTRIES = 200

_SUFFIX = ".cilint-result"
_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = ("packaging", "pathspec", "ruamel.yaml", "_ruamel_yaml")  # that bear on a result


def usual_folder() -> Path | None:
    """The user's own, so that nothing is written to a repository, nor believed from one."""
    if named := os.environ.get("CILINT_CACHE_DIR"):
        return Path(os.path.expanduser(named))
    homes = [os.environ.get(name, "") for name in ("XDG_CACHE_HOME", "LOCALAPPDATA")]
    homes.append(os.path.expanduser("~/.cache"))
    return next((Path(home, "cilint") for home in homes if os.path.isabs(home)), None)


def checked(call: Call, entries: Sequence[Entry], folder: Path | None) -> Result:
    if folder is None:
        return _afresh(call, entries)[0]
    asked = (call.root, call.places, call.sampling, sorted(call.chosen))
    file = folder / (digest_of(repr(asked)) + _SUFFIX)
    settings = call.configuration.file
    terms = (sys.version, *_installation(), entries, settings and (settings.path, settings.text))
    stamp = digest_of(repr(terms))
    if result := _recalled(file, stamp, call):
        return result
    result, read = _afresh(call, entries)
    if not result.faults and not any(one.shortfalls.exhausted for one in read):
        seen = [repository.observations() for repository in read]
        _keep(file, json.dumps([stamp, seen, stored_results.flattened(result)]))
    return result


def _afresh(call: Call, entries: Sequence[Entry]) -> tuple[Result, list[Repository]]:
    # To import these takes longer than the whole of a run that the cache answers.
    from cilint.engine.checking import result_of
    from cilint.engine.inspection import Inspection

    inspection = Inspection(call)
    return result_of(inspection, entries), inspection.repositories


def _installation() -> Iterator[tuple[str, int, int]]:
    """A version number would not do: an install from git changes without one."""
    paths = [spec.origin for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        paths += (f"{folder}/{name}" for name in sorted(names))
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            yield path, status.st_size, status.st_mtime_ns


def _recalled(file: Path, stamp: str, call: Call) -> Result | None:
    repository = Repository(call.root)
    try:
        content = file.read_text(encoding="ascii") if file.is_file() else ""
    except (OSError, ValueError):
        return None
    seal, _, text = content.partition("\n")
    if seal != digest_of(text):
        return None
    kept_stamp, seen, data = json.loads(text)
    if kept_stamp != stamp or not all(repository.still_shows(Observations(*one)) for one in seen):
        return None
    return stored_results.rebuilt(data, call.root)


def _keep(file: Path, text: str) -> None:
    """The first line seals the rest, so a damaged entry is passed over."""
    import tempfile

    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=file.parent, suffix=_SUFFIX)
        with open(handle, "w", encoding="ascii") as staged:
            staged.write(f"{digest_of(text)}\n{text}")
        os.replace(name, file)
    with suppress(OSError):
        entries = sorted(file.parent.glob(f"*{_SUFFIX}"), key=lambda one: one.lstat().st_mtime_ns)
        for old in entries[:-MOST_ENTRIES]:
            old.unlink()
