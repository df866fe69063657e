"""Joins a pipeline's files into one table, as `include` does."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from cilint.dryrun.documents import RUBY, Data, Items, Table, data_of, listed, substitute
from cilint.dryrun.pipeline_files import read_documents, start_of
from cilint.model.value import Value
from cilint.source.discovery import own_files
from cilint.source.repository import Repository
from cilint.source.text import InvalidFile, Span

MOST_INCLUDES = 150  # GitLab's own default

_INPUT = re.compile(r"\$\[\[\s*+(?:inputs\.([\w-]++)\s*+\]\]|[^\]]*+\]\])")
_ELSEWHERE = ("remote", "project", "template", "component", "artifact")


def deep_merge(base: Table, top: Table, *, certain: bool = True) -> Table:
    """Tables merge, all else is replaced. A text that `top` only may replace is unknown."""
    merged = base.overlaid(top)
    for key in base.keys() & top.keys():
        old, new = base[key], top[key]
        if isinstance(old, Table) and isinstance(new, Table):
            merged[key] = deep_merge(old, new, certain=certain)
        elif not certain and isinstance(old, Value) and isinstance(new, Value):
            merged[key] = new if old.text == new.text else Value.unknown(f"${key}", new.span)
    return merged


class Includes:
    def __init__(self, repository: Repository, *, strict: bool) -> None:
        self.repository = repository
        self.strict = strict  # the paths are sure to start from this repository's root
        self.files: set[str] = set()
        self.unread: list[Value] = []
        self._count = 0
        self._open: list[str] = []  # the files that are being included

    def file(self, path: str, inputs: Table | None = None) -> Table:
        """Raises InvalidFile."""
        self.files.add(path)
        nodes = read_documents(self.repository, path)
        documents = [data for node in nodes if (data := data_of(node, RUBY)) is not None]
        body: Data = documents[0] if documents else Table(start_of(self.repository, path))
        if len(documents) > 1 and isinstance(body, Table) and "spec" in body:
            declared = body.table("spec").table("inputs")
            defaults = {name: declared.table(name).get("default") for name in declared}
            body = _with_inputs(documents[1], {**defaults, **(inputs or {})})
        if not isinstance(body, Table):
            raise InvalidFile("a pipeline must be a map of jobs and settings", nodes[0].span.before)
        self._open.append(path)
        included = self.entries(body.get("include"), body.span)
        self._open.pop()
        return deep_merge(included, body)

    def entries(self, data: Data, span: Span) -> Table:
        merged = Table(span)
        for entry in listed(data):
            options = entry if isinstance(entry, Table) else Table(span)
            location = entry if isinstance(entry, Value) else options.text("local")
            if location is None or re.search(r"://|\$", location.text) or not location.known:
                name = location or options.text(*_ELSEWHERE)
                self.unread.append(name or Value.of("a file", options.span))
                continue
            certain = "rules" not in options
            inputs = options.table("with").overlaid(options.table("inputs"))
            for path in self._paths(location, certain=certain):
                if path in self._open:
                    continue
                self._count += 1  # a file that comes twice is merged twice, and its last time wins
                if self._count > MOST_INCLUDES:
                    message = f"includes go past the limit of {MOST_INCLUDES} files"
                    self.repository.shortfalls.past_limit(message, location.span or span)
                    self.unread.append(location)
                    break
                merged = deep_merge(merged, self.file(path, inputs), certain=certain)
        return merged

    def _paths(self, location: Value, *, certain: bool) -> list[str]:
        path = posixpath.normpath(location.text.lstrip("/"))
        if "*" in path:
            parts = [re.escape(part).replace(r"\*", "[^/]*") for part in re.split(r"\*\*+", path)]
            pattern = re.compile(".*".join(parts) if path.count("*") < 6 else "(?!)")
            return sorted(filter(pattern.fullmatch, own_files(self.repository)))
        if self.repository.is_file(path):
            return [path]
        if certain and self.strict and location.span:
            raise InvalidFile(f"the included file {location} does not exist", location.span)
        self.unread.append(location)
        return []


def _with_inputs(data: Data, inputs: Mapping[str, Data]) -> Data:
    def filled(text: Value) -> Value:
        def replace(found: re.Match[str]) -> Value:
            given = inputs.get(found[1] or "")
            return given if isinstance(given, Value) else Value.unknown(found[0])

        return substitute(text, _INPUT, replace)

    if isinstance(data, Table):
        table = Table(data.span)
        for key, item in data.items():
            table.put(str(filled(Value.of(key))), _with_inputs(item, inputs), data.places[key])
        return table
    if isinstance(data, Items):
        return Items([_with_inputs(item, inputs) for item in data], data.span, data.tag)
    whole = _INPUT.fullmatch(data.text) if data else None
    if whole and isinstance(inputs.get(whole[1] or ""), Items):
        return inputs[whole[1]]
    return filled(data) if data else None
