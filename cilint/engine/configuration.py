"""Finds, checks and reads the configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cilint.engine import schemas, selection
from cilint.engine.errors import UsageError, did_you_mean
from cilint.engine.paths import PathLike, read_text
from cilint.engine.patterns import PathTest, path_test
from cilint.engine.schemas import Problem
from cilint.facts import flags
from cilint.facts.local import LocalFacts, Policy, Row
from cilint.model.finding import Severity
from cilint.model.machine import NOTHING
from cilint.source.repository import Repository
from cilint.source.text import ParseError, SourceFile, Span
from cilint.syntax.toml_text import KeyPath, parse_toml

OWN_FILE, SHARED_FILE = ".cilint.toml", "pyproject.toml"
OWN_OWNER = "this project"  # of a flag that names none
MOST_PROBLEMS = 20

_NEAR_MISSES = ("cilint.toml", ".cilint.yml", ".cilint.yaml", ".github/cilint.toml")
# A pyproject.toml that does not configure cilint is not parsed, so its faults are not ours.
_OUR_TABLE = re.compile(
    r"""(?m)^[ \t]*(?:\[+[ \t]*)?(?:["']?tool["']? *(?:\.|= *\{(?:.*,)?) *)?"""
    r"""["']?cilint["']?[ \t]*(?:[].]|=(?!=))"""
)


class Exemption(NamedTuple):
    """A row of `suppressions`."""

    names: Sequence[str]
    covers_path: PathTest
    legs: Sequence[str]
    span: Span


class Configuration(NamedTuple):
    path: str | None = None
    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    fail_on: str = Severity.WARNING
    severities: Mapping[str, Severity] = NOTHING  # by rule
    excludes: PathTest = path_test(())
    exemptions: Sequence[Exemption] = ()
    facts: LocalFacts = LocalFacts()
    file: SourceFile | None = None


class _Document(NamedTuple):
    file: SourceFile
    data: Any
    places: Mapping[KeyPath, Span]

    def span(self, key: KeyPath) -> Span:
        """Of the key's value, or else of the first value under it, or under what holds it."""
        for length in range(len(key), -1, -1):
            under = [span for at, span in self.places.items() if at[:length] == key[:length]]
            if under:
                return min(under, key=lambda span: span.start)
        return Span(self.file, 0, 0)

    def line(self, key: KeyPath) -> int:
        """A table's header, if the key is a table that has one, as an empty one must."""
        span = self.span(key)
        if key and not any(at[: len(key)] == key for at in self.places):
            name = re.escape(str(key[-1] if isinstance(key[-1], str) else key[-2]))
            if header := re.search(rf"(?m)^[ \t]*\[[^\n\]]*{name}[\]\"'.]", self.file.text):
                span = Span(self.file, *header.span())
        return span.line


def load(root: Path, named: PathLike | None) -> Configuration:
    document = _named(root, Path(named)) if named is not None else _found(root)
    if document is None:
        return Configuration()
    problems = schemas.problems("config", document.data) or list(_unknown_names(document.data))
    if problems:
        lines = sorted({(document.line(problem.key), str(problem)) for problem in problems})
        raise UsageError(
            *(f"{document.file.path}:{line}: {text}" for line, text in lines[:MOST_PROBLEMS])
        )
    return _configuration(document)


def misnamed(root: Path) -> str | None:
    """A file that looks meant for cilint, but is not read."""
    return next((name for name in _NEAR_MISSES if os.path.isfile(root / name)), None)


def _found(root: Path) -> _Document | None:
    repository = Repository(root)
    if repository.is_file(OWN_FILE):
        return _named(root, root / OWN_FILE)
    shared = repository.read(SHARED_FILE)
    return _parsed(shared) if shared and _OUR_TABLE.search(shared.text) else None


def _named(root: Path, path: Path) -> _Document:
    real = Path(os.path.realpath(path.parent), path.name)
    name = real.relative_to(root).as_posix() if real.is_relative_to(root) else str(path)
    document = _parsed(SourceFile(name, read_text(path)))
    if document is None:
        raise UsageError(f"{name} has no [tool.cilint] table")
    return document


def _parsed(file: SourceFile) -> _Document | None:
    try:
        data, places = parse_toml(file)
    except ParseError as error:
        raise UsageError(f"{file.path}:{file.position(error.offset)[0]}: {error}") from None
    tool = data.get("tool")
    if isinstance(tool, dict) and "cilint" in tool:
        ours = {key[2:]: span for key, span in places.items() if key[:2] == ("tool", "cilint")}
        return _Document(file, tool["cilint"], ours)
    return None if Path(file.path).name == SHARED_FILE else _Document(file, data, places)


def _items(data: Row, table: str, key: str) -> Iterator[tuple[KeyPath, str]]:
    for number, row in enumerate(data.get(table, ())):
        yield from (((table, number, key, at), item) for at, item in enumerate(row.get(key, ())))


def _unknown_names(data: Row) -> Iterator[Problem]:
    """What a schema cannot know."""

    def listed(key: str) -> list[tuple[KeyPath, str]]:
        return [((key, at), item) for at, item in enumerate(data.get(key, ()))]

    ranked = [(("severity", name), name) for name in data.get("severity", ())]
    suppressed = _items(data, "suppressions", "rules")
    for key, name in (*listed("select"), *listed("ignore"), *ranked, *suppressed):
        try:
            selection.rules_named([name])
        except UsageError as error:
            yield Problem(key, str(error))
    for key, pattern in (*listed("exclude"), *_items(data, "suppressions", "paths")):
        try:
            path_test([pattern])
        except (ValueError, re.error):
            yield Problem(key, f"{pattern} is not a pattern that .gitignore would take")
    for number, row in enumerate(data.get("flags", ())):
        named = row.get("grammar", {})
        for name in [named] if isinstance(named, str) else named.values():
            if name not in flags.grammars():
                hint = did_you_mean(name, flags.grammars())
                yield Problem(("flags", number, "grammar"), f"there is no grammar {name}{hint}")


def _configuration(document: _Document) -> Configuration:
    data = document.data
    # A rule's own entry beats its family's.
    ranked = [(selection.rules_named([name]), to) for name, to in data.get("severity", {}).items()]
    ranked.sort(key=lambda pair: -len(pair[0]))
    own_flags = [{"owner": OWN_OWNER, **row} for row in data.get("flags", ())]
    return Configuration(
        document.file.path,
        data.get("select", ()),
        data.get("ignore", ()),
        data.get("fail-on", Severity.WARNING),
        {rule: Severity(to) for rules, to in ranked for rule in rules},
        path_test(data.get("exclude", ())),
        [
            Exemption(
                row["rules"],
                path_test(row.get("paths", ["*"])),
                row.get("legs", ()),
                document.span(("suppressions", number, "rules")),
            )
            for number, row in enumerate(data.get("suppressions", ()))
        ],
        LocalFacts(
            data.get("runners", ()),
            data.get("images", ()),
            flags.FlagTable(own_flags) if own_flags else flags.BUILT_IN,
            [
                Policy(row, document.span(("policies", number, "name")))
                for number, row in enumerate(data.get("policies", ()))
            ],
        ),
        document.file,
    )
