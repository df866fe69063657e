"""The variables and expressions of bake files. What is not evaluated is an unknown value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from cilint.dryrun.budget import work_of
from cilint.dryrun.environment import bounded
from cilint.dryrun.host import Host
from cilint.facts import flags
from cilint.model.scene import Opens
from cilint.model.value import EMPTY, Value
from cilint.syntax.hcl import Kind, Node

DEEPEST_EVALUATION = 60

_DECIMAL = re.compile(r"(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,14})?")
_SET_BY_SYSTEMS = re.compile(
    r"(?i)(?:BUILDKITE|CI|DOCKER|GITHUB|GITLAB|RUNNER|USER|\w+_PROXY)(?:_|$)"
)
_SWITCHES = {"true": "true", "1": "true", "false": "false", "0": "false"}


class Typed(NamedTuple):
    """A number or a boolean, as the text that it turns into."""

    value: Value
    is_number: bool


Data: TypeAlias = "Value | Typed | list[Data] | dict[str, tuple[Value, Data]] | None"
Row: TypeAlias = Mapping[str, Data]  # the variables of a matrix


class Expression(NamedTuple):
    node: Node
    file: Value

    @property
    def written(self) -> Value:
        return self.file[self.node.start : self.node.end]

    @property
    def parts(self) -> list[Expression]:
        return [Expression(part, self.file) for part in self.node.parts]


def text_of(data: Data) -> Value:
    if isinstance(data, Typed):
        return data.value
    return data if isinstance(data, Value) else Value.unknown("(a value of the bake file)")


def _unknown(written: Value) -> Value:
    return Value.unknown(f"({' '.join(written.text[:200].split())})", written.span)


def _number(written: Value) -> Data:
    if not _DECIMAL.fullmatch(written.text):
        return _unknown(written)
    return Typed(written.rstrip("0").rstrip(".") if "." in written.text else written, True)


def _passed(data: Data, place: Value, *, assumed: bool = False) -> Data:
    if isinstance(data, Typed):
        return data._replace(value=data.value.via(place.span, assumed=assumed))
    return data.via(place.span, assumed=assumed) if isinstance(data, Value) else data


def _truth(data: Data) -> bool | None:
    return {"true": True, "false": False}.get(text_of(data).text)


class Variables:
    def __init__(self, host: Host, given: Mapping[str, Value]) -> None:
        self._host = host
        self._given = given  # by --var
        self.declared: dict[str, dict[str, Expression]] = {}  # the attributes of each block
        self.assigned: dict[str, Expression] = {}  # outside any block
        self.functions: set[str] = set()  # that the files define
        self._values: dict[str, Data] = {}
        self._depth = 0

    def evaluate(self, expression: Expression, row: Row) -> Data:
        self._host.charge(1)
        if self._depth >= DEEPEST_EVALUATION:
            return _unknown(expression.written)
        self._depth += 1
        try:
            return self._evaluate(expression, row)
        finally:
            self._depth -= 1

    def _evaluate(self, expression: Expression, row: Row) -> Data:
        node, written = expression.node, expression.written
        if node.kind is Kind.TEXT:
            return written.becomes(node.text)
        if node.kind is Kind.NUMBER:
            return _number(written)
        if node.kind is Kind.NAME:
            return self._named(written, row)
        if node.kind is Kind.OTHER:
            return _unknown(written)
        parts = [self.evaluate(part, row) for part in expression.parts]
        if node.kind is Kind.LIST:
            return parts
        if node.kind is Kind.OBJECT:
            pairs = zip(map(text_of, parts[::2]), parts[1::2], strict=True)
            return {key.text: (key, item) for key, item in pairs}
        if node.kind is Kind.TEMPLATE:
            return parts[0] if len(parts) == 1 else self._joined(parts or [written[:0]], written)
        if node.kind is Kind.INDEX:
            self._host.charge(len(parts[0]) // 16 if isinstance(parts[0], dict) else 0)
            return _item(parts[0], text_of(parts[1]), written)
        if node.kind is Kind.CALL:
            return self._call(node.text, parts, written)
        return _operation(node.text, parts, written)

    def _joined(self, parts: Sequence[Data], written: Value) -> Value:
        texts = [text_of(part) for part in parts]
        self._host.charge(sum(map(work_of, texts)))
        return bounded(Value.concat(texts), _unknown(written).text)

    def _call(self, name: str, given: list[Data], written: Value) -> Data:
        texts = [one for one in given if isinstance(one, Value) and one.known]
        if name != "replace" or name in self.functions or not len(texts) == len(given) == 3:
            return _unknown(written)
        whole, old, new = texts
        if not old.text:
            return _unknown(written)
        return self._joined(
            [one for kept in whole.split(old.text) for one in (new, kept)][1:], written
        )

    def _named(self, name: Value, row: Row) -> Data:
        key = name.text
        if key in ("true", "false", "null"):
            return None if key == "null" else Typed(name, False)
        if key not in row and key not in self._values:
            self._values[key] = Value.unknown(f"${key}", name.span)  # which ends a cycle
            if key in self.declared or key in self.assigned:
                self._values[key] = self._variable(name)
        return _passed(row[key] if key in row else self._values[key], name)

    def _variable(self, name: Value) -> Data:
        key, environment = name.text, self._host.environment
        block = self.declared.get(key, {})
        source = self.assigned.get(key) or block.get("default")
        default = self.evaluate(source, {}) if source else EMPTY
        if key not in self.declared:
            return default
        unknown = Value.unknown(f"${key}", name.span)
        given = self._given.get(key) or environment.get(key)
        if "type" in block:
            declared = block["type"].written.text
            is_text = declared == "string" and isinstance(default, Value)
            if not is_text and (given or (declared.isalpha() and not isinstance(default, Typed))):
                return unknown
        if given:
            return _converted(given, default)
        if isinstance(default, list | dict) or not self._may_be_preset(key):
            return default
        return (
            _passed(default, name, assumed=True) if default and text_of(default).text else unknown
        )

    def _may_be_preset(self, name: str) -> bool:
        """A name that the file makes up is the project's own, which no machine is taken to set."""
        scene = self._host.scene()
        is_common = _SET_BY_SYSTEMS.match(name) or flags.bears_on_gpu(name)
        if is_common or scene.gap(Opens.PRESETS):
            return self._host.environment.value(name) is not None
        return not scene.lacks(name, own_switch=True)


