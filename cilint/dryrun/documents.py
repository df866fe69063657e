"""YAML as plain data that keeps its places, for CI systems that honour merge keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

from cilint.model.value import Value
from cilint.source.text import Span
from cilint.syntax import yaml

MOST_ROWS = 256
TOO_MANY_ROWS = f"the matrix goes past the limit of {MOST_ROWS} rows"


class Items(list["Data"]):
    def __init__(self, items: Sequence[Data], span: Span, tag: str | None = None) -> None:
        super().__init__(items)
        self.span = span
        self.tag = tag


class Table(dict[str, "Data"]):
    def __init__(self, span: Span) -> None:
        super().__init__()
        self.span = span
        self.places: dict[str, Span] = {}  # of the keys

    def put(self, key: str, item: Data, place: Span) -> None:
        self[key], self.places[key] = item, place

    def overlaid(self, other: Table) -> Table:
        both = Table(other.span)
        both.update({**self, **other})
        both.places = {**self.places, **other.places}
        return both

    def mapped(self, change: Callable[[Data], Data]) -> Table:
        changed = Table(self.span)
        changed.update({key: change(item) for key, item in self.items()})
        changed.places = dict(self.places)
        return changed

    def table(self, key: str) -> Table:
        """The table under `key`, or an empty one."""
        item = self.get(key)
        return item if isinstance(item, Table) else Table(self.span)

    def text(self, *keys: str) -> Value | None:
        """The text under the first of these keys that has one."""
        return next((item for key in keys if isinstance(item := self.get(key), Value)), None)

    def switch(self, key: str) -> bool | None:
        item = self.text(key)
        return _SWITCHES.get(item.text.lower()) if item else None


Data: TypeAlias = Value | Items | Table | None

_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


_FRACTION = re.compile(r"[1-9][0-9]{0,5}\.[0-9]{0,5}0")
_OCTAL = re.compile(r"0[0-9]+")


class Dialect(NamedTuple):
    """Where the systems' YAML libraries differ."""

    switches: re.Pattern[str]  # plain words that are booleans, and so arrive as true or false
    whole_suffix: str  # what is left of the `.0` of a number
    merge_overrides: bool  # `<<` replaces the keys that stand before it


GO = Dialect(re.compile("True|TRUE|False|FALSE"), "", merge_overrides=False)
RUBY = Dialect(re.compile("(?i)true|false|yes|no|on|off"), ".0", merge_overrides=True)


def _scalar(node: yaml.Scalar, dialect: Dialect) -> Value | None:
    text = node.text
    if not node.style and not node.tag:
        if _OCTAL.fullmatch(text):
            return Value.unknown(f"(the number {text})", node.span)
        if _FRACTION.fullmatch(text):
            text = re.sub(r"\.$", dialect.whole_suffix, text.rstrip("0"))
        elif dialect.switches.fullmatch(text):
            text = str(_SWITCHES[text.lower()]).lower()
    if text != node.text:
        return Value.of(text, node.span)
    return None if yaml.is_null(node) else Value.written(node.excerpt)


def data_of(root: yaml.Node, dialect: Dialect) -> Data:
    done: dict[int, Data] = {}

    def convert(node: yaml.Node) -> Data:
        if id(node) not in done:
            done[id(node)] = fresh(node)
        return done[id(node)]

    def fresh(node: yaml.Node) -> Data:
        if isinstance(node, yaml.Sequence):
            return Items([convert(item) for item in node.items], node.span, node.tag)
        if isinstance(node, yaml.Scalar):
            return _scalar(node, dialect)
        table = Table(node.span)
        for key, item in node.pairs:
            if key.text != "<<":
                table.put(key.text, convert(item), key.span)
                continue
            merged = Table(node.span)
            for source in tables(convert(item)):
                merged = source.overlaid(merged)
            table = table.overlaid(merged) if dialect.merge_overrides else merged.overlaid(table)
        return table

    return convert(root)


def listed(data: Data) -> list[Data]:
    """A lone item counts as a list of one, and lists in lists are flattened."""
    if isinstance(data, Items):
        return [leaf for item in data for leaf in listed(item)]
    return [] if data is None else [data]


def texts(data: Data) -> list[Value]:
    return [item for item in listed(data) if isinstance(item, Value)]


def tables(data: Data) -> list[Table]:
    return [item for item in listed(data) if isinstance(item, Table)]


def rewritten(data: Data, change: Callable[[Value], Value]) -> Data:
    if isinstance(data, Table):
        return data.mapped(lambda item: rewritten(item, change))
    if isinstance(data, Items):
        return Items([rewritten(item, change) for item in data], data.span, data.tag)
    return change(data) if data else None


def substitute(
    text: Value, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], Value]
) -> Value:
    """Replace each match. What takes its place remembers having passed there."""
    parts: list[Value] = []
    done = 0
    for found in pattern.finditer(text.text):
        parts += (text[done : found.start()], replace(found).via(text[slice(*found.span())].span))
        done = found.end()
    return Value.concat([*parts, text[done:]]) if parts else text


def rows_of(
    axes: Mapping[str, Sequence[Value]], past_limit: Callable[[str], None]
) -> Iterator[dict[str, Value]]:
    """Every combination; or, if they are too many, one row of unknowns."""
    if prod(map(len, axes.values())) > MOST_ROWS:
        past_limit(TOO_MANY_ROWS)
        yield {name: Value.unknown(f"matrix.{name}") for name in axes}
    else:
        yield from (dict(zip(axes, row, strict=True)) for row in product(*axes.values()))
