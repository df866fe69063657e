"""Turns edits of a value into edits of the file that spells it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from cilint.engine.edits import yaml_scalars
from cilint.engine.edits.shell import for_shell, is_shell_file, without_empty_line
from cilint.engine.edits.splicing import spliced
from cilint.source.repository import Repository
from cilint.source.text import Edit, ParseError, SourceFile, Span
from cilint.syntax.json_text import JsonNode, parse_json
from cilint.syntax.toml_text import parse_toml, string_excerpt
from cilint.syntax.yaml import parse_yaml

# Text that needs no escape. tox's commands pass no shell, so `NAME=value command` is out too.
_PLAIN = re.compile(r"(?>-[\w-]++=|[\w .,:+/-])*+")
# Both kinds of file may have any name.
_TOX_SETTINGS = re.compile(r"(?m)^[ \t]*+\[testenv\b|legacy_tox_ini")
_BAKE_BLOCK = re.compile(r'(?m)^(?:target|variable) ++"?[\w-]++"? *+\{')


def escaped(repository: Repository, edits: Sequence[Edit]) -> tuple[Edit, ...] | None:
    """None if one of them cannot be written."""
    written: list[Edit] = []
    for file in dict.fromkeys(edit.span.file for edit in edits):
        own = sorted({one for one in edits if one.span.file is file}, key=lambda one: one.span[1:])
        own = [without_empty_line(own[0])] if len(own) == 1 else own  # it could overlap another
        try:
            found = _in_file(repository, file, own) if repository.is_file(file.path) else None
        except ParseError:
            found = None
        if found is None:
            return None
        written += found
    return tuple(written)


def parses(file: SourceFile) -> bool:
    """As far as the file is data. The dry run reads the other kinds."""
    try:
        if file.path.endswith((".yml", ".yaml")):
            parse_yaml(file)
        elif file.path.endswith(".json"):
            parse_json(file.text)
        elif file.path.endswith(".toml"):
            parse_toml(file)
    except ParseError:
        return False
    return True


def _in_file(repository: Repository, file: SourceFile, edits: list[Edit]) -> list[Edit] | None:
    if file.path.endswith((".yml", ".yaml")):
        return yaml_scalars.escaped(repository, file, edits)
    is_for_tox = file.path.endswith(".ini") or _TOX_SETTINGS.search(file.text)
    for span, text in edits:
        # An inline Dockerfile would need the shell's escapes inside the string's.
        if (is_for_tox or "dockerfile-inline" in _line_before(span)) and not _PLAIN.fullmatch(text):
            return None
    if file.path.endswith(".hcl") or _BAKE_BLOCK.search(file.text):
        return edits if all(_fits_hcl(edit) for edit in edits) else None
    if file.path.endswith(".json"):
        return _in_strings(list(_json_strings(file, parse_json(file.text))), edits)
    if file.path.endswith(".toml"):
        places = parse_toml(file).places.values()
        return _in_strings([span for span in places if span.text[0] in "\"'"], edits)
    if is_shell_file(file):
        return [Edit(span, for_shell(file.text, *span[1:], text)) for span, text in edits]
    return edits


def _line_before(span: Span) -> str:
    return span.file.text[span.file.text.rfind("\n", 0, span.start) + 1 : span.start]


def _fits_hcl(edit: Edit) -> bool:
    """Plain text, inside a string: a bare number cannot become `90a`."""
    return _line_before(edit.span).count('"') % 2 == 1 and not re.search(r'["\\{\n]', edit.text)


def _json_strings(file: SourceFile, node: JsonNode) -> Iterator[Span]:
    if isinstance(node.data, str):
        yield Span(file, node.start, node.end)
    elif isinstance(node.data, list | dict):
        for child in node.data.values() if isinstance(node.data, dict) else node.data:
            yield from _json_strings(file, child)


def _in_strings(strings: Sequence[Span], edits: Sequence[Edit]) -> list[Edit]:
    """JSON's escapes are TOML's too."""
    groups: dict[Span | None, list[Edit]] = {}
    for edit in edits:
        start, end = edit.span[1:]
        holder = next((one for one in strings if one.start < start and end < one.end), None)
        groups.setdefault(holder, []).append(edit)
    written = groups.pop(None, [])
    for string, inside in groups.items():
        assert string
        if string.text[0] == '"':
            written += (Edit(span, _quoted(text)[1:-1]) for span, text in inside)
        elif any("'" in text or "\n" in text for _, text in inside):  # it has no escapes
            body = string_excerpt(string).runs[0][1]
            written.append(Edit(string, _quoted(spliced(body, inside))))
        else:
            written += inside
    return written


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
