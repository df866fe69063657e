"""The targets of bake files, with their matrices, parents and overrides worked in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from cilint.dryrun.budget import work_of
from cilint.dryrun.docker.bake_values import Data, Expression, Row, Variables, text_of
from cilint.dryrun.documents import MOST_ROWS, TOO_MANY_ROWS
from cilint.dryrun.host import Host
from cilint.dryrun.shell.patterns import matches
from cilint.model.value import EMPTY, Value, is_known
from cilint.source.text import ParseError, PastLimit
from cilint.syntax.hcl import Block, parse_hcl, parse_hcl_json
from cilint.syntax.shell.parser import LONGEST_SCRIPT

DEEPEST_INHERITANCE = 16

_TEXTS = ("context", "dockerfile", "dockerfile-inline", "target", "call")
_LISTS = ("tags", "platforms", "cache-from", "cache-to")
_TABLES = ("args", "contexts")
_OVERRIDE = re.compile(r"([^.=]+)\.([\w-]+)(?:\.([^=]+?))?(\+?)(?:=|\Z)")

Attributes = dict[str, Expression]


class Target:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.texts: dict[str, Value] = {}
        self.lists: dict[str, list[Value]] = {}
        self.tables: dict[str, dict[str, tuple[Value, Value]]] = {key: {} for key in _TABLES}

    def enter(self, key: str, name: Value, value: Value) -> None:
        table = self.tables[key]
        self._host.charge(work_of(name) + work_of(value))
        if not name.known:  # it may be any of the earlier ones
            self._host.charge(len(table))
            table.update({text: (one, _any_value(one)) for text, (one, _) in table.items()})
        table[name.text] = (name, value)

    def extend(self, key: str, items: list[Value]) -> None:
        kept = self.lists.get(key, []) if key == "cache-from" else []
        self._host.charge(len(kept) + len(items))
        self.lists[key] = list({one.text: one for one in (*kept, *items)}.values())

    def assign(self, key: str, data: Data) -> None:
        if key in _TEXTS:
            self.texts[key] = text_of(data)
        elif key in _LISTS:
            self.extend(key, _listed(self._host, data))
        elif isinstance(data, dict):
            self._host.charge(len(data))
            for name, item in data.values():
                if item is not None:
                    self.enter(key, name, text_of(item))
        else:
            anything = Value.unknown(f"(the {key} of the bake file)")
            self.enter(key, anything, anything)

    def inherit(self, parent: Target) -> None:
        self.texts.update(parent.texts)
        for key, items in parent.lists.items():
            self.extend(key, items)
        for key, table in parent.tables.items():
            for name, value in table.values():
                self.enter(key, name, value)


def _any_value(name: Value) -> Value:
    return Value.unknown(f"${name}", name.span)


def _listed(host: Host, data: Data) -> list[Value]:
    """An object in a list, as a cache may be written, becomes its `a=b,c=d`."""
    items = []
    for item in data if isinstance(data, list) else [data]:
        if isinstance(item, dict):
            host.charge(sum(work_of(name) + work_of(text_of(one)) for name, one in item.values()))
            item = Value.of(",").join(name + "=" + text_of(one) for name, one in item.values())
        text = EMPTY if item is None else text_of(item)
        host.charge(1 + work_of(text))
        items += [text] if text.text else []
    return items


def _parsed(text: str) -> Block | ParseError:
    """The error is a result too, so that a broken file is parsed only once."""
    if len(text) > LONGEST_SCRIPT:
        return PastLimit(f"it is past the limit of {LONGEST_SCRIPT // 1024} KiB", 0)
    try:
        if text.lstrip().startswith("{"):
            return parse_hcl_json(text, ("variable", "function", "group", "target"))
        return parse_hcl(text)
    except ParseError as error:
        return error


class Definition:
    def __init__(self, host: Host, variables: Variables, overrides: Sequence[Value]) -> None:
        self._host = host
        self._variables = variables
        self._overrides = [
            (word, found) for word in overrides if (found := _OVERRIDE.match(word.text))
        ]
        self.overrides_known = len(self._overrides) == len(overrides)
        self._blocks: list[tuple[str, str, Attributes]] = []
        self._groups: dict[str, list[str]] = {}
        self._layers: dict[str, list[tuple[Attributes, Row]]] = {}
        self._targets: dict[str, Target | None] = {}

    def read(self, text: Value) -> None:
        """May raise ParseError."""
        file = self._host.repository.derive((Definition, text.text), lambda: _parsed(text.text))
        if isinstance(file, ParseError):
            raise file.with_traceback(None)
        variables = self._variables
        self._host.charge(work_of(text) + len(file.attributes) + len(file.blocks))
        variables.assigned.update({k: Expression(one, text) for k, one in file.attributes.items()})
        for block in file.blocks:
            self._host.charge(len(block.attributes) // 8)
            attributes = {key: Expression(one, text) for key, one in block.attributes.items()}
            if block.type == "variable":
                variables.declared.setdefault(block.label, {}).update(attributes)
            elif block.type == "function":
                variables.functions.add(block.label)
            else:
                self._blocks.append((block.type, block.label, attributes))

    def leave_unread(self, name: str) -> None:
        """Part of this target is in a file that is not read."""
        self._targets[name] = None

    def name_targets(self) -> None:
        """Once all files are read, since a later one may set the variables of an earlier."""
        for block_type, label, attributes in self._blocks:
            if block_type == "group":
                members = _listed(self._host, self._value(attributes, "targets", {}))
                self._groups.setdefault(label, []).extend(one.text for one in members)
            elif block_type == "target" and "matrix" in attributes:
                self._groups.setdefault(label, []).extend(self._matrix(label, attributes))
            elif block_type == "target":
                self._layers.setdefault(label, []).append((attributes, {}))

    def _value(self, attributes: Attributes, key: str, row: Row) -> Data:
        return self._variables.evaluate(attributes[key], row) if key in attributes else None

    def _matrix(self, label: str, attributes: Attributes) -> Iterator[str]:
        matrix = self._value(attributes, "matrix", {})
        table = matrix if isinstance(matrix, dict) else {}
        axes = {key: items for key, (_, items) in table.items() if isinstance(items, list)}
        if not axes or len(axes) < len(table):
            yield Value.unknown(f"(of the matrix of {label})").text
        elif prod(map(len, axes.values())) > MOST_ROWS:
            self._host.gap(TOO_MANY_ROWS, limit=True)
        else:
            for index, values in enumerate(product(*axes.values())):
                row = dict(zip(axes, values, strict=True))
                self._host.charge(len(row))
                name = text_of(self._value(attributes, "name", row)).text
                name = name if is_known(name) else f"{name} ({label} {index})"
                self._layers.setdefault(name, []).append((attributes, row))
                yield name

    def members(self, asked: Sequence[str]) -> list[str]:
        """The targets that these names, groups and patterns stand for."""
        waiting, seen, found = list(reversed(asked)), set(), []
        while waiting:
            name = waiting.pop()
            if name in seen:
                continue
            seen.add(name)
            if "*" in name:
                self._host.charge(len(self._layers))
                waiting += (one for one in reversed(self._layers) if matches(name, one))
            elif name in self._groups and name not in self._groups[name]:
                waiting += reversed(self._groups[name])
            else:
                found.append(name)
        return found

    def target(self, name: str, depth: int = 0) -> Target | None:
        """None if it, or one that it inherits from, is not there to read."""
        if name not in self._targets and name in self._layers and depth < DEEPEST_INHERITANCE:
            self._targets[name] = None  # which ends a cycle
            self._targets[name] = self._resolved(name, depth)
        return self._targets.get(name)

    def _resolved(self, name: str, depth: int) -> Target | None:
        target = Target(self._host)
        for attributes, row in self._layers[name]:
            for named in _listed(self._host, self._value(attributes, "inherits", row)):
                if (parent := self.target(named.text, depth + 1)) is None:
                    return None
                target.inherit(parent)
        for attributes, row in self._layers[name]:
            for key in (*_TEXTS, *_LISTS, *_TABLES):
                if (data := self._value(attributes, key, row)) is not None:
                    target.assign(key, data)
        self._override(target, name)
        return target

    def _override(self, target: Target, name: str) -> None:
        replaced = set()
        for word, found in self._overrides:
            pattern, key = found[1], found[2].replace("platform", "platforms")
            self._host.charge(1)
            applies = matches(pattern, name)
            if applies is False:
                continue
            value: Value | None = word[found.end() :]
            entry = word[found.start(3) : found.end(3)] if found[3] else None
            if entry and not found[0].endswith("="):
                value = self._host.environment.value(entry.text)
            if applies is None:
                value = Value.unknown(f"(--set {word})", word.span)
            if value and entry and key in _TABLES:
                target.enter(key, entry, value)
            elif value and key in _TEXTS:
                target.texts[key] = value
            elif value and key in _LISTS:
                kept = target.lists.get(key, []) if found[4] or key in replaced else []
                target.lists[key] = [*kept, *_listed(self._host, value)]
                replaced.add(key)
