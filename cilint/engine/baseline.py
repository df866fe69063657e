"""The findings that a team has put off. schemas/baseline.schema.json describes the file."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cilint.engine import schemas
from cilint.engine.errors import UsageError
from cilint.engine.paths import PathLike, read_text
from cilint.model.finding import Finding

FILE = ".cilint-baseline.json"
VERSION = 1
LONGEST_TEXT = 160

Choice = PathLike | bool
"""A file; or whether to read the root's, if it has one."""


class Entry(NamedTuple):
    path: str
    rule: str
    subject: str
    text: str


class Split(NamedTuple):
    new: list[Finding]
    hidden: list[Finding]
    unmatched: list[Entry]


def entry_for(finding: Finding) -> Entry:
    text = " ".join(finding.span.file.line(finding.line).split())
    return Entry(finding.path, finding.rule, finding.subject, text[:LONGEST_TEXT])


def split(findings: Sequence[Finding], entries: Iterable[Entry]) -> Split:
    """An entry hides one finding: that on the same text, or else another of its kind."""
    left = Counter(entries)
    if not left:
        return Split(list(findings), [], [])
    hidden = set()
    for number, finding in enumerate(findings):
        if left[entry := entry_for(finding)]:
            left[entry] -= 1
            hidden.add(number)
    spare: dict[tuple[str, str, str], list[Entry]] = {}
    for entry in left.elements():
        spare.setdefault(entry[:3], []).append(entry)
    for number, finding in enumerate(findings):
        if number not in hidden and (alike := spare.get(entry_for(finding)[:3])):
            alike.pop()
            hidden.add(number)
    return Split(
        [finding for number, finding in enumerate(findings) if number not in hidden],
        [findings[number] for number in sorted(hidden)],
        [entry for alike in spare.values() for entry in alike],
    )


def read(root: Path, choice: Choice) -> list[Entry]:
    if choice is False or (choice is True and not os.path.isfile(root / FILE)):
        return []
    path, name = (root / FILE, FILE) if choice is True else (Path(choice), str(choice))
    again = "`cilint baseline` writes it anew"
    try:
        data = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}:{error.lineno}: it is not JSON ({error.msg}); {again}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{name} is not a baseline; {again}") from None
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{name} is a baseline of version {version}, which needs a newer cilint")
    if problems := schemas.problems("baseline", data):
        raise UsageError(f"{name}: {problems[0]}", again)
    return [Entry(**row) for row in data["findings"]]


def render(findings: Iterable[Finding]) -> str:
    rows = [entry._asdict() for entry in sorted(map(entry_for, findings))]
    return json.dumps({"version": VERSION, "findings": rows}, indent=2) + "\n"