def _converted(given: Value, default: Data) -> Data:
    """Text from outside takes the type of the default."""
    if isinstance(default, list | dict):
        return _unknown(given)
    if not isinstance(default, Typed):
        return given
    if default.is_number:
        return _number(given)
    word = _SWITCHES.get(given.text)
    return Typed(given.becomes(word), False) if word else _unknown(given)


def _item(whole: Data, key: Value, written: Value) -> Data:
    item: Data = _unknown(written)
    if (
        isinstance(whole, dict)
        and key.text in whole
        and all(one.known for one, _ in whole.values())
    ):
        item = whole[key.text][1]
    elif isinstance(whole, list) and re.fullmatch(r"[0-9]{1,6}", key.text):
        item = whole[int(key.text)] if int(key.text) < len(whole) else item
    return _decided_by([key], item, written)


def _operation(operator: str, parts: list[Data], written: Value) -> Data:
    truths = [_truth(part) for part in parts]
    if operator == "?" and truths[0] is not None:
        return _decided_by(parts[:1], parts[1 if truths[0] else 2], written)
    if operator in ("==", "!="):
        left, right = map(text_of, parts)
        if not (left.known and right.known and type(parts[0]) is type(parts[1])):
            return _unknown(written)
        holds = (left.text == right.text) == (operator == "==")
    elif operator in ("!", "&&", "||") and None not in truths:
        holds = {"!": not truths[0], "&&": all(truths), "||": any(truths)}[operator]
    else:
        return _unknown(written)
    return _decided_by(parts, Typed(written.becomes(str(holds).lower()), False), written)


def _decided_by(causes: list[Data], result: Data, written: Value) -> Data:
    """What follows from an assumed default is assumed too."""
    is_assumed = any(text_of(cause).assumed for cause in causes)
    if is_assumed and isinstance(result, list | dict):
        return _unknown(written)
    return _passed(result, written, assumed=is_assumed)
