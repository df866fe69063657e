"""A result as plain JSON data, and back. Only the installation that wrote the data reads it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cilint.engine.result import Result, Summary
from cilint.model.finding import Finding, Fix, Related, Severity
from cilint.source.shortfalls import Limit
from cilint.source.text import Edit, SourceFile, Span

_RECORDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Edit, Finding, Fix, Limit, Related, Result, Span, Summary)
}


def flattened(result: Result) -> object:
    files: dict[SourceFile, int] = {}

    def flat(item: object) -> object:
        if isinstance(item, SourceFile):
            return ["file", files.setdefault(item, len(files))]
        if isinstance(item, Severity):
            return ["severity", item]
        if isinstance(item, Path):
            return ["root"]
        return [type(item).__name__, *map(flat, item)] if isinstance(item, tuple | list) else item

    data = flat(result)
    return [(file.path, file.text) for file in files], data


def rebuilt(stored: Any, root: Path) -> Result:
    texts, data = stored
    files = [SourceFile(path, text) for path, text in texts]

    def built(item: object) -> Any:
        match item:
            case ["file", int(number)]:
                return files[number]
            case ["severity", str(name)]:
                return Severity(name)
            case ["root"]:
                return root
            case ["list" | "tuple" as kind, *items]:
                return (list if kind == "list" else tuple)(map(built, items))
            case [str(kind), *fields]:
                return _RECORDS[kind](*map(built, fields))
        return item

    result: Result = built(data)
    return result
