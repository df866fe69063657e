"""Release numbers, compared as integers: ROCm 7.14 follows 7.2."""

from __future__ import annotations

import re

from cilint.model.value import Value

Version = tuple[int, ...]

_LEADING = re.compile(r"[vV]?([0-9]{1,9}(?:\.[0-9]{1,9})*)")
_COMMIT = re.compile("[0-9a-f]{7,40}")


def parse_version(text: str) -> Version | None:
    """The numbers that `text` starts with: `v2.7.4.post1` gives (2, 7, 4)."""
    found = _LEADING.match(text)
    return tuple(map(int, found[1].split("."))) if found else None


def version_in(value: Value | None) -> Version | None:
    return parse_version(value.text) if value and value.known else None


def is_commit(ref: str) -> bool:
    return bool(_COMMIT.fullmatch(ref))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
